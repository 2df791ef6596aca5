//! Assigns Pods to nodes, and makes room for the important ones.
//!
//! Start at `attempt.rs`, which is one scheduling cycle. It uses `filters`, `scores` and `preemption`, and `backlog` is
//! the scheduling queue.
//!
//! The cache follows every change, so that an attempt reads sums and never Pods. Pods take their turns from the
//! backlog, one at a time and the most important first, while their bindings are written concurrently.

pub mod amounts;
mod attempt;
mod backlog;
mod cache;
mod counter;
mod counters;
mod decision;
pub mod exclusive;
mod filters;
mod node_index;
mod node_info;
mod pending_pod;
mod pod_affinity;
pub mod pod_info;
mod pod_matcher;
mod preemption;
mod rejection;
mod scores;
mod search;
mod spread;
mod victims;

use std::sync::Arc;

use coracle_object::resources::{NAMESPACES, NODES, PODS, PVCS, RESOURCE_CLAIMS};
use coracle_object::{Key, Str, Value, conditions};
use rustc_hash::FxHashSet;

use self::backlog::Backlog;
use self::cache::Cache;
use self::decision::LastRejection;
use self::pod_info::{PodInfo, may_be_resized};
use self::rejection::News;
use self::search::Search;
use crate::cluster::{Change, Cluster, Item};
use crate::devices::DEVICE_CLASSES;
use crate::devices::inventory::Inventory;
use crate::devices::placement::claims_of;
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;
use crate::volumes::stock::Stock;

pub(crate) const NAME: &str = "default-scheduler";

pub static SPEC: Spec = Spec {
    component: NAME,
    field_manager: "kube-scheduler",
    ..Spec::new("scheduler", "system:kube-scheduler", |config| {
        Box::new(Scheduler { assume_nothing: config.assume_nothing, ..Scheduler::default() })
    })
};

#[derive(Default)]
struct Scheduler {
    /// A Pod is in it from the moment that its node is chosen.
    cache: Cache,
    stock: Stock,
    inventory: Inventory,
    backlog: Backlog,
    search: Search,
    last_rejection: Option<LastRejection>,
    aliases: Aliases,
    assume_nothing: bool,
}

impl Controller for Scheduler {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (item, cluster) = (change.item, context.cluster);
        let is_as_copied = change.old.is_none() && item.is_as_copied;
        if change.is(&PODS) && is_as_copied && Pod(item).is_bound() && !self.assume_nothing {
            self.aliases.0.insert(item["spec"]["schedulerName"].to_str());
        }
        if change.is(&PODS) && is_as_copied && self.aliases.needs_node(item) {
            self.keep_waiting(item, cluster);
        } else if change.is(&PODS) {
            self.observe_pod(change, cluster);
            if self.inventory.has_promised(&item.key) && !change.new.is_some_and(|pod| self.aliases.needs_node(pod)) {
                queue.add(&item.key);
            }
        } else if change.is(&NODES) {
            if change.touches(&["metadata.labels", "spec.taints", "spec.unschedulable", "status.allocatable"]) {
                self.cache.set_node(item.name(), change.new.map_or(Value::null(), |node| node), cluster);
            }
        } else if change.is(&NAMESPACES) {
            if change.touches(&["metadata.labels"]) {
                self.cache.relabel_namespace();
            }
        } else if change.is(&PVCS) {
            let waiting = cluster.pods_claiming(&item.key).filter(|pod| self.aliases.needs_node(pod) && !is_as_copied);
            waiting.for_each(|pod| self.backlog.add(pod));
        } else if self.stock.observe(change) {
            self.cache.news |= News::STORAGE;
        } else if self.inventory.observe(change) {
            // A class may provide an extended resource that Pods have been refused for.
            self.cache.news |= if change.is(&DEVICE_CLASSES) { News::DEVICES | News::NODES } else { News::DEVICES };
        }
        if is_as_copied {
            self.cache.news = News::default();
        } else if change.is(&RESOURCE_CLAIMS) {
            cluster
                .pods_with_devices_of(&item.key)
                .filter(|pod| self.aliases.needs_node(pod))
                .for_each(|pod| self.backlog.add(pod));
        }
        if self.has_work() {
            queue.add(&Key::default());
        }
    }

    /// The empty key stands for giving the next Pod its turn.
    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        self.cache.tidy(context.cluster);
        if key.as_str().is_empty() {
            return self.dispatch(context, plan);
        }
        if self.inventory.release(key) {
            self.cache.news |= News::DEVICES;
        }
        if let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| self.aliases.needs_node(pod)) {
            let (spot, promised) = (self.backlog.leave(key), self.cache.home_of(key));
            self.withdraw(key, context.cluster);
            if claims_of(pod, context.cluster).is_some() {
                self.attempt(pod, spot, promised, context, plan);
            }
        }
        if self.has_work() {
            plan.hand_on(Key::default());
        }
    }
}

