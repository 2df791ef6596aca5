//! The devices that one node can reach, and what is left of the counters that they draw on.

use std::collections::BTreeMap;

use coracle_kinds::check::resources::amount;
use coracle_kinds::pod::node_selector_matches;
use coracle_object::{Quantity, Value};
use coracle_release::Gate;

use super::inventory::{DeviceId, Inventory, PoolId, pool_of};
use crate::cluster::Item;
use crate::engine::Context;

#[derive(Default)]
pub struct Offer<'a> {
    /// In order of their pools' and slices' names, with the pools that make a Pod wait for a condition last.
    pub devices: Vec<Device<'a>>,
    pub counters: Vec<Quantity>,
    /// One that lacks some of the slices that it is to have.
    pub incomplete_pool: Option<PoolId>,
}

pub struct Device<'a> {
    pub id: DeviceId,
    /// The spec of its ResourceSlice.
    pub slice: &'a Value,
    pub own: &'a Value,
    /// What its first allocation takes of which of the offer's counters. Empty once it has one.
    pub draws: Vec<(usize, Quantity)>,
}

impl<'a> Device<'a> {
    pub fn driver(&self) -> &'a str {
        self.slice["driver"].str()
    }

    pub fn is_shared(&self) -> bool {
        self.own["allowMultipleAllocations"].bool()
    }

    /// What has its `nodeName`, `nodeSelector` or `allNodes`.
    pub fn placement(&self) -> &'a Value {
        if self.slice["perDeviceNodeSelection"].bool() { self.own } else { self.slice }
    }

    /// An attribute or a capacity. A name without a domain is in the driver's.
    pub fn entry(&self, field: &str, name: &str) -> Option<(&'a str, &'a Value)> {
        let short = |name: &'_ str| {
            name.strip_prefix(self.driver()).and_then(|it| it.strip_prefix('/')).unwrap_or(name).to_owned()
        };
        let wanted = short(name);
        let mut entries = self.own[field].map().iter().map(|(own, entry)| (own.as_str(), entry));
        entries.find(|(own, _)| short(own) == wanted)
    }
}

fn reaches(placement: &Value, node: &Value) -> bool {
    placement["nodeName"].as_str().is_none_or(|name| name == node.meta().name())
        && (placement["nodeSelector"].is_null() || node_selector_matches(&placement["nodeSelector"], node))
}

impl<'a> Offer<'a> {
    pub fn on(node: &'a Value, inventory: &'a Inventory, context: &Context<'a>) -> Offer<'a> {
        let sees_whole_pools = context.release.has(Gate::DeviceCountersAcrossSlices);
        let mut pools = BTreeMap::<_, Vec<&Item>>::new();
        for slice in inventory.slices_near(node.meta().name(), context.cluster).filter(|it| reaches(&it["spec"], node))
        {
            pools.entry(pool_of(&slice["spec"])).or_default().push(slice);
        }
        let mut pools = Vec::from_iter(pools);
        let makes_wait =
            |slice: &&Item| slice.at("spec.devices").items().iter().any(|it| !it["bindingConditions"].is_zero());
        pools.sort_by_cached_key(|(_, slices)| slices.iter().any(makes_wait));

        let mut offer = Offer::default();
        for (pool, near) in pools {
            let slices = if sees_whole_pools { inventory.slices_of(&pool, context.cluster) } else { near };
            let mut specs: Vec<_> = slices.into_iter().map(|slice| &slice["spec"]).collect();
            let latest = specs.iter().map(|spec| spec["pool"]["generation"].int()).max();
            specs.retain(|spec| Some(spec["pool"]["generation"].int()) == latest);
            let is_complete = specs.iter().all(|spec| spec["pool"]["resourceSliceCount"].int() == specs.len() as i64);
            match (sees_whole_pools, is_complete) {
                (true, true) => offer.add(&specs, node, inventory),
                (true, false) => {}
                (false, _) => specs.chunks(1).for_each(|slice| offer.add(slice, node, inventory)),
            }
            offer.incomplete_pool = offer.incomplete_pool.or((!is_complete).then_some(pool));
        }
        offer
    }

    /// Adds the devices of slices that share their counters. Those on other nodes use the counters up too.
    fn add(&mut self, slices: &[&'a Value], node: &Value, inventory: &Inventory) {
        let mut places = BTreeMap::new();
        for set in slices.iter().flat_map(|slice| slice["sharedCounters"].items()) {
            for (name, counter) in set["counters"].map().iter() {
                places.insert((set["name"].str(), name.as_str()), self.counters.len());
                self.counters.push(amount(&counter["value"]));
            }
        }
        for (slice, own) in
            slices.iter().flat_map(|&slice| slice["devices"].items().iter().map(move |own| (slice, own)))
        {
            let wanted = own["consumesCounters"].items().iter().flat_map(|consumed| {
                consumed["counters"]
                    .map()
                    .iter()
                    .map(move |(name, counter)| ((consumed["counterSet"].str(), name.as_str()), counter))
            });
            let draws = wanted.map(|(name, counter)| Some((*places.get(&name)?, amount(&counter["value"]))));
            // A device that names a counter which is not there cannot be had.
            let Some(draws) = draws.collect() else { continue };
            let [driver, pool] = pool_of(slice);
            let mut device = Device { id: [driver, pool, own["name"].to_str()], slice, own, draws };
            if inventory.holders(&device.id).next().is_some() {
                device.draws.drain(..).for_each(|(place, drawn)| self.counters[place] = self.counters[place] - drawn);
            }
            if reaches(device.placement(), node) {
                self.devices.push(device);
            }
        }
    }
}
