//! Moving Pods from the old ReplicaSets to the new one.

use super::revisions::is_observed;
use super::{Counts, Rollout, recreates};
use crate::cluster::{Cluster, Item};
use crate::engine::Plan;
use crate::pod::Pod;
use coracle_object::resources::PODS;

impl Rollout<'_> {
    /// Scales the old ReplicaSets to nothing, and returns whether any of their Pods may still run.
    pub(super) fn stop_old_pods(&self, cluster: &Cluster, plan: &mut Plan) -> bool {
        self.old.iter().for_each(|old| self.scale(old, 0, plan));
        let may_run = |old: &&Item| {
            Counts(old).existing() > 0
                || !is_observed(old)
                || cluster.controlled(old, &PODS).any(|pod| !Pod(pod).is_finished())
        };
        plan.has_steps() || self.old.iter().any(may_run)
    }

    /// How large the new ReplicaSet may be, if it has `size` Pods now.
    pub(super) fn next_size(&self, size: i64) -> i64 {
        if recreates(self.deployment) {
            return self.wanted();
        }
        let room = self.wanted() + self.max_surge() - self.total(Counts::wanted);
        (size + room.max(0)).min(self.wanted())
    }

    pub(super) fn roll(&self, new: &Item, plan: &mut Plan) {
        let size = Counts(new).wanted();
        match self.next_size(size) {
            next if next == size => self.shrink_old(Counts(new), plan),
            next => self.scale(new, next, plan),
        }
    }

    /// Unavailable Pods go first, since they cost nothing. New Pods that are not available yet count as
    /// missing, so that a rollout that is failing stops.
    fn shrink_old(&self, new: Counts, plan: &mut Plan) {
        let mut removable = self.total(Counts::wanted) - self.min_available() - (new.wanted() - new.available());
        // A ReplicaSet that reports more than it is to keep has yet to act, so its Pods cannot be counted on.
        if removable <= 0 || self.old.iter().any(|old| Counts(old).available() > Counts(old).wanted()) {
            return;
        }
        let mut spare = (self.total(Counts::available) - self.min_available()).max(0);
        for old in &self.old {
            let counts = Counts(old);
            let unavailable = (counts.wanted() - counts.available()).min(removable);
            let healthy = (counts.wanted() - unavailable).min(spare);
            removable -= unavailable;
            spare -= healthy;
            if unavailable + healthy > 0 {
                self.scale(old, counts.wanted() - unavailable - healthy, plan);
            }
        }
    }
}
