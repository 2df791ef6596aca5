//! Deletes the Pods that do not tolerate a `NoExecute` taint of their node, or no longer do.

use coracle_object::resources::{NODES, PODS};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Str, conditions};
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::placement::{NO_EXECUTE, taints, toleration_of};
use crate::pod::Pod;

pub static SPEC: Spec = Spec {
    component: "taint-eviction-controller",
    ..Spec::new("taint-eviction", "node-controller", |_| Box::<Eviction>::default())
};

#[derive(Default)]
struct Eviction {
    /// By UID, since when a Pod's time on its node has been running out.
    doomed: FxHashMap<Str, Timestamp>,
}

impl Controller for Eviction {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&NODES) && change.touches(&["spec.taints"]) {
            context.cluster.pods_on(item.name()).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&PODS) && change.new.is_none() {
            self.doomed.remove(&item.uid);
        } else if change.is(&PODS) && Pod(item).is_bound() && change.touches(&["spec.nodeName", "spec.tolerations"]) {
            queue.add(&item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| !pod.is_terminating()) else { return };
        let Some(seconds) = patience(pod, context.cluster) else {
            self.doomed.remove(&pod.uid);
            return;
        };
        let since = *self.doomed.entry(pod.uid.clone()).or_insert(context.now);
        if plan.has_reached(add_seconds(since, seconds), context.now) {
            let mut status = pod["status"].clone();
            let message = "Taint manager: deleting due to NoExecute taint";
            let why = conditions::new("DisruptionTarget", true, "DeletionByTaintManager", message);
            conditions::set_on_pod(&mut status, why, pod.meta().generation(), context.now);
            plan.add(Action::update_status(pod, status));
            let event = Event::normal(pod, "TaintManagerEviction", format!("Marking for deletion Pod {key}"));
            plan.then().add(Action::delete(pod).noting_success(event.at_no_revision()));
        }
    }
}

/// For how many seconds the Pod tolerates its node's taints, unless that is for ever.
fn patience(pod: &Item, cluster: &Cluster) -> Option<i64> {
    let seconds = |taint| {
        toleration_of(&pod["spec"], taint).map_or(Some(0), |toleration| toleration["tolerationSeconds"].as_int())
    };
    taints(cluster.named(&NODES, Pod(pod).node())?, NO_EXECUTE).filter_map(seconds).min()
}
