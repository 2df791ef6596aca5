//! Fails and restores a simulated node. It has no heartbeat to miss, so its conditions are set here.

use coracle_object::resources::NODES;
use coracle_object::{Key, Value};

use super::heartbeats::silent_status;
use super::simulated::{is_simulated, kubelet_spec, report_healthy};
use crate::cluster::Change;
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

/// Whoever sets this to `true` fails the node.
pub const FAILED: &str = "simulated.coracle/failed";
/// Marks the conditions as ours, so that those that a client has set are left alone.
const SILENT_SINCE: &str = "simulated.coracle/silent-since";

pub static SPEC: Spec = kubelet_spec(|_| Box::new(Failures));

struct Failures;

pub fn has_failed(node: &Value) -> bool {
    node.meta().annotation(FAILED) == Some("true")
}

impl Controller for Failures {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&NODES) && is_simulated(change.item) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(node) = context.cluster.get(&NODES, key).filter(|node| is_simulated(node)) else { return };
        let mut next = node.value.clone();
        let reason = match (has_failed(node), node.meta().annotation(SILENT_SINCE)) {
            (true, None) => {
                next.set("status", silent_status(node, context.now));
                next["metadata"]["annotations"].set(SILENT_SINCE, context.now);
                "NodeNotReady"
            }
            (false, Some(_)) => {
                report_healthy(&mut next["status"], context.now);
                next["metadata"]["annotations"].remove(SILENT_SINCE);
                "NodeReady"
            }
            _ => return,
        };
        plan.report_object(node, next);
        plan.event_once_reported(Event::normal(node, reason, format!("Node {key} status is now: {reason}")));
    }
}