impl Scheduler {
    /// A Pod that the original's scheduler found no node for waits for a change that could help. In a copy that lacks
    /// some Pods, free room is an illusion, so only a change to the nodes counts.
    fn keep_waiting(&mut self, pod: &Item, cluster: &Cluster) {
        if conditions::find(&pod["status"], "PodScheduled").is_set() {
            let has_every_pod = cluster.original.as_ref().is_some_and(|original| original.covers(&PODS, ""));
            let any = News::ROOM | News::COMPANY | News::STORAGE | News::DEVICES;
            self.backlog.join(pod, pod.uid.clone(), if has_every_pod { any } else { News::NODES }, None);
        }
    }

    /// Also forgets the news that nobody waits for.
    fn has_work(&mut self) -> bool {
        if !self.backlog.awaits(self.cache.news) {
            self.cache.news = News::default();
        }
        self.backlog.has_due() || !self.cache.news.is_empty()
    }

    fn dispatch(&mut self, context: &Context, plan: &mut Plan) {
        if !self.cache.news.is_empty() {
            match self.backlog.rest_end(context.now) {
                Some(end) => plan.wake_at(end),
                None => self.backlog.announce(std::mem::take(&mut self.cache.news)),
            }
        }
        if let Some(pod) = self.backlog.take_next() {
            plan.hand_on(pod);
            plan.hand_on(Key::default());
        }
    }

    fn observe_pod(&mut self, change: &Change, cluster: &Cluster) {
        let (key, pod_info) = (&change.item.key, || Arc::new(PodInfo::of(change.item)));
        let is_altered = change.touches(&["spec", "metadata.labels", "metadata.deletionTimestamp"]);
        if let Some(pod) = change.new.filter(|pod| self.aliases.needs_node(pod)) {
            if let Some(id) = self.cache.home_of(key).filter(|_| is_altered) {
                self.cache.house(&self.cache.nodes[id].name.clone(), pod_info(), cluster);
            }
            if is_altered
                || change.touches(&["status.resourceClaimStatuses"])
                || !change.old.is_some_and(|pod| self.aliases.needs_node(pod))
            {
                self.backlog.add(pod);
            }
            if change.touches(&["status.nominatedNodeName"]) && self.cache.home_of(key).is_none() {
                match pod["status"]["nominatedNodeName"].as_str() {
                    Some(node) => self.cache.nominate(node, pod_info()),
                    None => self.cache.end_nomination(key),
                }
            }
            return;
        }
        if change.old.is_some_and(|pod| self.aliases.needs_node(pod)) {
            self.cache.end_nomination(key);
            self.backlog.leave(key).inspect(|spot| self.backlog.wake_after(spot));
        }
        match change.new.filter(|pod| Pod(pod).is_bound() && !Pod(pod).is_finished()) {
            Some(pod) if is_altered || may_be_resized(pod) => {
                self.cache.house(Pod(pod).node(), pod_info(), cluster);
                self.cache.tidy(cluster);
            }
            Some(_) => {}
            None => self.withdraw(key, cluster),
        }
    }

    fn withdraw(&mut self, pod: &Key, cluster: &Cluster) {
        if self.cache.remove(pod, cluster).is_some_and(|pod_info| self.stock.release(&pod_info.claims)) {
            self.cache.news |= News::STORAGE;
        }
    }
}

/// In a copy, the other schedulers that have placed its Pods, whose work this one takes over.
#[derive(Default)]
struct Aliases(FxHashSet<Str>);

impl Aliases {
    fn needs_node(&self, pod: &Item) -> bool {
        let (spec, is_waiting) = (&pod["spec"], !Pod(pod).is_bound() && Pod(pod).is_active());
        is_waiting
            && (spec["schedulerName"] == NAME || self.0.contains(spec["schedulerName"].str()))
            && spec["schedulingGates"].is_zero()
    }
}
