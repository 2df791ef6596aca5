//! The order of things: first the wanted Pods come up, then the surplus goes, and then old revisions are replaced.

use super::{Set, revision_of};
use crate::cluster::Item;
use crate::engine::Plan;
use crate::pod::Pod;
use crate::workloads::burst;

impl Set<'_> {
    /// Returns the ordinal of the Pod that it deletes for being outdated, if it does.
    pub(super) fn take_step(&self, plan: &mut Plan) -> Option<i64> {
        // A claim must know its fate before its Pod goes.
        for (&ordinal, pod) in &self.pods {
            self.keep_claims(ordinal, Some(pod), plan);
            plan.extend(self.mend_identity(ordinal, pod));
        }
        plan.then();
        let ordered = self.item["spec"]["podManagementPolicy"] != "Parallel";
        let may_update = self.bring_up(ordered, plan)
            && self.scale_down(ordered, plan)
            && self.item["spec"]["updateStrategy"]["type"] != "OnDelete";
        if may_update { self.replace_outdated(plan) } else { None }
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

    /// One at a time, from the highest ordinal down to the partition.
    fn replace_outdated(&self, plan: &mut Plan) -> Option<i64> {
        let partition = self.item["spec"]["updateStrategy"]["rollingUpdate"]["partition"].int();
        for ordinal in (self.wanted.start + partition..self.wanted.end).rev() {
            match self.pods.get(&ordinal) {
                Some(pod) if revision_of(pod) != self.history.latest && !pod.is_terminating() => {
                    plan.add(self.delete_member(pod));
                    return Some(ordinal);
                }
                Some(pod) if self.is_healthy(pod, plan) => {}
                _ => break,
            }
        }
        None
    }
}
