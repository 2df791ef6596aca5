//! Following a change of `replicas`, which in the middle of a rollout is shared among the ReplicaSets.

use coracle_object::Value;

use super::revisions::age_order;
use super::{Counts, Rollout, recreates};
use crate::cluster::Item;
use crate::engine::{Action, Plan};
use crate::events::Event;

/// The Deployment's size when it last scaled a ReplicaSet, without and with its surge.
pub const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
pub const MAXIMUM: &str = "deployment.kubernetes.io/max-replicas";

pub fn event(deployment: &Item, set: &str, from: i64, to: i64) -> Event {
    let direction = if to > from { "up" } else { "down" };
    Event::normal(deployment, "ScalingReplicaSet", format!("Scaled {direction} replica set {set} from {from} to {to}"))
}

fn recorded(set: &Item, annotation: &str) -> Option<i64> {
    set.meta().annotation(annotation)?.parse::<i32>().ok().map(i64::from)
}

impl<'a> Rollout<'a> {
    fn active(&self) -> impl Iterator<Item = &'a Item> {
        self.sets().filter(|set| Counts(set).wanted() > 0)
    }

    fn max_size(&self) -> i64 {
        (self.wanted() + self.max_surge()).min(i32::MAX.into())
    }

    pub(super) fn set_size(&self, set: &mut Value, size: i64) {
        set["spec"].set("replicas", size);
        set["metadata"]["annotations"].set(DESIRED, self.wanted().to_string());
        set["metadata"]["annotations"].set(MAXIMUM, self.max_size().to_string());
    }

    pub(super) fn scale(&self, set: &Item, size: i64, plan: &mut Plan) {
        let (mut scaled, before) = (set.value.clone(), Counts(set).wanted());
        self.set_size(&mut scaled, size);
        if size != before {
            plan.add(Action::update(set, scaled).noting_success(event(self.deployment, set.name(), before, size)));
        } else if size > 0 && scaled != set.value {
            plan.add(Action::update(set, scaled));
        }
    }

    pub(super) fn was_resized(&self) -> bool {
        self.active().any(|set| recorded(set, DESIRED).is_some_and(|desired| desired != self.wanted()))
    }

    pub(super) fn resize(&self, plan: &mut Plan) {
        let (active, wanted): (Vec<_>, _) = (self.active().collect(), self.wanted());
        let is_saturated = |new: &Item| {
            [Some(Counts(new).wanted()), Some(Counts(new).available()), recorded(new, DESIRED)] == [Some(wanted); 3]
        };
        match active[..] {
            [] => self.sets().last().into_iter().for_each(|latest| self.scale(latest, wanted, plan)),
            [only] => self.scale(only, wanted, plan),
            _ if self.new.is_some_and(is_saturated) || recreates(self.deployment) => {
                self.old.iter().for_each(|old| self.scale(old, 0, plan));
                self.new.into_iter().for_each(|new| self.scale(new, Counts(new).wanted().min(wanted), plan));
            }
            _ => self.share_out(active, plan),
        }
    }

    /// Scales each in proportion, the largest first. Among equals, the newer gains and the older loses.
    fn share_out(&self, mut sets: Vec<&Item>, plan: &mut Plan) {
        let allowed = if self.wanted() > 0 { self.max_size() } else { 0 };
        let mut left = allowed - self.total(Counts::wanted);
        sets.sort_by_cached_key(|&set| age_order(set));
        if left > 0 {
            sets.reverse();
        }
        sets.sort_by_key(|set| -Counts(set).wanted());
        let size = |set: &&Item| {
            let size = Counts(set).wanted();
            let allowed_then = recorded(set, MAXIMUM).unwrap_or(Counts(self.deployment).existing());
            let fair = if allowed_then > 0 { (size * allowed + allowed_then / 2) / allowed_then } else { size };
            let change = match left.signum() {
                1 => (fair - size).min(left),
                -1 => (fair - size).max(left),
                _ => 0,
            };
            left -= change;
            size + change
        };
        let mut sizes: Vec<_> = sets.iter().map(size).collect();
        sizes[0] += left;
        sets.into_iter().zip(sizes).for_each(|(set, size)| self.scale(set, size.max(0), plan));
    }
}
