//! DaemonSets: one Pod on each node that suits them.

mod daemon;
mod rollout;
mod summary;

use coracle_object::resources::{CONTROLLER_REVISIONS, DAEMON_SETS, NODES, PODS};
use coracle_object::time::Timestamp;
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{GroupResource, Value, value};

use self::summary::Daemons;
use super::history::History;
use super::{Owned, Summaries, Workload, drive, nonzero};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Plan, Queue, Spec};
use crate::placement::{Affinity, NO_EXECUTE, NO_SCHEDULE, tolerates_all};
use crate::pod::Pod;

pub static SPEC: Spec = Spec {
    component: "daemonset-controller",
    ..Spec::new("daemon-sets", "daemon-set-controller", |_| drive(DaemonSets))
};

struct DaemonSets;

impl Workload for DaemonSets {
    type Summary = Daemons;

    fn resource(&self) -> &'static GroupResource {
        &DAEMON_SETS
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&PODS, &CONTROLLER_REVISIONS]
    }

    fn ignores(&self, candidate: &Item) -> bool {
        is_as_good_as_gone(candidate)
    }

    fn observe(&mut self, change: &Change, summaries: &mut Summaries<Daemons>, context: &Context, queue: &mut Queue) {
        if change.is(&NODES) && change.touches(&["metadata.labels", "spec.taints"]) {
            context.cluster.all(&DAEMON_SETS).for_each(|set| queue.add(&set.key));
            summaries.all().for_each(|daemons| daemons.reopen(change.item.name()));
        }
    }

    fn plan(&self, owned: &Owned, summaries: &mut Summaries<Daemons>, context: &Context, plan: &mut Plan) {
        let Some(history) = History::record(owned, REVISION_LABEL, context.cluster, plan) else { return };
        let set = Set::new(owned, &history, summaries.of(owned.owner), context);
        set.take_step(plan);

        let unused = history.earlier().filter(|revision| !set.daemons.use_revision(revision));
        plan.extend(unused.take(history.surplus(history.earlier().count())).map(Action::delete));
        let status = set.status(plan);
        plan.report(owned.owner, status);
    }
}

fn is_as_good_as_gone(pod: &Item) -> bool {
    Pod(pod).is_finished() && pod.is_terminating()
}

struct Set<'a> {
    item: &'a Item,
    hash: &'a str,
    /// What every Pod is made from, but for its node.
    prototype: Value,
    /// Those that need attention, in the order of their names. The others are in `daemons`.
    sites: Vec<Site<'a>>,
    daemons: &'a mut Daemons,
    /// Pods meant for a node that does not exist.
    strays: Vec<&'a Item>,
    cluster: &'a Cluster,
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
    fn new(owned: &Owned<'a>, history: &'a History, daemons: &'a mut Daemons, context: &Context<'a>) -> Set<'a> {
        let (item, hash, cluster) = (owned.owner, history.latest_hash.as_str(), context.cluster);
        let prototype = daemon::prototype(item, hash);
        let (spec, affinity) = (&prototype["spec"], Affinity::of(&prototype["spec"]));
        let (mut sites, mut strays) = (Vec::new(), Vec::new());
        for name in daemons.open_nodes(hash, cluster) {
            let mut pods = daemons.on(&name, cluster);
            let Some(node) = cluster.named(&NODES, &name) else {
                if pods.is_empty() {
                    daemons.close(&name);
                }
                strays.extend(pods);
                continue;
            };
            pods.sort_by_key(|&pod| (!Pod(pod).is_bound(), pod.meta().created(), pod.name()));
            let allowed = ["", node.name()].contains(&spec["nodeName"].str())
                && affinity.admits(node)
                && tolerates_all(spec, node, NO_EXECUTE);
            let wanted = allowed && tolerates_all(spec, node, NO_SCHEDULE);
            sites.push(Site { node: node.name(), pods, wanted, allowed });
        }
        let mut set = Set { item, hash, prototype, sites: Vec::new(), daemons, strays, cluster, now: context.now };
        sites.into_iter().for_each(|site| set.admit(site));
        set
    }

    /// Takes a site into this plan, unless all is well there.
    fn admit(&mut self, site: Site<'a>) {
        match site.pods[..] {
            [] if !site.wanted => self.daemons.close(site.node),
            [pod] if site.wanted && Pod(pod).is_active() && self.is_available(pod, &mut Plan::default()) => {
                let is_updated = self.is_updated(pod);
                self.daemons.close_as_served(site.node, is_updated);
            }
            _ => self.sites.push(site),
        }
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

    fn desired(&self) -> usize {
        self.daemons.served() + self.wanted().count()
    }

    fn status(&self, plan: &mut Plan) -> Value {
        let daemons: Vec<_> = self.wanted().filter_map(|site| site.pods.first().copied()).collect();
        let (desired, served) = (self.desired(), self.daemons.served());
        let available = served + daemons.iter().filter(|pod| self.is_available(pod, plan)).count();
        let updated = self.daemons.updated.len() + daemons.iter().filter(|pod| self.is_updated(pod)).count();
        value!({
            "observedGeneration": nonzero(self.item.meta().generation()),
            "desiredNumberScheduled": desired,
            "currentNumberScheduled": served + daemons.len(),
            "numberMisscheduled": self.sites.iter().filter(|site| !site.wanted && !site.pods.is_empty()).count(),
            "numberReady": served + daemons.iter().filter(|pod| Pod(pod).is_ready()).count(),
            "updatedNumberScheduled": nonzero(updated),
            "numberAvailable": nonzero(available),
            "numberUnavailable": nonzero(desired - available),
            "collisionCount": &self.item["status"]["collisionCount"],
            "conditions": &self.item["status"]["conditions"],
        })
    }
}
