//! StatefulSets: Pods with lasting names and volumes, started, replaced and stopped in order.

mod claims;
mod members;
mod runs;
mod steps;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use coracle_object::resources::{CONTROLLER_REVISIONS, PODS, PVCS, STATEFUL_SETS};
use coracle_object::time::Timestamp;
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{GroupResource, Value, conditions, value};
use coracle_release::{Gate, Release};

use self::summary::Ordinals;
use super::history::History;
use super::{Owned, Summaries, Workload, drive, nonzero};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = Spec::new("stateful-sets", "statefulset-controller", |_| drive(StatefulSets));

struct StatefulSets;

impl Workload for StatefulSets {
    type Summary = Ordinals;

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
    fn observe(&mut self, change: &Change, summaries: &mut Summaries<Ordinals>, context: &Context, queue: &mut Queue) {
        let freed = change.is(&PODS) && change.new.is_none();
        if freed || (change.is(&PVCS) && change.touches(&["metadata.ownerReferences"])) {
            let (stem, digits) = change.item.name().rsplit_once('-').unwrap_or_default();
            let tails = stem.match_indices('-').filter(|_| !freed).map(|(dash, _)| &stem[dash + 1..]);
            let sets =
                tails.chain([stem]).filter_map(|name| context.cluster.get(&STATEFUL_SETS, &change.item.sibling(name)));
            for set in sets {
                queue.add(&set.key);
                if let Some((ordinals, ordinal)) = summaries.kept(set).zip(digits.parse().ok()) {
                    ordinals.reopen(ordinal);
                }
            }
        }
    }

    fn plan(&self, owned: &Owned, summaries: &mut Summaries<Ordinals>, context: &Context, plan: &mut Plan) {
        let Some(history) = History::record(owned, "controller.kubernetes.io/hash", context.cluster, plan) else {
            return;
        };
        let mut set = Set::new(owned, &history, summaries.of(owned.owner), context);
        set.settle();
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
    /// The Pods that need attention. The others are healthy, and `ordinals` stands for them.
    open: BTreeMap<i64, &'a Item>,
    ordinals: &'a mut Ordinals,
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
    fn new(owned: &Owned<'a>, history: &'a History<'a>, ordinals: &'a mut Ordinals, context: &Context<'a>) -> Set<'a> {
        let item = owned.owner;
        let start = item["spec"]["ordinals"]["start"].int();
        let current = Some(item["status"]["currentRevision"].str()).filter(|name| history.template(name).is_some());
        Set {
            item,
            open: ordinals
                .open
                .iter()
                .filter_map(|(&ordinal, key)| Some((ordinal, context.cluster.get(&PODS, key)?)))
                .collect(),
            ordinals,
            wanted: start..start + item["spec"]["replicas"].int().max(0),
            history,
            current: current.unwrap_or(&history.latest),
            cluster: context.cluster,
            release: context.release,
            now: context.now,
        }
    }

    /// Puts aside the healthy Pods for which nothing is to be done or said.
    fn settle(&mut self) {
        for (ordinal, pod) in std::mem::take(&mut self.open) {
            if self.needs_attention(ordinal, pod) {
                self.open.insert(ordinal, pod);
            } else {
                self.ordinals.settle(ordinal, revision_of(pod));
            }
        }
    }

    fn needs_attention(&self, ordinal: i64, pod: &Item) -> bool {
        let mut trial = Plan::default();
        if !self.is_healthy(pod, &mut trial) {
            return true;
        }
        self.keep_claims(ordinal, Some(pod), &mut trial);
        trial.extend(self.mend_identity(ordinal, pod));
        trial.extend(self.mend_storage(ordinal, pod));
        trial.has_steps() || !trial.events().is_empty()
    }

    fn pod(&self, ordinal: i64) -> Option<&'a Item> {
        self.open.get(&ordinal).copied().or_else(|| self.cluster.get(&PODS, self.ordinals.settled_pod(ordinal)?))
    }

    fn is_healthy(&self, pod: &Item, plan: &mut Plan) -> bool {
        !pod.is_terminating() && self.is_available(pod, plan)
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
            let open = self.open.values().map(|pod| revision_of(pod));
            let in_use: BTreeSet<_> = open.chain(self.ordinals.settled_revisions()).chain([self.current]).collect();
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
            .open
            .iter()
            .filter(|&(&ordinal, pod)| !pod.is_terminating() && replaced.binary_search(&ordinal).is_err());
        let at = |revision: &str| {
            let open = staying.clone().filter(|(_, pod)| revision_of(pod) == revision);
            open.count() + self.ordinals.count_settled_at(revision, replaced)
        };
        let settled = self.ordinals.count_settled();
        let (latest, wanted) = (self.history.latest.as_str(), self.wanted.clone().count());
        let ready = settled + self.open.values().filter(|pod| is_running_and_ready(pod)).count();
        let completes = self.rolls() || self.recreates() || self.release.has(Gate::OnDeleteCompletesRollout);
        let current = if completes && at(latest).min(ready) >= wanted { latest } else { self.current };
        let mut status = value!({
            "observedGeneration": nonzero(self.item.meta().generation()),
            "replicas": settled + self.open.len(),
            "readyReplicas": nonzero(ready),
            "availableReplicas": settled + self.open.values().filter(|pod| self.is_available(pod, plan)).count(),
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
