//! Assigns Pods to nodes.

mod choice;
mod filters;
mod ledger;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use coracle_object::time::SignedDuration;
use coracle_object::{Key, Str};
use filters::Applicant;
use ledger::{Demand, Ledger};
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Item};
use crate::conditions;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Note;
use crate::placement::Affinity;
use crate::pod::Pod;
use crate::volumes::placement::Storage;
use coracle_object::resources::{CLAIMS, NODES, PODS, STORAGE_CLASSES, VOLUMES};

const NAME: &str = "default-scheduler";
/// Each waiting Pod delays the retry of all of them by this, so that retries take a bounded share of the time.
const RETRY_DELAY_PER_POD: SignedDuration = SignedDuration::from_millis(1);

pub static SPEC: Spec = Spec {
    component: NAME,
    field_manager: "kube-scheduler",
    ..Spec::new("scheduler", "system:kube-scheduler", |_| Box::<Scheduler>::default())
};

#[derive(Default)]
struct Scheduler {
    ledger: Ledger,
    /// Pods that are booked onto a node while the view has yet to show their binding.
    promised: FxHashMap<Key, (Str, Demand)>,
    /// Pods that fit nowhere, the most important first.
    waiting: BTreeSet<(Reverse<i64>, Key)>,
}

impl Controller for Scheduler {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        let may_help = if change.is(&PODS) {
            self.observe_pod(change, queue)
        } else if change.is(&NODES) && change.touches(&["metadata.labels", "spec", "status.allocatable"]) {
            self.ledger.set_node(item.name(), change.new);
            true
        } else if change.is(&CLAIMS) {
            context.cluster.pods_claiming(&item.key).filter(|pod| needs_node(pod)).for_each(|pod| queue.add(&pod.key));
            false
        } else {
            change.is(&STORAGE_CLASSES) || change.is(&VOLUMES)
        };
        if may_help {
            let delay = RETRY_DELAY_PER_POD.saturating_mul(self.waiting.len().try_into().unwrap_or(i32::MAX));
            for (rank, (_, key)) in (0..).zip(std::mem::take(&mut self.waiting)) {
                let time = context.now.checked_add(delay + SignedDuration::from_nanos(rank));
                queue.add_at(&key, time.unwrap_or(context.now));
            }
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        self.withdraw_promise(key);
        let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| needs_node(pod)) else { return };
        let storage = Storage::of(pod, context.cluster);
        let applicant = Applicant { pod, storage, demand: Demand::of(pod), affinity: Affinity::of(&pod["spec"]) };
        match choice::choose(&applicant, &self.ledger, context.cluster) {
            Ok(node) => {
                if applicant.storage.is_pending() {
                    // The Pod is planned again as its claims are bound.
                    plan.extend(applicant.storage.provide(node).into_iter().flatten());
                } else {
                    let note =
                        Note::normal(pod, "Scheduled", format!("Successfully assigned {key} to {}", node.name()));
                    plan.add(Action::bind(pod, node.name()).noting_success(note.during("Binding")));
                }
                let node = Str::from(node.name());
                self.ledger.book(&node, &applicant.demand, 1);
                self.promised.insert(key.clone(), (node, applicant.demand));
            }
            Err(why) => {
                let mut status = pod["status"].clone();
                let condition = conditions::new("PodScheduled", false, "Unschedulable", &why);
                conditions::set_on_pod(&mut status, condition, pod.meta().generation(), context.now);
                plan.report(pod, status);
                plan.note(Note::warning(pod, "FailedScheduling", why).during("Scheduling"));
                self.waiting.insert(rank(pod));
            }
        }
    }
}

impl Scheduler {
    /// Returns whether room may have been freed.
    fn observe_pod(&mut self, change: &Change, queue: &mut Queue) -> bool {
        let item = change.item;
        let [old, new] =
            [change.old, change.new].map(|pod| pod.filter(|pod| Pod(pod).is_bound() && !Pod(pod).is_finished()));
        let mut freed = false;
        if old.is_some() != new.is_some() || change.touches(&["spec", "metadata.ownerReferences"]) {
            for (pod, sign) in [(old, -1), (new, 1)] {
                pod.inspect(|pod| self.ledger.book(Pod(pod).node(), &Demand::of(pod), sign));
            }
            freed = old.is_some();
        }
        if change.new.is_some_and(needs_node) {
            if change.touches(&["spec", "metadata.labels"]) {
                queue.add(&item.key);
            }
        } else if change.old.is_some_and(needs_node) {
            self.waiting.remove(&rank(item));
            freed |= self.withdraw_promise(&item.key) && new.is_none();
        }
        freed
    }

    fn withdraw_promise(&mut self, key: &Key) -> bool {
        self.promised.remove(key).map(|(node, demand)| self.ledger.book(&node, &demand, -1)).is_some()
    }
}

fn needs_node(pod: &Item) -> bool {
    let spec = &pod["spec"];
    !Pod(pod).is_bound() && Pod(pod).is_active() && spec["schedulerName"] == NAME && spec["schedulingGates"].is_zero()
}

fn rank(pod: &Item) -> (Reverse<i64>, Key) {
    (Reverse(pod["spec"]["priority"].int()), pod.key.clone())
}
