//! Deployments. Each plan makes one kind of change to the ReplicaSets, and the next one sees its result.

mod progress;
mod revisions;
mod rollback;
mod scaling;
mod strategy;

use coracle_object::resources::{DEPLOYMENTS, PODS, REPLICA_SETS};
use coracle_object::time::Timestamp;
use coracle_object::well_known::OVERLAP;
use coracle_object::{GroupResource, Value, view};
use coracle_release::Gate;

use super::{Owned, Round, Summaries, Workload, drive, scaled};
use crate::cluster::{Change, Item};
use crate::engine::{Context, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = Spec::new("deployments", "deployment-controller", |_| drive(Deployments));

view! {
    /// The counts of a Deployment or a ReplicaSet.
    struct Counts {
        wanted: i64 = "spec"."replicas",
        existing: i64 = "status"."replicas",
        ready: i64 = "status"."readyReplicas",
        available: i64 = "status"."availableReplicas",
    }
}

struct Deployments;

impl Workload for Deployments {
    type Summary = ();

    fn resource(&self) -> &'static GroupResource {
        &DEPLOYMENTS
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&REPLICA_SETS]
    }

    /// A Deployment that recreates its Pods waits for the old ones to stop, which no ReplicaSet reports.
    fn observe(&mut self, change: &Change, _: &mut Summaries<()>, context: &Context, queue: &mut Queue) {
        if change.is(&PODS) && change.new.is_none_or(|pod| Pod(pod).is_finished()) {
            let owner = context.cluster.controller_of(change.item).and_then(|set| context.cluster.controller_of(set));
            owner
                .filter(|owner| owner.resource == DEPLOYMENTS && recreates(owner))
                .inspect(|owner| queue.add(&owner.key));
        }
    }

    fn plan(&self, owned: &Owned, _: &mut Summaries<()>, context: &Context, plan: &mut Plan) {
        let mut rollout = Rollout::new(owned, context);
        let deployment = rollout.deployment;
        rollout.annotate(OVERLAP, Value::Null);
        if deployment.is_terminating() {
            rollout.count_replicas();
        } else {
            rollout.advance(context, plan);
        }
        plan.report_object(deployment, rollout.report);
    }
}

fn recreates(deployment: &Item) -> bool {
    deployment["spec"]["strategy"]["type"] == "Recreate"
}

/// A Deployment, its ReplicaSets, and what is to be reported about them.
struct Rollout<'a> {
    deployment: &'a Item,
    /// The ReplicaSet with the Deployment's template.
    new: Option<&'a Item>,
    /// The others, oldest first.
    old: Vec<&'a Item>,
    /// The Deployment, as it is to be written through its status subresource.
    report: Value,
    now: Timestamp,
    counts_terminating: bool,
}

impl<'a> Rollout<'a> {
    fn new(owned: &Owned<'a>, context: &Context) -> Rollout<'a> {
        let (deployment, mut old) = (owned.owner, owned.of(&REPLICA_SETS).to_vec());
        old.sort_by_cached_key(|&set| revisions::age_order(set));
        // The choice among twins must not depend on their revisions, since being chosen changes the revision.
        let twins = old.iter().copied().filter(|set| revisions::has_template_of(set, deployment));
        let new = twins.min_by_key(|&set| (set.meta().created(), set.name()));
        old.retain(|set| new.is_none_or(|new| new.uid != set.uid));
        let counts_terminating = context.release.has(Gate::DeploymentReplicaSetTerminatingReplicas);
        Rollout { deployment, new, old, report: deployment.value.clone(), now: context.now, counts_terminating }
    }

    fn advance(&mut self, context: &Context, plan: &mut Plan) {
        let paused = self.deployment["spec"]["paused"].bool();
        self.note_pause(paused);
        if self.renumber(plan) {
            return;
        }
        if let Some(revision) = self.rollback_request().filter(|_| !paused) {
            return self.roll_back(revision, context, plan);
        }
        if paused || self.was_resized() {
            self.resize(plan);
            self.count_replicas();
            if paused && self.rollback_request().is_none() && !plan.has_steps() {
                self.trim_history(plan);
            }
            return;
        }
        if recreates(self.deployment) && self.stop_old_pods(context.cluster, plan) {
            return self.report_progress(plan);
        }
        let Some(new) = self.new else { return self.create_replica_set(context, plan) };
        self.roll(new, plan);
        self.report_progress(plan);
        if self.is_complete() && !plan.has_steps() {
            self.trim_history(plan);
        }
    }

    fn sets(&self) -> impl Iterator<Item = &'a Item> + Clone {
        self.old.iter().copied().chain(self.new)
    }

    fn total(&self, count: fn(Counts<'a>) -> i64) -> i64 {
        self.sets().map(|set| count(Counts(set))).sum()
    }

    fn wanted(&self) -> i64 {
        Counts(self.deployment).wanted()
    }

    fn max_surge(&self) -> i64 {
        scaled(self.deployment.at("spec.strategy.rollingUpdate.maxSurge"), self.wanted(), Round::Up)
            .min(i32::MAX.into())
    }

    fn min_available(&self) -> i64 {
        let allowed =
            scaled(self.deployment.at("spec.strategy.rollingUpdate.maxUnavailable"), self.wanted(), Round::Down);
        // Rounding can leave no room at all, and then the rollout could never move.
        let stuck = allowed == 0 && self.max_surge() == 0 && !recreates(self.deployment);
        (self.wanted() - if stuck { 1 } else { allowed }).max(0)
    }

    fn annotate(&mut self, key: &str, value: Value) {
        if self.report["metadata"]["annotations"][key] != value {
            self.report["metadata"]["annotations"].set(key, value);
        }
    }
}

/// The old API versions spell "no limit" as the largest number.
fn limit(field: &Value) -> Option<i64> {
    field.as_int().filter(|&limit| limit != i64::from(i32::MAX))
}
