//! A node's taints follow its conditions, so that the scheduler needs to look at nothing else.

use std::collections::BTreeSet;

use coracle_object::time::Timestamp;
use coracle_object::well_known::{NOT_READY, UNREACHABLE, UNSCHEDULABLE};
use coracle_object::{Key, List, Value, conditions, value};

use super::outage::Outage;
use super::simulated::is_simulated;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::placement::{NO_EXECUTE, NO_SCHEDULE, taints};
use coracle_object::resources::NODES;

/// A condition, the status of it that calls for a taint, and that taint's key and effect.
const SYMPTOMS: [(&str, &str, &str, &str); 8] = [
    ("Ready", "False", NOT_READY, NO_SCHEDULE),
    ("Ready", "Unknown", UNREACHABLE, NO_SCHEDULE),
    ("MemoryPressure", "True", "node.kubernetes.io/memory-pressure", NO_SCHEDULE),
    ("DiskPressure", "True", "node.kubernetes.io/disk-pressure", NO_SCHEDULE),
    ("PIDPressure", "True", "node.kubernetes.io/pid-pressure", NO_SCHEDULE),
    ("NetworkUnavailable", "True", "node.kubernetes.io/network-unavailable", NO_SCHEDULE),
    ("Ready", "False", NOT_READY, NO_EXECUTE),
    ("Ready", "Unknown", UNREACHABLE, NO_EXECUTE),
];

pub static SPEC: Spec = Spec::new("node-lifecycle", "node-controller", |_| Box::<Lifecycle>::default());

#[derive(Default)]
struct Lifecycle {
    outage: Outage,
    /// The real nodes that are not ready.
    failed: BTreeSet<Key>,
}

fn has_failed(node: &Item) -> bool {
    matches!(conditions::find(&node["status"], "Ready")["status"].str(), "False" | "Unknown")
}

impl Controller for Lifecycle {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if !change.is(&NODES) {
            return;
        }
        let key = &change.item.key;
        self.failed.remove(key);
        self.failed.extend(change.new.filter(|node| has_failed(node) && !is_simulated(node)).map(|_| key.clone()));
        if self.outage.update(change.old, change.new) {
            self.failed.iter().for_each(|key| queue.add(key));
        }
        queue.add(key);
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(node) = context.cluster.get(&NODES, key) else { return };
        let spared = self.failed.contains(key) && !self.may_empty(node, context.now, plan);
        let shows = |(kind, status, key, effect)| {
            let holds = conditions::find(&node["status"], kind)["status"] == status;
            (holds && !(spared && effect == NO_EXECUTE), key, effect)
        };
        let cordoned = (node["spec"]["unschedulable"].bool(), UNSCHEDULABLE, NO_SCHEDULE);
        let mut taints = node["spec"]["taints"].items().to_vec();
        for (wanted, key, effect) in SYMPTOMS.into_iter().map(shows).chain([cordoned]) {
            match (wanted, taints.iter().position(|taint| taint["key"] == key && taint["effect"] == effect)) {
                (true, None) => taints.push(value!({ "key": key, "effect": effect, "timeAdded": context.now })),
                (false, Some(index)) => drop(taints.remove(index)),
                _ => {}
            }
        }
        plan.extend(set_taints(node, taints));
    }
}

impl Lifecycle {
    /// A simulated node is never asked about: it fails only when someone means it to.
    fn may_empty(&mut self, node: &Item, now: Timestamp, plan: &mut Plan) -> bool {
        let has_begun = taints(node, NO_EXECUTE).any(|taint| [NOT_READY, UNREACHABLE].contains(&taint["key"].str()));
        !self.outage.is_total()
            && (has_begun || self.outage.turn_of(node, now).is_some_and(|turn| plan.has_reached(turn, now)))
    }
}

pub fn set_taints(node: &Item, taints: Vec<Value>) -> Option<Action> {
    (taints != node["spec"]["taints"].items())
        .then(|| Action::patch(node, value!({ "spec": { "taints": List::from(taints) } })))
}
