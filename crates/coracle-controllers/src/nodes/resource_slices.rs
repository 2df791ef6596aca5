//! Publishes the devices that a nodes file gives a simulated node, as each one's driver would.

use std::collections::BTreeSet;

use coracle_object::resources::NODES;
use coracle_object::{Key, value};
use coracle_ownership::controller_reference;

use super::groups::{Traits, devices};
use super::simulated::{is_simulated, kubelet_spec};
use crate::cluster::{Change, Item};
use crate::devices::RESOURCE_SLICES;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

/// Tells these slices from those that a test makes for the same node.
const LABEL: &str = "simulated.coracle/nodes-file";

pub static SPEC: Spec = kubelet_spec(|_| Box::new(Publisher));

struct Publisher;

fn is_ours(slice: &Item) -> bool {
    slice.meta().label(LABEL).is_some()
}

impl Controller for Publisher {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&NODES) && is_simulated(item) && change.touches(&["metadata.annotations"]) {
            queue.add(&item.key);
        } else if change.is(&RESOURCE_SLICES) && is_ours(item) {
            queue.add(&Key::parse(item["spec"]["nodeName"].str()));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(node) = context.cluster.get(&NODES, key).filter(|node| !node.is_terminating()) else { return };
        let sorts = Traits::of(node).devices;
        let mut drivers: BTreeSet<_> = sorts.iter().map(|sort| sort["driver"].str()).collect();
        for slice in context.cluster.controlled(node, &RESOURCE_SLICES).filter(|slice| is_ours(slice)) {
            let (spec, driver) = (&slice["spec"], slice["spec"]["driver"].str());
            let wanted = devices::published(&sorts, driver);
            if !drivers.remove(driver) {
                plan.add(Action::delete(slice));
            } else if spec["devices"] != wanted {
                let pool = value!({ "generation": spec["pool"]["generation"].int().saturating_add(1) });
                plan.add(Action::patch(slice, value!({ "spec": { "pool": pool, "devices": wanted } })));
            }
        }
        for driver in drivers {
            let metadata = value!({
                "generateName": format!("{}-{driver}-", node.name()),
                "labels": { (LABEL): "true" },
                "ownerReferences": [controller_reference(node)],
            });
            let spec = value!({
                "driver": driver,
                "nodeName": node.name(),
                "pool": { "name": node.name(), "generation": 1, "resourceSliceCount": 1 },
                "devices": devices::published(&sorts, driver),
            });
            let slice = value!({ "apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": metadata, "spec": spec });
            plan.add(Action::create(&RESOURCE_SLICES, slice));
        }
    }
}
