//! The devices that drivers publish, and those that are taken.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::Hash;

use coracle_cel::{DeviceSelector, check_device_selector};
use coracle_object::resources::RESOURCE_CLAIMS;
use coracle_object::{Key, Str, Value};
use coracle_release::Release;
use rustc_hash::FxHashMap;

use super::{DEVICE_CLASSES, RESOURCE_SLICES, TAINT_RULES, results};
use crate::cluster::{Change, Cluster, Item};

/// Beyond so many expressions, the compiled ones are dropped.
const MOST_SELECTORS: usize = 1000;

/// A driver and a pool.
pub type PoolId = [Str; 2];
/// A driver, a pool and a name.
pub type DeviceId = [Str; 3];

#[derive(Default)]
pub struct Inventory {
    /// The slices of each node, and under the empty name those that several nodes can reach.
    by_node: FxHashMap<Str, BTreeSet<Key>>,
    by_pool: FxHashMap<PoolId, BTreeSet<Key>>,
    /// The results of allocations, stored or promised, that hold each device. One may be there as both for a moment.
    taken: FxHashMap<DeviceId, Vec<Value>>,
    /// By Pod, the claims' UIDs and the allocations that are being written for it.
    promised: FxHashMap<Key, Vec<(Str, Value)>>,
    selectors: RefCell<FxHashMap<Str, Result<DeviceSelector, String>>>,
}

/// Of a ResourceSlice's spec.
pub fn pool_of(slice: &Value) -> PoolId {
    [&slice["driver"], &slice["pool"]["name"]].map(Value::to_str)
}

/// Of an allocation's result.
pub fn device_of(result: &Value) -> DeviceId {
    ["driver", "pool", "device"].map(|part| result[part].to_str())
}

fn file<K: Clone + Eq + Hash>(index: &mut FxHashMap<K, BTreeSet<Key>>, under: K, slice: &Key, is_there: bool) {
    let slices = index.entry(under.clone()).or_default();
    match is_there {
        true => slices.insert(slice.clone()),
        false => slices.remove(slice),
    };
    if slices.is_empty() {
        index.remove(&under);
    }
}

impl Inventory {
    /// Returns whether the change could help a Pod that waits for devices.
    pub fn observe(&mut self, change: &Change) -> bool {
        if change.is(&RESOURCE_SLICES) {
            let (spec, key, is_there) = (&change.item["spec"], &change.item.key, change.new.is_some());
            file(&mut self.by_node, spec["nodeName"].to_str(), key, is_there);
            file(&mut self.by_pool, pool_of(spec), key, is_there);
            true
        } else if change.is(&RESOURCE_CLAIMS) {
            let [old, new] =
                [change.old, change.new].map(|claim| claim.map_or(Value::null(), |it| it.at("status.allocation")));
            self.take(new);
            self.give_back(old);
            old.is_set() && old != new
        } else {
            change.is(&DEVICE_CLASSES) || change.is(&TAINT_RULES)
        }
    }

    pub fn promise(&mut self, pod: &Key, allocations: Vec<(Str, Value)>) {
        allocations.iter().for_each(|(_, allocation)| self.take(allocation));
        self.promised.extend((!allocations.is_empty()).then(|| (pod.clone(), allocations)));
    }

    pub fn has_promised(&self, pod: &Key) -> bool {
        self.promised.contains_key(pod)
    }

    /// For once the view shows what came of the Pod's promises. Returns whether a device, or a share, has become free.
    pub fn release(&mut self, pod: &Key) -> bool {
        let allocations = self.promised.remove(pod).unwrap_or_default();
        allocations.iter().for_each(|(_, allocation)| self.give_back(allocation));
        let mut promised = allocations.iter().flat_map(|(_, allocation)| held_by(allocation));
        promised.any(|result| !self.holders(&device_of(result)).any(|holder| holder["shareID"] == result["shareID"]))
    }

    /// What another Pod that shares the claim is about to write into it.
    pub fn promised_to(&self, claim: &Item) -> Option<&Value> {
        self.promised.values().flatten().find(|(uid, _)| *uid == claim.uid).map(|(_, allocation)| allocation)
    }

    /// The results that hold the device, each share once.
    pub fn holders<'a>(&'a self, device: &DeviceId) -> impl Iterator<Item = &'a Value> + use<'a> {
        let all = self.taken.get(device).map_or(&[][..], Vec::as_slice);
        let mut shares = BTreeSet::new();
        all.iter().filter(move |result| shares.insert(result["shareID"].str()))
    }

    /// The slices that name the node, and those that name none.
    pub fn slices_near<'a>(&'a self, node: &'a str, cluster: &'a Cluster) -> impl Iterator<Item = &'a Item> {
        let keys = [node, ""].into_iter().filter_map(|name| self.by_node.get(name)).flatten();
        keys.filter_map(|key| cluster.get(&RESOURCE_SLICES, key))
    }

    /// In order of their names.
    pub fn slices_of<'a>(&self, pool: &PoolId, cluster: &'a Cluster) -> Vec<&'a Item> {
        self.by_pool.get(pool).into_iter().flatten().filter_map(|key| cluster.get(&RESOURCE_SLICES, key)).collect()
    }

    /// Whether all of a class's, a request's or a rule's `selectors` hold. The error is upstream's.
    pub fn selects(&self, holder: &Value, driver: &str, device: &Value, release: &Release) -> Result<bool, String> {
        let mut compiled = self.selectors.borrow_mut();
        if compiled.len() >= MOST_SELECTORS {
            compiled.clear();
        }
        for (index, selector) in holder["selectors"].items().iter().enumerate() {
            let expression = selector["cel"]["expression"].str();
            let compile = || check_device_selector(release, expression).map_err(|error| error.detail);
            let outcome = match compiled.entry(expression.into()).or_insert_with(compile) {
                Ok(selector) => selector.matches(driver, device).map_err(|it| format!("CEL runtime error: {it}")),
                Err(problem) => Err(format!("CEL compile error: {problem}")),
            };
            if !outcome.map_err(|problem| format!("selector #{index}: {problem}"))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn take(&mut self, allocation: &Value) {
        held_by(allocation).for_each(|result| self.taken.entry(device_of(result)).or_default().push(result.clone()));
    }

    fn give_back(&mut self, allocation: &Value) {
        for result in held_by(allocation) {
            let device = device_of(result);
            let Some(holders) = self.taken.get_mut(&device) else { continue };
            if let Some(place) = holders.iter().position(|holder| holder == result) {
                holders.swap_remove(place);
            }
            if holders.is_empty() {
                self.taken.remove(&device);
            }
        }
    }
}

/// Access for an administrator leaves a device to others too.
fn held_by(allocation: &Value) -> impl Iterator<Item = &Value> {
    results(allocation).iter().filter(|result| !result["adminAccess"].bool())
}
