//! ReplicaSets and ReplicationControllers, which differ only in how they spell their selector.

mod deletion_order;
mod summary;

use coracle_object::resources::{PODS, REPLICA_SETS, REPLICATION_CONTROLLERS};
use coracle_object::{GroupResource, Value, conditions, value};
use coracle_release::Gate;

use self::summary::ReplicaPods;
use super::template::{create_pod, delete_pod, pod_from};
use super::{Owned, Summaries, Workload, burst, drive, nonzero};
use crate::cluster::{Cluster, Item};
use crate::engine::{Context, Failure, Plan, Spec, Verb};
use crate::pod::Pod;

pub const REPLICA_FAILURE: &str = "ReplicaFailure";

pub static SPEC: Spec = Spec::new("replica-sets", "replicaset-controller", |_| drive(Replicas(&REPLICA_SETS)));
pub static REPLICATION_SPEC: Spec =
    Spec::new("replication-controllers", "replication-controller", |_| drive(Replicas(&REPLICATION_CONTROLLERS)));

struct Replicas(&'static GroupResource);

impl Workload for Replicas {
    type Summary = ReplicaPods;

    fn resource(&self) -> &'static GroupResource {
        self.0
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&PODS]
    }

    fn ignores(&self, pod: &Item) -> bool {
        !Pod(pod).is_active()
    }

    fn plan(&self, owned: &Owned, summaries: &mut Summaries<ReplicaPods>, context: &Context, plan: &mut Plan) {
        let (set, active) = (owned.owner, summaries.of(owned.owner).active);
        let wanted = usize::try_from(set["spec"]["replicas"].int()).unwrap_or(0);
        if wanted > active {
            let create = create_pod(set, pod_from(&set["spec"]["template"], set));
            plan.add_gradually(std::iter::repeat_n(create, (wanted - active).min(burst(active))));
        } else if wanted < active {
            let surplus = match wanted {
                0 => members(set, context.cluster).collect(),
                _ => deletion_order::least_missed(set, active - wanted, summaries, context),
            };
            plan.extend(surplus.into_iter().map(|pod| delete_pod(set, pod)));
        }
        let status = status(set, summaries.of(set), context, plan);
        plan.report(set, status);
    }
}

fn members<'a>(set: &'a Item, cluster: &'a Cluster) -> impl Iterator<Item = &'a Item> {
    cluster.controlled(set, &PODS).filter(|pod| Pod(pod).is_active() && (set.selector().is_none() || set.selects(pod)))
}

fn status(set: &Item, pods: &mut ReplicaPods, context: &Context, plan: &mut Plan) -> Value {
    let available = pods.count_available(set, context, plan);
    let reports_terminating =
        set.resource == REPLICA_SETS && context.release.has(Gate::DeploymentReplicaSetTerminatingReplicas);
    let mut status = value!({
        "terminatingReplicas": reports_terminating.then_some(pods.terminating),
        "observedGeneration": nonzero(set.meta().generation()),
        "replicas": pods.active,
        "fullyLabeledReplicas": nonzero(pods.fully_labeled),
        "readyReplicas": nonzero(pods.ready),
        "availableReplicas": nonzero(available),
        "conditions": &set["status"]["conditions"],
    });
    match context.failure.filter(|_| plan.has_steps()).and_then(failure_condition) {
        None => conditions::remove(&mut status, REPLICA_FAILURE),
        // Refusals can name the Pod, so a new message on each try would never let the back-off start.
        Some(_) if conditions::is_true(&status, REPLICA_FAILURE) => {}
        Some(condition) => conditions::set(&mut status, condition, context.now),
    }
    status
}

fn failure_condition(failure: &Failure) -> Option<Value> {
    let reason = match failure.action.verb {
        Verb::Create(_) => "FailedCreate",
        Verb::Delete { .. } => "FailedDelete",
        _ => return None,
    };
    Some(conditions::new(REPLICA_FAILURE, true, reason, &failure.refusal.message))
}
