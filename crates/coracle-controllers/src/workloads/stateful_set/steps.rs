//! The order of things: first the wanted Pods come up, then the surplus goes, and then old revisions are replaced.

use std::collections::BTreeSet;
use std::ops::Range;

use coracle_object::Value;
use coracle_release::Gate;

use super::Set;
use crate::cluster::Item;
use crate::engine::Plan;
use crate::pod::Pod;
use crate::workloads::{Round, burst, scaled};

impl Set<'_> {
    /// Returns the ordinals of the Pods that it deletes for being outdated, in order.
    pub(super) fn take_step(&self, plan: &mut Plan) -> Vec<i64> {
        // A claim must know its fate before its Pod goes.
        for (&ordinal, pod) in &self.pods {
            self.keep_claims(ordinal, Some(pod), plan);
            plan.extend(self.mend_identity(ordinal, pod));
        }
        plan.then();
        // No Pod of the new revision starts until all the others are gone.
        if self.recreates() && self.pods.values().any(|pod| self.is_outdated(pod)) {
            return self.delete_outdated(self.pods.keys().copied(), usize::MAX, plan);
        }
        let ordered = self.item["spec"]["podManagementPolicy"] != "Parallel";
        if !(self.bring_up(ordered, plan) && self.scale_down(ordered, plan) && self.rolls()) {
            return Vec::new();
        }
        let rolling = &self.item["spec"]["updateStrategy"]["rollingUpdate"];
        let updated = self.wanted.start + rolling["partition"].int()..self.wanted.end;
        match self.release.has(Gate::MaxUnavailableStatefulSet) {
            true => self.replace_several(updated, &rolling["maxUnavailable"], plan),
            false => self.replace_one(updated, plan),
        }
    }

    fn is_healthy(&self, pod: &Item, plan: &mut Plan) -> bool {
        !pod.is_terminating() && self.is_available(pod, plan)
    }

    /// Returns whether the next stage may go ahead.
    fn bring_up(&self, ordered: bool, plan: &mut Plan) -> bool {
        let (mut missing, mut proceed) = (Vec::new(), true);
        for ordinal in self.wanted.clone() {
            match self.pods.get(&ordinal) {
                None if self.keep_claims(ordinal, None, plan) => {
                    missing.push(ordinal);
                    proceed &= !ordered;
                }
                None => proceed = false,
                Some(pod) if Pod(pod).is_finished() => {
                    plan.extend((!pod.is_terminating()).then(|| self.delete_member(pod)));
                    proceed = false;
                }
                Some(pod) if ordered && !self.is_healthy(pod, plan) => proceed = false,
                Some(pod) => {
                    if let Some(update) = self.mend_storage(ordinal, pod) {
                        self.create_missing_claims(ordinal, plan);
                        plan.then();
                        plan.add(update);
                        return false;
                    }
                }
            }
            if (ordered && !proceed) || missing.len() >= burst(self.pods.len()) {
                break;
            }
        }
        plan.add_gradually(missing.into_iter().map(|ordinal| self.create_member(ordinal)));
        proceed
    }

    /// Highest ordinal first. Returns whether the next stage may go ahead.
    fn scale_down(&self, ordered: bool, plan: &mut Plan) -> bool {
        let surplus: Vec<_> =
            self.pods.iter().filter(|(ordinal, _)| !self.wanted.contains(ordinal)).map(|(_, &pod)| pod).collect();
        let Some((&last, others)) = surplus.split_last() else { return true };
        if !ordered {
            plan.extend(surplus.iter().filter(|pod| !pod.is_terminating()).map(|pod| self.delete_member(pod)));
            return surplus.iter().all(|pod| pod.is_terminating());
        }
        // An unhealthy Pod is removed only if no other is unhealthy too.
        if !last.is_terminating()
            && (self.is_healthy(last, plan) || others.iter().all(|pod| self.is_healthy(pod, plan)))
        {
            plan.add(self.delete_member(last));
        }
        false
    }

    /// From the highest ordinal down, each once those above it are healthy.
    fn replace_one(&self, updated: Range<i64>, plan: &mut Plan) -> Vec<i64> {
        let mut is_done = |pod: &Item| !self.is_outdated(pod) && self.is_healthy(pod, plan);
        let next = updated.rev().find(|ordinal| !self.pods.get(ordinal).is_some_and(|pod| is_done(pod)));
        self.delete_outdated(next.into_iter(), 1, plan)
    }

    /// From the highest ordinal down, as long as no more than `limit` of the set's Pods are unavailable.
    fn replace_several(&self, updated: Range<i64>, limit: &Value, plan: &mut Plan) -> Vec<i64> {
        let healthy =
            self.pods.iter().filter(|(ordinal, pod)| self.wanted.contains(ordinal) && self.is_healthy(pod, plan));
        let healthy: BTreeSet<i64> = healthy.map(|(ordinal, _)| *ordinal).collect();
        let replicas = self.wanted.end - self.wanted.start;
        let room = scaled(limit, replicas, Round::Down).max(1) - (replicas - healthy.len() as i64);
        let room = usize::try_from(room).unwrap_or(0);
        let candidates = self.pods.keys().copied().filter(|ordinal| updated.contains(ordinal));
        if !self.release.has(Gate::UnavailableOutdatedPodsReplaced) {
            return self.delete_outdated(candidates, room, plan);
        }
        let (up, down): (Vec<_>, Vec<_>) = candidates.partition(|ordinal| healthy.contains(ordinal));
        let mut replaced = self.delete_outdated(down.into_iter(), usize::MAX, plan);
        replaced.extend(self.delete_outdated(up.into_iter(), room, plan));
        replaced.sort_unstable();
        replaced
    }

    /// The last `most` of those that are outdated, and not yet terminating.
    fn delete_outdated(
        &self,
        ordinals: impl DoubleEndedIterator<Item = i64>,
        most: usize,
        plan: &mut Plan,
    ) -> Vec<i64> {
        let pods = ordinals.rev().filter_map(|ordinal| Some((ordinal, *self.pods.get(&ordinal)?)));
        let doomed: Vec<_> =
            pods.filter(|(_, pod)| self.is_outdated(pod) && !pod.is_terminating()).take(most).collect();
        plan.extend(doomed.iter().map(|(_, pod)| self.delete_member(pod)));
        doomed.iter().rev().map(|(ordinal, _)| *ordinal).collect()
    }
}
