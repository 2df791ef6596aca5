//! Removes the Pods that no kubelet will: those without a node, those whose delete was cut short, and the oldest of
//! too many finished ones.

use std::collections::BTreeSet;

use coracle_object::resources::{NODES, PODS};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Str, Value, conditions};
use coracle_ownership::protection::is_out_of_service;
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;

const FINISHED_LIMIT: usize = 12_500;
/// How long a node must be missing before its Pods are given up.
const QUARANTINE_SECONDS: i64 = 40;
/// Upstream sweeps every 20 seconds, and clients rely on having a moment to remove their finalizers first.
const UNSCHEDULED_SECONDS: i64 = 10;
/// A forced delete marks a Pod and then removes it. After this long, whoever was doing that has died in between.
const CUT_SHORT_SECONDS: i64 = 3;

pub static SPEC: Spec = Spec::new("pod-collector", "pod-garbage-collector", |_| Box::<PodGc>::default());

#[derive(Default)]
struct PodGc {
    /// In the order of removal: evicted Pods first, then the oldest.
    finished: BTreeSet<(bool, Timestamp, Key)>,
    /// By UID, since when a Pod's node has been missing.
    stranded: FxHashMap<Str, Timestamp>,
    /// By UID, since when nothing has held a Pod that is marked to go.
    unheld: FxHashMap<Str, Timestamp>,
}

impl Controller for PodGc {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&NODES) && (change.touches(&["spec.taints"]) || is_out_of_service(item)) {
            context.cluster.pods_on(item.name()).for_each(|pod| queue.add(&pod.key));
        }
        let relevant = [
            "status.phase",
            "status.reason",
            "spec.nodeName",
            "metadata.deletionTimestamp",
            "metadata.deletionGracePeriodSeconds",
        ];
        if !change.is(&PODS) || !change.touches(&relevant) {
            return;
        }
        if let Some(rank) = change.old.and_then(removal_rank) {
            self.finished.remove(&rank);
        }
        self.finished.extend(change.new.and_then(removal_rank));
        if self.finished.len() > FINISHED_LIMIT {
            queue.add(&Key::default());
        }
        if change.new.is_none() {
            self.stranded.remove(&item.uid);
            self.unheld.remove(&item.uid);
        } else if item.is_terminating() || Pod(item).is_bound() {
            queue.add(&item.key);
        }
    }

    /// The empty key stands for the surplus of finished Pods.
    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let (cluster, now) = (context.cluster, context.now);
        if key.as_str().is_empty() {
            let surplus = self.finished.iter().take(self.finished.len().saturating_sub(FINISHED_LIMIT));
            return plan.extend(surplus.filter_map(|(_, _, key)| cluster.get(&PODS, key)).map(Action::force_delete));
        }
        let Some(pod) = cluster.get(&PODS, key) else { return };
        if pod.meta().deletion_grace_seconds() == Some(0) && pod.meta().finalizers().is_empty() {
            let since = *self.unheld.entry(pod.uid.clone()).or_insert(now);
            if plan.has_reached(add_seconds(since, CUT_SHORT_SECONDS), now) {
                plan.add(Action::force_delete(pod));
            }
        } else if !Pod(pod).is_bound() {
            if pod
                .meta()
                .deletion_timestamp()
                .is_some_and(|at| plan.has_reached(add_seconds(at, UNSCHEDULED_SECONDS), now))
            {
                give_up(pod, None, now, plan);
            }
        } else if let Some(node) = cluster.named(&NODES, Pod(pod).node()) {
            self.stranded.remove(&pod.uid);
            if pod.is_terminating() && is_out_of_service(node) {
                give_up(pod, None, now, plan);
            }
        } else {
            let since = *self.stranded.entry(pod.uid.clone()).or_insert(now);
            if plan.has_reached(add_seconds(since, QUARANTINE_SECONDS), now) {
                let why = conditions::new("DisruptionTarget", true, "DeletionByPodGC", "PodGC: node no longer exists");
                give_up(pod, Some(why), now, plan);
            }
        }
    }
}

fn removal_rank(pod: &Item) -> Option<(bool, Timestamp, Key)> {
    (Pod(pod).is_finished() && !pod.is_terminating())
        .then(|| (pod["status"]["reason"] != "Evicted", pod.meta().created(), pod.key.clone()))
}

/// Fails the Pod first, so that whoever holds it by a finalizer sees that it has ended.
fn give_up(pod: &Item, why: Option<Value>, now: Timestamp, plan: &mut Plan) {
    if !Pod(pod).is_finished() {
        let (mut status, generation) = (pod["status"].clone(), pod.meta().generation());
        status.set("phase", "Failed");
        status.set("observedGeneration", generation);
        why.into_iter().for_each(|why| conditions::set_on_pod(&mut status, why, generation, now));
        plan.add(Action::update_status(pod, status));
    }
    if pod.meta().deletion_grace_seconds() != Some(0) {
        plan.then().add(Action::force_delete(pod));
    }
}
