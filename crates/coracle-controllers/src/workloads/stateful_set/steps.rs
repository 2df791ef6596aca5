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
        for (&ordinal, pod) in &self.open {
            self.keep_claims(ordinal, Some(pod), plan);
            plan.extend(self.mend_identity(ordinal, pod));
        }
        plan.then();
        // No Pod of the new revision starts until all the others are gone.
        let mut candidates = self.candidates(0..i64::MAX).filter_map(|ordinal| self.pod(ordinal));
        if self.recreates() && candidates.any(|pod| self.is_outdated(pod)) {
            return self.delete_outdated(self.candidates(0..i64::MAX), usize::MAX, plan);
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

    /// The ordinals whose Pod may be outdated, highest first.
    fn candidates(&self, range: Range<i64>) -> impl Iterator<Item = i64> {
        self.ordinals.downwards(range, Some(self.history.latest.as_str()))
    }

    /// Returns whether the next stage may go ahead.
    fn bring_up(&self, ordered: bool, plan: &mut Plan) -> bool {
        let (mut missing, mut proceed) = (Vec::new(), true);
        let most = burst(self.open.len() + self.ordinals.count_settled());
        for ordinal in self.ordinals.settled.absent_upwards(self.wanted.clone()) {
            match self.open.get(&ordinal) {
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
            if (ordered && !proceed) || missing.len() >= most {
                break;
            }
        }
        plan.add_gradually(missing.into_iter().map(|ordinal| self.create_member(ordinal)));
        proceed
    }

    /// Highest ordinal first. Returns whether the next stage may go ahead.
    fn scale_down(&self, ordered: bool, plan: &mut Plan) -> bool {
        let outside = [self.wanted.end..i64::MAX, 0..self.wanted.start];
        let surplus = outside.into_iter().flat_map(|range| self.ordinals.downwards(range, None));
        let mut surplus = surplus.filter_map(|ordinal| self.pod(ordinal)).peekable();
        let Some(&last) = surplus.peek() else { return true };
        if !ordered {
            let surplus: Vec<_> = surplus.collect();
            plan.extend(surplus.iter().rev().filter(|pod| !pod.is_terminating()).map(|pod| self.delete_member(pod)));
            return surplus.iter().all(|pod| pod.is_terminating());
        }
        // An unhealthy Pod is removed only if no other is unhealthy too.
        let others = self.open.iter().filter(|(ordinal, pod)| !self.wanted.contains(ordinal) && pod.uid != last.uid);
        let mut others = others.map(|(_, pod)| pod);
        if !last.is_terminating() && (self.is_healthy(last, plan) || others.all(|pod| self.is_healthy(pod, plan))) {
            plan.add(self.delete_member(last));
        }
        false
    }

    /// From the highest ordinal down, each once those above it are healthy.
    fn replace_one(&self, updated: Range<i64>, plan: &mut Plan) -> Vec<i64> {
        let mut is_done = |pod: &Item| !self.is_outdated(pod) && self.is_healthy(pod, plan);
        let mut is_next = |ordinal: &i64| !self.pod(*ordinal).is_some_and(&mut is_done);
        let unsettled = self.ordinals.settled.absent_downwards(updated.clone()).find(&mut is_next);
        let next = unsettled.max(self.candidates(updated).find(is_next));
        self.delete_outdated(next.into_iter(), 1, plan)
    }

    /// From the highest ordinal down, as long as no more than `limit` of the set's Pods are unavailable.
    fn replace_several(&self, updated: Range<i64>, limit: &Value, plan: &mut Plan) -> Vec<i64> {
        // No settled Pod is surplus, or this stage would not have been reached.
        let mut open: Vec<_> = self.open.iter().filter(|(ordinal, _)| self.wanted.contains(ordinal)).collect();
        let present = open.len() + self.ordinals.count_settled();
        open.retain(|(_, pod)| !self.is_healthy(pod, plan));
        let down: BTreeSet<i64> = open.into_iter().map(|(ordinal, _)| *ordinal).collect();
        let replicas = self.wanted.end - self.wanted.start;
        let room = scaled(limit, replicas, Round::Down).max(1) - (replicas - (present - down.len()) as i64);
        let room = usize::try_from(room).unwrap_or(0);
        if !self.release.has(Gate::UnavailableOutdatedPodsReplaced) {
            return self.delete_outdated(self.candidates(updated), room, plan);
        }
        let down_first = down.iter().rev().copied().filter(|ordinal| updated.contains(ordinal));
        let mut replaced = self.delete_outdated(down_first, usize::MAX, plan);
        let up = self.candidates(updated).filter(|ordinal| !down.contains(ordinal));
        replaced.extend(self.delete_outdated(up, room, plan));
        replaced.sort_unstable();
        replaced
    }

    /// Given the highest ordinal first, the first `most` of those that are outdated, and not yet terminating.
    fn delete_outdated(&self, ordinals: impl Iterator<Item = i64>, most: usize, plan: &mut Plan) -> Vec<i64> {
        let pods = ordinals.filter_map(|ordinal| Some((ordinal, self.pod(ordinal)?)));
        let doomed: Vec<_> =
            pods.filter(|(_, pod)| self.is_outdated(pod) && !pod.is_terminating()).take(most).collect();
        plan.extend(doomed.iter().map(|(_, pod)| self.delete_member(pod)));
        doomed.iter().rev().map(|(ordinal, _)| *ordinal).collect()
    }
}
