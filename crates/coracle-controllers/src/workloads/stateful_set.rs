//! StatefulSets: Pods with lasting names and volumes, started, replaced and stopped in order.

mod claims;
mod members;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use coracle_object::resources::{CONTROLLER_REVISIONS, PODS, PVCS, STATEFUL_SETS};
use coracle_object::time::Timestamp;
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{GroupResource, Value, conditions, value};
use coracle_release::{Gate, Release};

use super::history::History;
use super::{Owned, Workload, drive, nonzero};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = Spec::new("stateful-sets", "statefulset-controller", |_| drive(StatefulSets));

struct StatefulSets;

impl Workload for StatefulSets {
    fn resource(&self) -> &'static GroupResource {
        &STATEFUL_SETS
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&PODS, &CONTROLLER_REVISIONS]
    }

    fn fits(&self, set: &Item, candidate: &Item) -> bool {
        candidate.resource != PODS || ordinal(set, candidate).is_some()
    }

    /// A set may be waiting for the name of a Pod or of a claim, which ends in the set's name and an ordinal.
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let freed = change.is(&PODS) && change.new.is_none();
        if freed || (change.is(&PVCS) && change.touches(&["metadata.ownerReferences"])) {
            let stem = change.item.name().rsplit_once('-').map_or("", |(stem, _)| stem);
            let tails = stem.match_indices('-').filter(|_| !freed).map(|(dash, _)| &stem[dash + 1..]);
            let sets =
                tails.chain([stem]).filter_map(|name| context.cluster.get(&STATEFUL_SETS, &change.item.sibling(name)));
            sets.for_each(|set| queue.add(&set.key));
        }
    }

    fn plan(&self, owned: &Owned, context: &Context, plan: &mut Plan) {
        let Some(history) = History::record(owned, "controller.kubernetes.io/hash", context.cluster, plan) else {
            return;
        };
        let set = Set::new(owned, &history, context);
        let replaced = set.take_step(plan);
        set.trim_history(plan);
        let status = set.status(if context.failure.is_none() { &replaced } else { &[] }, plan);
        plan.report(owned.owner, status);
    }
}

fn ordinal(set: &Item, pod: &Item) -> Option<i64> {
    let digits = pod.name().strip_prefix(set.name())?.strip_prefix('-')?;
    digits.parse::<u32>().ok().filter(|_| digits == "0" || !digits.starts_with('0')).map(i64::from)
}

fn revision_of(pod: &Item) -> &str {
    pod.meta().label(REVISION_LABEL).unwrap_or_default()
}

fn is_running_and_ready(pod: &Item) -> bool {
    Pod(pod).phase() == "Running" && Pod(pod).is_ready()
}

struct Set<'a> {
    item: &'a Item,
    pods: BTreeMap<i64, &'a Item>,
    /// The ordinals that should exist.
    wanted: Range<i64>,
    history: &'a History<'a>,
    /// The revision of the Pods that an update has not reached.
    current: &'a str,
    cluster: &'a Cluster,
    release: &'a Release,
    now: Timestamp,
}

impl<'a> Set<'a> {
    fn new(owned: &Owned<'a>, history: &'a History<'a>, context: &Context<'a>) -> Set<'a> {
        let item = owned.owner;
        let start = item["spec"]["ordinals"]["start"].int();
        let current = Some(item["status"]["currentRevision"].str()).filter(|name| history.template(name).is_some());
        Set {
            item,
            pods: owned.of(&PODS).iter().filter_map(|&pod| Some((ordinal(item, pod)?, pod))).collect(),
            wanted: start..start + item["spec"]["replicas"].int().max(0),
            history,
            current: current.unwrap_or(&history.latest),
            cluster: context.cluster,
            release: context.release,
            now: context.now,
        }
    }

    fn rolls(&self) -> bool {
        self.item["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    }

    fn recreates(&self) -> bool {
        self.item["spec"]["updateStrategy"]["type"] == "Recreate"
    }

    fn is_outdated(&self, pod: &Item) -> bool {
        revision_of(pod) != self.history.latest
    }

    fn is_available(&self, pod: &Item, plan: &mut Plan) -> bool {
        let from = Pod(pod).available_from(self.item["spec"]["minReadySeconds"].int());
        is_running_and_ready(pod) && from.is_some_and(|from| plan.has_reached(from, self.now))
    }

    fn trim_history(&self, plan: &mut Plan) {
        if self.history.surplus(self.history.earlier().count()) > 0 {
            let in_use: BTreeSet<_> = self.pods.values().map(|pod| revision_of(pod)).chain([self.current]).collect();
            let unused: Vec<_> = self.history.earlier().filter(|revision| !in_use.contains(revision.name())).collect();
            plan.extend(
                unused.iter().take(self.history.surplus(unused.len())).map(|revision| Action::delete(revision)),
            );
        }
    }

    /// A Pod that is being `replaced` no longer counts towards its revision. Without a partition, that count decides
    /// the revision of its successor, and a Pod without a grace period is never seen terminating.
    fn status(&self, replaced: &[i64], plan: &mut Plan) -> Value {
        let staying = self
            .pods
            .iter()
            .filter(|&(&ordinal, pod)| !pod.is_terminating() && replaced.binary_search(&ordinal).is_err());
        let at = |revision: &str| staying.clone().filter(|(_, pod)| revision_of(pod) == revision).count();
        let (latest, wanted) = (self.history.latest.as_str(), self.wanted.clone().count());
        let ready = self.pods.values().filter(|pod| is_running_and_ready(pod)).count();
        let completes = self.rolls() || self.recreates() || self.release.has(Gate::OnDeleteCompletesRollout);
        let current = if completes && at(latest).min(ready) >= wanted { latest } else { self.current };
        let mut status = value!({
            "observedGeneration": nonzero(self.item.meta().generation()),
            "replicas": self.pods.len(),
            "readyReplicas": nonzero(ready),
            "availableReplicas": self.pods.values().filter(|pod| self.is_available(pod, plan)).count(),
            "currentRevision": current,
            "currentReplicas": nonzero(at(current)),
            "updateRevision": latest,
            "updatedReplicas": nonzero(at(latest)),
            "collisionCount": self.item["status"]["collisionCount"].int(),
        });
        if self.recreates() && (current != latest || self.item["status"]["conditions"].is_set()) {
            let (reason, message) = match current == latest {
                true => ("RecreateComplete", "All Pods have been recreated"),
                false => ("RecreateInProgress", "Pods are being recreated"),
            };
            status.set("conditions", &self.item["status"]["conditions"]);
            conditions::set(&mut status, conditions::new("Progressing", true, reason, message), self.now);
        }
        status
    }
}
