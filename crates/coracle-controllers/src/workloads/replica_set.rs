//! ReplicaSets and ReplicationControllers, which differ only in how they spell their selector.

use std::cmp::Reverse;

use coracle_object::resources::{PODS, REPLICA_SETS, REPLICATION_CONTROLLERS};
use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::well_known::DELETION_COST;
use coracle_object::{GroupResource, Value, conditions, value};
use coracle_release::Gate;
use rustc_hash::FxHashMap;

use super::template::{create_pod, delete_pod, pod_from};
use super::{Owned, Workload, burst, drive, nonzero};
use crate::cluster::{Cluster, Item};
use crate::engine::{Context, Failure, Plan, Spec, Verb};
use crate::pod::Pod;

pub const REPLICA_FAILURE: &str = "ReplicaFailure";

pub static SPEC: Spec = Spec::new("replica-sets", "replicaset-controller", |_| drive(Replicas(&REPLICA_SETS)));
pub static REPLICATION_SPEC: Spec =
    Spec::new("replication-controllers", "replication-controller", |_| drive(Replicas(&REPLICATION_CONTROLLERS)));

struct Replicas(&'static GroupResource);

impl Workload for Replicas {
    fn resource(&self) -> &'static GroupResource {
        self.0
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&PODS]
    }

    fn ignores(&self, pod: &Item) -> bool {
        !Pod(pod).is_active()
    }

    fn plan(&self, owned: &Owned, context: &Context, plan: &mut Plan) {
        let (set, pods) = (owned.owner, owned.of(&PODS));
        let wanted = usize::try_from(set["spec"]["replicas"].int()).unwrap_or(0);
        if wanted > pods.len() {
            let create = create_pod(set, pod_from(&set["spec"]["template"], set));
            plan.add_gradually(std::iter::repeat_n(create, (wanted - pods.len()).min(burst(pods.len()))));
        } else if wanted < pods.len() {
            let mut pods = pods.to_vec();
            if wanted > 0 {
                let crowding = crowding(set, context.cluster);
                pods.sort_by_cached_key(|pod| worth(pod, &crowding, context.now));
            }
            plan.extend(pods[..pods.len() - wanted].iter().map(|pod| delete_pod(set, pod)));
        }
        let status = status(set, pods, context, plan);
        plan.report(set, status);
    }
}

fn status(set: &Item, pods: &[&Item], context: &Context, plan: &mut Plan) -> Value {
    let template_labels = Selector::from_map(set["spec"]["template"].meta().labels());
    let min_ready = set["spec"]["minReadySeconds"].int();
    let available = pods.iter().filter_map(|pod| Pod(pod).available_from(min_ready));
    let reports_terminating =
        set.resource == REPLICA_SETS && context.release.has(Gate::DeploymentReplicaSetTerminatingReplicas);
    let is_terminating = |pod: &&Item| pod.is_terminating() && !Pod(pod).is_finished();
    let terminating =
        reports_terminating.then(|| context.cluster.controlled(set, &PODS).filter(is_terminating).count());
    let mut status = value!({
        "terminatingReplicas": terminating,
        "observedGeneration": nonzero(set.meta().generation()),
        "replicas": pods.len(),
        "fullyLabeledReplicas": nonzero(pods.iter().filter(|pod| template_labels.matches(pod.meta().labels())).count()),
        "readyReplicas": nonzero(pods.iter().filter(|pod| Pod(pod).is_ready()).count()),
        "availableReplicas": nonzero(available.filter(|&from| plan.has_reached(from, context.now)).count()),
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

/// By node, the active Pods of all the sets that share this one's controller.
fn crowding<'a>(set: &'a Item, cluster: &'a Cluster) -> FxHashMap<&'a str, usize> {
    let sets = cluster.controller_of(set).into_iter().flat_map(|owner| cluster.controlled(owner, &set.resource));
    let mut counts = FxHashMap::default();
    for pod in sets.flat_map(|set| cluster.controlled(set, &PODS)).map(|pod| Pod(pod)).filter(|pod| pod.is_active()) {
        *counts.entry(pod.node()).or_default() += 1;
    }
    counts
}

/// The Pods that are least missed sort first. Ages count by their order of magnitude, so that Pods of
/// about the same age are picked at random, and not node by node in the order of their creation.
fn worth<'a>(item: &'a Item, crowding: &FxHashMap<&str, usize>, now: Timestamp) -> impl Ord + use<'a> {
    let pod = Pod(item);
    let magnitude = |since: Timestamp| now.duration_since(since).as_nanos().checked_ilog2();
    let progress = ["Unknown", "Running"].iter().position(|&phase| phase == pod.phase());
    let cost = item.meta().annotation(DELETION_COST).and_then(|cost| cost.parse::<i32>().ok());
    let restarts = |field: &str| {
        item["status"][field].items().iter().map(|status| status["restartCount"].int()).max().unwrap_or(0)
    };
    (
        (pod.is_bound(), progress, pod.is_ready()),
        cost.unwrap_or(0),
        Reverse(crowding.get(pod.node()).copied()),
        pod.ready_since().map(magnitude),
        Reverse((restarts("containerStatuses"), restarts("initContainerStatuses"))),
        magnitude(item.meta().created()),
        &item.uid,
    )
}
