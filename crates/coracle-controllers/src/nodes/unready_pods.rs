//! Takes the Pods of an unreachable node out of service, since their kubelet cannot.

use coracle_object::resources::{NODES, PODS};
use coracle_object::{Key, conditions};

use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::pod::Pod;

pub static SPEC: Spec = Spec::new("node-lifecycle", "node-controller", |_| Box::new(UnreadyPods));

struct UnreadyPods;

fn is_unreachable(node: &Item) -> bool {
    conditions::find(&node["status"], "Ready")["status"] == "Unknown"
}

impl Controller for UnreadyPods {
    /// Only the moment of loss counts, so that a kubelet that returns can report its Pods before its node.
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&NODES) && change.new.is_some_and(is_unreachable) && !change.old.is_some_and(is_unreachable) {
            context.cluster.pods_on(change.item.name()).for_each(|pod| queue.add(&pod.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| Pod(pod).is_ready()) else { return };
        if context.cluster.named(&NODES, Pod(pod).node()).is_some_and(is_unreachable) {
            let mut status = pod["status"].clone();
            let mut ready = conditions::find(&status, "Ready").clone();
            ready.set("status", "False");
            conditions::set(&mut status, ready, context.now);
            plan.report(pod, status);
            plan.event_once_reported(Event::warning(pod, "NodeNotReady", "Node is not ready"));
        }
    }
}
