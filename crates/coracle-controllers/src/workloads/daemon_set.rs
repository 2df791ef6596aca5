//! DaemonSets: one Pod on each node that suits them.

mod daemon;
mod rollout;

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::resources::{CONTROLLER_REVISIONS, DAEMON_SETS, NODES, PODS};
use coracle_object::time::Timestamp;
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{GroupResource, Value, value};

use super::history::History;
use super::{Owned, Workload, drive, nonzero};
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Plan, Queue, Spec};
use crate::placement::{Affinity, NO_EXECUTE, NO_SCHEDULE, tolerates_all};
use crate::pod::Pod;

pub static SPEC: Spec = Spec {
    component: "daemonset-controller",
    ..Spec::new("daemon-sets", "daemon-set-controller", |_| drive(DaemonSets))
};

struct DaemonSets;

impl Workload for DaemonSets {
    fn resource(&self) -> &'static GroupResource {
        &DAEMON_SETS
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&PODS, &CONTROLLER_REVISIONS]
    }

    fn ignores(&self, candidate: &Item) -> bool {
        Pod(candidate).is_finished() && candidate.is_terminating()
    }

    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&NODES) && change.touches(&["metadata.labels", "spec.taints"]) {
            context.cluster.all(&DAEMON_SETS).for_each(|set| queue.add(&set.key));
        }
    }

    fn plan(&self, owned: &Owned, context: &Context, plan: &mut Plan) {
        let Some(history) = History::record(owned, REVISION_LABEL, context.cluster, plan) else { return };
        let set = Set::new(owned, &history, context);
        set.take_step(plan);

        let in_use: BTreeSet<_> = owned.of(&PODS).iter().map(|pod| pod.meta().label(REVISION_LABEL)).collect();
        let unused = history.earlier().filter(|revision| !in_use.contains(&revision.meta().label(REVISION_LABEL)));
        plan.extend(unused.take(history.surplus(history.earlier().count())).map(Action::delete));
        let status = set.status(plan);
        plan.report(owned.owner, status);
    }
}

struct Set<'a> {
    item: &'a Item,
    hash: &'a str,
    /// What every Pod is made from, but for its node.
    prototype: Value,
    sites: Vec<Site<'a>>,
    /// Pods meant for a node that does not exist.
    strays: Vec<&'a Item>,
    now: Timestamp,
}

/// A node, and the set's Pods that are on it or meant for it.
struct Site<'a> {
    node: &'a str,
    /// Bound Pods first, and then the oldest.
    pods: Vec<&'a Item>,
    /// Whether a Pod should be started here.
    wanted: bool,
    /// Whether a Pod that is here may stay, which a `NoSchedule` taint does not prevent.
    allowed: bool,
}

impl<'a> Set<'a> {
    fn new(owned: &Owned<'a>, history: &'a History, context: &Context<'a>) -> Set<'a> {
        let prototype = daemon::prototype(owned.owner, &history.latest_hash);
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        owned.of(&PODS).iter().for_each(|&pod| by_node.entry(daemon::target(pod)).or_default().push(pod));
        let (spec, affinity) = (&prototype["spec"], Affinity::of(&prototype["spec"]));
        let site = |node: &'a Item| {
            let mut pods = by_node.remove(node.name()).unwrap_or_default();
            pods.sort_by_key(|&pod| (!Pod(pod).is_bound(), pod.meta().created(), pod.name()));
            let allowed = ["", node.name()].contains(&spec["nodeName"].str())
                && affinity.admits(node)
                && tolerates_all(spec, node, NO_EXECUTE);
            Site { node: node.name(), pods, wanted: allowed && tolerates_all(spec, node, NO_SCHEDULE), allowed }
        };
        let sites = context.cluster.all(&NODES).map(site).collect();
        by_node.remove("");
        let strays = by_node.into_values().flatten().collect();
        Set { item: owned.owner, hash: &history.latest_hash, prototype, sites, strays, now: context.now }
    }

    fn is_updated(&self, pod: &Item) -> bool {
        let generation = self.prototype.meta().label(daemon::GENERATION_LABEL);
        pod.meta().label(REVISION_LABEL) == Some(self.hash)
            || (generation.is_some() && pod.meta().label(daemon::GENERATION_LABEL) == generation)
    }

    fn is_available(&self, pod: &Item, plan: &mut Plan) -> bool {
        let from = Pod(pod).available_from(self.item["spec"]["minReadySeconds"].int());
        from.is_some_and(|from| plan.has_reached(from, self.now))
    }

    fn wanted(&self) -> impl Iterator<Item = &Site<'a>> {
        self.sites.iter().filter(|site| site.wanted)
    }

    fn status(&self, plan: &mut Plan) -> Value {
        let daemons: Vec<_> = self.wanted().filter_map(|site| site.pods.first().copied()).collect();
        let (desired, available) =
            (self.wanted().count(), daemons.iter().filter(|pod| self.is_available(pod, plan)).count());
        value!({
            "observedGeneration": nonzero(self.item.meta().generation()),
            "desiredNumberScheduled": desired,
            "currentNumberScheduled": daemons.len(),
            "numberMisscheduled": self.sites.iter().filter(|site| !site.wanted && !site.pods.is_empty()).count(),
            "numberReady": daemons.iter().filter(|pod| Pod(pod).is_ready()).count(),
            "updatedNumberScheduled": nonzero(daemons.iter().filter(|pod| self.is_updated(pod)).count()),
            "numberAvailable": nonzero(available),
            "numberUnavailable": nonzero(desired - available),
            "collisionCount": &self.item["status"]["collisionCount"],
            "conditions": &self.item["status"]["conditions"],
        })
    }
}
