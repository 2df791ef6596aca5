//! Pauses for an owner whose Pods the cluster throws out as fast as they are made.
//!
//! Upstream's client rate limit holds such a loop to 20 Pods a second. There is no such limit here.

use coracle_object::resources::PODS;
use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::{Str, conditions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::{Change, Item};
use crate::engine::{Plan, Verb};
use crate::pod::Pod;

/// Failing or tainting a few nodes in a row is no loop.
const FREE_ROUNDS: u32 = 3;
const FIRST_PAUSE: SignedDuration = SignedDuration::from_millis(250);
/// Up to eight seconds, so that the owner recovers soon after the cause has gone.
const MOST_DOUBLINGS: u32 = 5;
const PAUSE_PER_POD: SignedDuration = SignedDuration::from_millis(50);
/// A Pod that lived longer than this was not thrown out at once.
const SHORT_LIFE: SignedDuration = SignedDuration::from_secs(5);
const FORGIVEN_AFTER: SignedDuration = SignedDuration::from_secs(60);

/// By the owner's UID.
#[derive(Default)]
pub struct Replacements(FxHashMap<Str, Losses>);

#[derive(Default)]
struct Losses {
    /// How often in a row the replacement of a lost Pod was lost too.
    rounds: u32,
    /// The UIDs of the Pods that were made since the last round began.
    replacements: FxHashSet<Str>,
    paused_until: Timestamp,
}

/// Evicted for a taint, or rejected by its kubelet.
fn is_thrown_out(pod: &Item) -> bool {
    conditions::find(&pod["status"], "DisruptionTarget")["reason"] == "DeletionByTaintManager"
        || (Pod(pod).phase() == "Failed" && pod["status"]["reason"].is_set())
}

impl Replacements {
    pub fn observe(&mut self, owner: &Item, change: &Change, now: Timestamp) {
        let Some(pod) = change.new.filter(|_| change.is(&PODS)) else { return };
        if self.0.get(&owner.uid).is_some_and(|losses| now.duration_since(losses.paused_until) > FORGIVEN_AFTER) {
            self.forget(owner);
        }
        if let Some(losses) = self.0.get_mut(&owner.uid).filter(|_| change.old.is_none()) {
            losses.replacements.insert(pod.uid.clone());
        }
        let is_lost = match change.old {
            // Admission has changed its labels, so it will be released.
            None => !owner.selects(pod),
            Some(old) => is_thrown_out(pod) && !is_thrown_out(old),
        };
        if is_lost && now.duration_since(pod.meta().created()) <= SHORT_LIFE {
            self.0.entry(owner.uid.clone()).or_default().count(pod, now);
        }
    }

    pub fn forget(&mut self, owner: &Item) {
        self.0.remove(&owner.uid);
    }

    /// Takes the creation of Pods out of a plan until the pause is over.
    pub fn pace(&self, owner: &Item, now: Timestamp, plan: &mut Plan) {
        if self.0.get(&owner.uid).is_some_and(|losses| !plan.has_reached(losses.paused_until, now)) {
            plan.retain_steps(|action| !(action.resource == PODS && matches!(action.verb, Verb::Create(_))));
        }
    }
}

impl Losses {
    fn count(&mut self, pod: &Item, now: Timestamp) {
        let is_new_round = self.replacements.contains(&pod.uid);
        if is_new_round {
            self.replacements.clear();
            self.rounds = self.rounds.saturating_add(1);
        }
        let pause = match self.rounds.checked_sub(FREE_ROUNDS) {
            None => SignedDuration::ZERO,
            Some(doublings) if is_new_round => FIRST_PAUSE * (1 << doublings.min(MOST_DOUBLINGS)),
            Some(_) => PAUSE_PER_POD,
        };
        self.paused_until = self.paused_until.max(now).checked_add(pause).unwrap_or(Timestamp::MAX);
    }
}
