//! Which daemons to start and stop: first so that each node has the right number, and then to update them.

use coracle_object::resources::NODES;
use coracle_object::time::add_seconds;

use super::{Set, Site, daemon};
use crate::cluster::Item;
use crate::engine::Plan;
use crate::events::Event;
use crate::pod::Pod;
use crate::workloads::template::{create_pod, delete_pod};
use crate::workloads::{Round, scaled};

/// A daemon that fails at once is not replaced before it is this old, or the two would race without end.
const FAILED_POD_SECONDS: i64 = 2;

#[derive(Default)]
struct Changes<'a> {
    start: Vec<&'a str>,
    stop: Vec<&'a Item>,
}

impl<'a> Set<'a> {
    pub(super) fn take_step(&self, plan: &mut Plan) {
        let (strategy, desired) = (&self.item["spec"]["updateStrategy"], self.desired() as i64);
        let limit = |field| usize::try_from(scaled(&strategy["rollingUpdate"][field], desired, Round::Up)).unwrap_or(0);
        let rolls = strategy["type"] == "RollingUpdate";
        let surge = if rolls { limit("maxSurge") } else { 0 };

        let mut changes = Changes::default();
        changes.stop.extend(self.strays.iter().filter(|pod| !Pod(pod).is_bound() && !pod.is_terminating()));
        self.sites.iter().for_each(|site| self.staff(site, surge > 0, &mut changes, plan));
        if rolls && changes.start.is_empty() && changes.stop.is_empty() {
            match surge {
                0 => self.update_in_place(limit("maxUnavailable").max(1), &mut changes, plan),
                _ => self.update_beside(surge, &mut changes, plan),
            }
        }
        plan.extend(changes.stop.into_iter().map(|pod| delete_pod(self.item, pod)));
        plan.add_gradually(
            changes.start.into_iter().map(|node| create_pod(self.item, daemon::for_node(&self.prototype, node))),
        );
    }

    fn staff(&self, site: &Site<'a>, surges: bool, changes: &mut Changes<'a>, plan: &mut Plan) {
        let live = site.pods.iter().copied().filter(|pod| !pod.is_terminating());
        if !site.allowed {
            return changes.stop.extend(live);
        }
        let (finished, running): (Vec<_>, Vec<_>) = live.partition(|pod| Pod(pod).is_finished());
        for pod in finished {
            let (phase, reason, verb) = match Pod(pod).phase() {
                "Failed" => ("failed", "FailedDaemonPod", "kill"),
                _ => ("succeeded", "SucceededDaemonPod", "delete"),
            };
            if plan.has_reached(add_seconds(pod.meta().created(), FAILED_POD_SECONDS), self.now) {
                let message =
                    format!("Found {phase} daemon pod {} on node {}, will try to {verb} it", pod.key, site.node);
                let event = if phase == "failed" {
                    Event::warning(self.item, reason, message)
                } else {
                    Event::normal(self.item, reason, message)
                };
                plan.event(event);
                changes.stop.push(pod);
            }
        }
        // With a surge, a replacement does not wait for a Pod to finish terminating.
        let vacant = site.pods.iter().all(|pod| surges && pod.is_terminating());
        changes.start.extend((site.wanted && vacant).then_some(site.node));
        if !surges {
            return changes.stop.extend(running.into_iter().skip(1));
        }
        let (new, old): (Vec<_>, Vec<_>) = running.into_iter().partition(|pod| self.is_updated(pod));
        let relieved =
            new.first().zip(old.first()).is_some_and(|(new, old)| !Pod(old).is_ready() || self.is_available(new, plan));
        changes.stop.extend(new.into_iter().skip(1).chain(old.into_iter().skip(usize::from(!relieved))));
    }

    /// Of the nodes that need attention, those that take part in an update, each with the Pods on it that are not terminating.
    fn updating(&self) -> impl Iterator<Item = (&Site<'a>, Vec<&'a Item>)> {
        let sites = self.sites.iter().filter(|site| site.wanted || !site.pods.is_empty());
        sites.map(|site| (site, site.pods.iter().copied().filter(|pod| !pod.is_terminating()).collect()))
    }

    /// Stops old daemons, as many as may be missing at once. Their nodes are then staffed like any other.
    fn update_in_place(&self, max_unavailable: usize, changes: &mut Changes<'a>, plan: &mut Plan) {
        let (mut unavailable, mut candidates) = (0, Vec::new());
        for (site, pods) in self.updating() {
            let serving = matches!(pods[..], [pod] if self.is_available(pod, plan));
            unavailable += usize::from(!serving);
            if let [old] = pods[..]
                && !self.is_updated(old)
            {
                if serving { candidates.push((site.node, old)) } else { changes.stop.push(old) }
            }
        }
        let next = self.next_to_update(candidates, max_unavailable.saturating_sub(unavailable));
        changes.stop.extend(next.map(|(_, old)| old));
    }

    /// Starts new daemons beside old ones. Staffing stops the old one once the new one is available.
    fn update_beside(&self, max_surge: usize, changes: &mut Changes<'a>, plan: &mut Plan) {
        let (mut surging, mut candidates) = (0, Vec::new());
        for (site, pods) in self.updating() {
            surging += usize::from(pods.len() > 1);
            if let [old] = pods[..]
                && site.wanted
                && !self.is_updated(old)
            {
                if self.is_available(old, plan) {
                    candidates.push((site.node, old))
                } else {
                    changes.start.push(site.node)
                }
            }
        }
        let next = self.next_to_update(candidates, max_surge.saturating_sub(surging));
        changes.start.extend(next.map(|(node, _)| node));
    }

    /// The first by name among these nodes and those that an old daemon serves, each with its daemon.
    fn next_to_update(
        &self,
        mut candidates: Vec<(&'a str, &'a Item)>,
        count: usize,
    ) -> impl Iterator<Item = (&'a str, &'a Item)> {
        let served = self.daemons.outdated.iter().take(count).filter_map(|name| self.cluster.named(&NODES, name));
        candidates
            .extend(served.filter_map(|node| Some((node.name(), self.daemons.on(node.name(), self.cluster).pop()?))));
        candidates.sort_by_key(|(node, _)| *node);
        candidates.into_iter().take(count)
    }
}
