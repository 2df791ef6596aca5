//! Marks a real node's conditions Unknown once neither its Lease nor its status has been renewed for a while.

use coracle_object::resources::{LEASES, NODES};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::well_known::LEASE_NAMESPACE;
use coracle_object::{Key, Value, conditions, value};
use rustc_hash::FxHashMap;

use super::simulated::is_simulated;
use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

const GRACE_SECONDS: i64 = 50;
/// For a node that has yet to report whether it is ready.
const STARTUP_GRACE_SECONDS: i64 = 60;
const KUBELET_CONDITIONS: [&str; 4] = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"];

pub static SPEC: Spec = Spec::new("node-lifecycle", "node-controller", |_| Box::<Heartbeats>::default());

#[derive(Default)]
struct Heartbeats {
    /// By our own clock, since a node's may be wrong. A start counts as word from every node.
    last_heard: FxHashMap<Key, Timestamp>,
}

fn readiness(node: &Item) -> &Value {
    conditions::find(&node["status"], "Ready")
}

impl Controller for Heartbeats {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&NODES) && change.new.is_none() {
            self.last_heard.remove(&item.key);
        } else if change.is(&NODES) && !is_simulated(item) {
            if change.old.is_none_or(|old| readiness(old) != readiness(item)) {
                self.last_heard.insert(item.key.clone(), context.now);
            }
            queue.add(&item.key);
        } else if change.is(&LEASES)
            && item.namespace() == LEASE_NAMESPACE
            && change.new.is_some()
            && change.touches(&["spec.renewTime"])
            && let Some(heard) = self.last_heard.get_mut(&Key::parse(item.name()))
        {
            // The node's timer is left to fire early, which is cheaper than moving it at every heartbeat.
            *heard = context.now;
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(node) = context.cluster.get(&NODES, key).filter(|node| !is_simulated(node)) else { return };
        let Some(&heard) = self.last_heard.get(key) else { return };
        let silent = silent_status(node, context.now);
        let grace = if readiness(node).is_set() { GRACE_SECONDS } else { STARTUP_GRACE_SECONDS };
        if silent != node["status"] && plan.has_reached(add_seconds(heard, grace), context.now) {
            plan.report(node, silent);
            if readiness(node)["status"] == "True" {
                let message = format!("Node {key} status is now: NodeNotReady");
                plan.event_once_reported(Event::normal(node, "NodeNotReady", message));
            }
        }
    }
}

pub(super) fn silent_status(node: &Item, now: Timestamp) -> Value {
    let mut status = node["status"].clone();
    for kind in KUBELET_CONDITIONS {
        let old = conditions::find(&node["status"], kind);
        let (reason, message, heartbeat) = match old["status"].as_str() {
            Some("Unknown") => continue,
            Some(_) => ("NodeStatusUnknown", "Kubelet stopped posting node status.", &old["lastHeartbeatTime"]),
            None => {
                ("NodeStatusNeverUpdated", "Kubelet never posted node status.", node.at("metadata.creationTimestamp"))
            }
        };
        let unknown = value!({
            "type": kind, "status": "Unknown", "reason": reason, "message": message, "lastHeartbeatTime": heartbeat,
        });
        conditions::set(&mut status, unknown, now);
    }
    status
}
