//! The devices that drivers publish, and those that are taken.

use std::cell::RefCell;
use std::collections::BTreeSet;

use coracle_cel::{DeviceSelector, check_device_selector};
use coracle_kinds::pod::node_selector_matches;
use coracle_kubelet::RESOURCE_CLAIMS;
use coracle_object::{Key, Str, Value};
use rustc_hash::FxHashMap;

use super::{DEVICE_CLASSES, RESOURCE_SLICES};
use crate::cluster::{Change, Cluster, Item};

/// Beyond so many expressions, the compiled ones are dropped.
const MOST_SELECTORS: usize = 1000;

/// A driver, a pool and a name.
type DeviceId = [Str; 3];

#[derive(Default)]
pub struct Inventory {
    /// The slices of each node, and under the empty name those that several nodes can reach.
    slices: FxHashMap<Str, BTreeSet<Key>>,
    /// How many allocations, stored or promised, hold each device.
    taken: FxHashMap<DeviceId, usize>,
    /// By Pod, the claims' UIDs and the allocations that are being written for it.
    promised: FxHashMap<Key, Vec<(Str, Value)>>,
    selectors: RefCell<FxHashMap<Str, Result<DeviceSelector, String>>>,
}

#[derive(Clone, Copy)]
pub struct Device<'a> {
    /// The spec of its ResourceSlice.
    pub slice: &'a Value,
    pub own: &'a Value,
    /// Whether its pool has all the slices that it is to have.
    pub is_pool_complete: bool,
}

impl<'a> Device<'a> {
    pub fn driver(&self) -> &'a str {
        self.slice["driver"].str()
    }

    pub fn id(&self) -> DeviceId {
        [&self.slice["driver"], &self.slice["pool"]["name"], &self.own["name"]].map(Value::to_str)
    }
}

impl Inventory {
    /// Returns whether the change could help a Pod that waits for devices.
    pub fn observe(&mut self, change: &Change) -> bool {
        if change.is(&RESOURCE_SLICES) {
            let node = change.item["spec"]["nodeName"].to_str();
            let slices = self.slices.entry(node.clone()).or_default();
            match change.new {
                Some(slice) => slices.insert(slice.key.clone()),
                None => slices.remove(&change.item.key),
            };
            if slices.is_empty() {
                self.slices.remove(&node);
            }
            true
        } else if change.is(&RESOURCE_CLAIMS) {
            let [old, new] =
                [change.old, change.new].map(|claim| claim.map_or(Value::null(), |it| it.at("status.allocation")));
            self.take(new);
            self.give_back(old);
            old.is_set() && old != new
        } else {
            change.is(&DEVICE_CLASSES)
        }
    }

    pub fn promise(&mut self, pod: &Key, allocations: Vec<(Str, Value)>) {
        allocations.iter().for_each(|(_, allocation)| self.take(allocation));
        self.promised.extend((!allocations.is_empty()).then(|| (pod.clone(), allocations)));
    }

    pub fn has_promised(&self, pod: &Key) -> bool {
        self.promised.contains_key(pod)
    }

    /// For once the view shows what came of the Pod's promises. Returns whether a device has become free.
    pub fn release(&mut self, pod: &Key) -> bool {
        let before = self.taken.len();
        self.promised.remove(pod).into_iter().flatten().for_each(|(_, allocation)| self.give_back(&allocation));
        self.taken.len() < before
    }

    /// What another Pod that shares the claim is about to write into it.
    pub fn promised_to(&self, claim: &Item) -> Option<&Value> {
        self.promised.values().flatten().find(|(uid, _)| *uid == claim.uid).map(|(_, allocation)| allocation)
    }

    pub fn is_taken(&self, device: &Device) -> bool {
        self.taken.contains_key(&device.id())
    }

    /// The devices that a node can reach, of the latest generation of each pool, in order of their slices' names.
    pub fn reachable<'a>(&self, node: &Value, cluster: &'a Cluster) -> Vec<Device<'a>> {
        let keys = [node.meta().name(), ""].into_iter().filter_map(|name| self.slices.get(name)).flatten();
        let specs = keys.filter_map(|key| cluster.get(&RESOURCE_SLICES, key)).map(|slice| &slice["spec"]);
        let reaches =
            |spec: &&Value| spec["nodeSelector"].is_null() || node_selector_matches(&spec["nodeSelector"], node);
        let specs: Vec<_> = specs.filter(reaches).collect();

        let pool_of = |spec: &'a Value| (spec["driver"].str(), spec["pool"]["name"].str());
        let mut pools = FxHashMap::<_, (i64, i64)>::default();
        for spec in &specs {
            let (latest, count) = pools.entry(pool_of(spec)).or_insert((i64::MIN, 0));
            let generation = spec["pool"]["generation"].int();
            if generation > *latest {
                (*latest, *count) = (generation, 0);
            }
            *count += i64::from(generation == *latest);
        }
        let mut devices = Vec::new();
        for slice in specs {
            let (latest, count) = pools[&pool_of(slice)];
            let is_pool_complete = count == slice["pool"]["resourceSliceCount"].int();
            let listed = slice["devices"].items().iter().filter(|_| slice["pool"]["generation"].int() == latest);
            devices.extend(listed.map(|own| Device { slice, own, is_pool_complete }));
        }
        devices
    }

    /// The error is upstream's, without the selector's place.
    pub fn selects(&self, expression: &str, device: &Device) -> Result<bool, String> {
        let mut selectors = self.selectors.borrow_mut();
        if selectors.len() >= MOST_SELECTORS {
            selectors.clear();
        }
        let compile = || check_device_selector(expression).map_err(|error| error.detail);
        match selectors.entry(expression.into()).or_insert_with(compile) {
            Ok(selector) => {
                selector.matches(device.driver(), device.own).map_err(|it| format!("CEL runtime error: {it}"))
            }
            Err(problem) => Err(format!("CEL compile error: {problem}")),
        }
    }

    fn take(&mut self, allocation: &Value) {
        held_by(allocation).for_each(|device| *self.taken.entry(device).or_default() += 1);
    }

    fn give_back(&mut self, allocation: &Value) {
        for device in held_by(allocation) {
            match self.taken.get_mut(&device) {
                Some(holders @ 2..) => *holders -= 1,
                _ => drop(self.taken.remove(&device)),
            }
        }
    }
}

/// Access for an administrator leaves a device to others too.
fn held_by(allocation: &Value) -> impl Iterator<Item = DeviceId> {
    let results = allocation.at("devices.results").items().iter().filter(|result| !result["adminAccess"].bool());
    results.map(|result| ["driver", "pool", "device"].map(|part| result[part].to_str()))
}
