//! Workloads: a rollout waits for its ReplicaSets, and those for their Pods, unless they cannot even be made.

use coracle_object::pods::has_finished;
use coracle_object::resources::*;
use coracle_object::text::shell_word;
use coracle_object::{GroupResource, Value};

use super::{STARTING, Step, describing, saying};
use crate::cause::{run, say};
use crate::faults::faults;
use crate::why::webhooks;
use crate::words::count;
use crate::{Model, Object, Readiness, is_spent};

pub(super) fn steps<'a>(model: &'a Model, workload: &'a Object) -> Vec<Step<'a>> {
    if workload.is(&CRON_JOBS) {
        return of_cron_job(model, workload);
    } else if workload.is(&JOBS) {
        return of_job(model, workload);
    } else if is_settled(workload) {
        return Vec::new();
    }
    let found = if workload.is(&DEPLOYMENTS) {
        of_deployment(model, workload)
    } else {
        of_pods(model, workload, wanted(workload))
    };
    if found.is_empty() { unexplained(model, workload) } else { found }
}

/// What stands for the readiness of a CronJob, and of a workload that wants no Pod.
pub(super) fn standing(object: &Object) -> Option<Readiness> {
    if object.at("spec.replicas").as_int() == Some(0) {
        return Some(Readiness { is_ready: None, summary: "it is scaled to zero".into() });
    } else if object.is(&DAEMON_SETS) && wanted(object) == 0 {
        return Some(Readiness { is_ready: None, summary: "no node fits its selector and tolerations".into() });
    }
    let schedule = object["spec"].get("schedule").filter(|_| object.is(&CRON_JOBS))?.str();
    Some(match object.at("spec.suspend").bool() {
        true => Readiness { is_ready: None, summary: "Suspended".into() },
        false => Readiness { is_ready: Some(true), summary: format!("on the schedule {schedule}") },
    })
}

fn wanted(workload: &Object) -> i64 {
    workload.at(if workload.is(&DAEMON_SETS) { "status.desiredNumberScheduled" } else { "spec.replicas" }).int()
}

/// Whether it has all its Pods ready. While a rollout is stuck, old Pods may make up the number.
fn is_settled(workload: &Object) -> bool {
    let (status, wanted) = (&workload["status"], wanted(workload));
    let is_observed = status["observedGeneration"].int() >= workload.at("metadata.generation").int();
    let ready = status[if workload.is(&DAEMON_SETS) { "numberReady" } else { "readyReplicas" }].int();
    let is_rolling = workload.is(&DEPLOYMENTS)
        && !workload.at("spec.paused").bool()
        && (status["updatedReplicas"].int() < wanted || status["replicas"].int() > status["updatedReplicas"].int());
    is_observed && ready >= wanted && !is_rolling
}

/// The oldest first.
fn controlled<'a>(model: &'a Model, owner: &Object, resource: &GroupResource) -> Vec<&'a Object> {
    let is_controlled = |it: &&Object| it.meta().controller().is_some_and(|it| it.uid() == owner.uid());
    let mut all: Vec<_> = model.dependents(owner.uid()).filter(|it| it.is(resource)).filter(is_controlled).collect();
    all.sort_by_key(|it| (it.at("metadata.creationTimestamp").str(), it.name()));
    all
}

fn has_steps(model: &Model, object: &Object) -> bool {
    !super::steps(model, object).is_empty()
}

fn of_deployment<'a>(model: &'a Model, deployment: &'a Object) -> Vec<Step<'a>> {
    let mut sets = controlled(model, deployment, &REPLICA_SETS);
    sets.retain(|set| !is_spent(set) && !is_settled(set));
    let progress = deployment.condition("Progressing");
    if !sets.is_empty() {
        let late = if progress["reason"] == "ProgressDeadlineExceeded" { ", past its progress deadline" } else { "" };
        vec![Step::waiting(format!("waits for {}{late}", count(sets.len(), "ReplicaSet")), sets)]
    } else if deployment.at("spec.paused").bool() {
        let advice = run("Resume it:", format!("kubectl rollout resume {}", deployment.id().arguments()));
        vec![Step::root("Paused", "is paused", advice)]
    } else if progress["reason"] == "ReplicaSetCreateError" {
        vec![failed_create(model, deployment, "a ReplicaSet", progress)]
    } else {
        let leaving =
            controlled(model, deployment, &REPLICA_SETS).into_iter().flat_map(|it| controlled(model, it, &PODS));
        let leaving: Vec<_> = leaving.filter(|pod| pod.meta().is_terminating()).collect();
        Vec::from_iter(waiting_for_pods(leaving))
    }
}

fn waiting_for_pods(pods: Vec<&Object>) -> Option<Step<'_>> {
    (!pods.is_empty()).then(|| Step::waiting(format!("waits for {}", count(pods.len(), "Pod")), pods))
}

fn of_pods<'a>(model: &'a Model, workload: &'a Object, wanted: i64) -> Vec<Step<'a>> {
    let pods = controlled(model, workload, &PODS);
    let (leaving, staying): (Vec<&Object>, Vec<_>) = pods.into_iter().partition(|pod| pod.meta().is_terminating());
    let (ended, live): (Vec<&Object>, Vec<_>) = staying.into_iter().partition(|pod| has_finished(pod));
    let mut awaited: Vec<_> = live.iter().copied().filter(|pod| has_steps(model, pod)).collect();

    // A StatefulSet makes its next Pod only once the last is ready, so an Event about that may be stale.
    let is_short = (live.len() as i64) < wanted && (awaited.is_empty() || !workload.is(&STATEFUL_SETS));
    let complaint = match workload.is(&REPLICA_SETS) || workload.is(&REPLICATION_CONTROLLERS) {
        true => Some(workload.condition("ReplicaFailure")).filter(|it| it["reason"] == "FailedCreate"),
        false => model.facts.event(workload.uid(), &["FailedCreate"]),
    };
    let mut found =
        Vec::from_iter(complaint.filter(|_| is_short).map(|it| failed_create(model, workload, "a Pod", it)));

    // A Pod that a kubelet rejects is replaced at once, by one that will fare no better.
    let is_only_starting = |pod: &&Object| super::steps(model, pod).iter().all(|step| step.reason == STARTING);
    if found.is_empty() && (is_short || !awaited.is_empty()) && awaited.iter().all(is_only_starting) {
        let is_telling = |pod: &&Object| awaited.is_empty() || pod.at("status.containerStatuses").is_zero();
        let failed = ended.into_iter().rfind(|pod| pod.at("status.phase") == "Failed").filter(is_telling);
        awaited.extend(failed.into_iter().chain(leaving));
    }
    found.extend(waiting_for_pods(awaited));
    found
}

/// `complaint` is the controller's condition or Event.
fn failed_create<'a>(model: &Model, workload: &Object, what: &str, complaint: &Value) -> Step<'a> {
    let said = complaint["message"].str();
    // Before this comes the name of the Pod, which differs each time.
    let said =
        said.split_once(" is forbidden: ").map_or(said, |(_, cause)| cause).trim_start_matches("Error creating: ");
    let (message, namespace) = (format!("cannot create {what}: {said}"), shell_word(workload.namespace()));
    let is_named = |name: &str| said.contains(&format!("\"{name}\"")) || said.contains(&format!(" {name} "));
    let missing =
        faults(model, workload).into_iter().find(|it| it.missing.as_ref().is_some_and(|it| is_named(&it.name)));
    if said.contains("failed calling webhook") {
        dead_webhook(model, said, message)
    } else if said.contains("exceeded quota") || said.contains("failed quota") {
        let text = "Make the Pods ask for what the quota demands and allows, or raise it:";
        Step::root("Quota", message, run(text, format!("kubectl describe resourcequotas -n {namespace}")))
    } else if said.contains("violates PodSecurity") {
        let text = "Set what the message lists in the template, or lower the namespace's level:";
        Step::root("PodSecurity", message, run(text, format!("kubectl get namespace {namespace} --show-labels")))
    } else if let Some(fault) = missing.filter(|_| said.contains("not found") || said.contains("was found")) {
        Step::of(fault)
    } else {
        Step::root(
            "FailedCreate",
            message,
            describing("Mend what the message names. The controller tries again:", workload),
        )
    }
}

fn dead_webhook<'a>(model: &Model, said: &str, message: String) -> Step<'a> {
    let named = webhooks::all(model).find(|(_, it)| said.contains(&format!("webhook \"{}\"", it["name"].str())));
    let Some((configuration, webhook)) = named else {
        return Step::root("DeadWebhook", message, say("Bring the webhook's server back. The controller tries again."));
    };
    let (id, name) = (configuration.id(), webhook["name"].str());
    let outage = webhooks::outage(model, webhook);
    let message =
        outage.map_or(message, |it| format!("cannot create Pods, because webhook {name} of {id} is dead: {it}"));
    let text = "Bring the webhook's server back, or remove the webhook if it was uninstalled:";
    Step::root("DeadWebhook", message, run(text, format!("coracle why {}", id.arguments())))
}

/// No Pod and no complaint shows what is wrong.
fn unexplained<'a>(model: &Model, workload: &Object) -> Vec<Step<'a>> {
    let mut found: Vec<_> = faults(model, workload).into_iter().map(Step::of).collect();
    if found.is_empty() {
        let advice =
            describing("This takes seconds. If it lasts, check that kube-controller-manager is running:", workload);
        found.push(Step::root("ControllerPending", "waits for its controller", advice));
    }
    found
}

fn of_job<'a>(model: &'a Model, job: &'a Object) -> Vec<Step<'a>> {
    let failure = ["Failed", "FailureTarget"].map(|it| job.condition(it)).into_iter().find(|it| it["status"] == "True");
    if let Some(failure) = failure {
        let message = format!("has failed ({}){}", failure["reason"].str(), saying(Some(failure)));
        let last = controlled(model, job, &PODS).into_iter().rfind(|pod| pod.at("status.phase") == "Failed");
        if let Some(pod) = last {
            return vec![Step::waiting(message, vec![pod])];
        }
        let own = Step::root("JobFailed", message, describing("Its Pods are gone. Its Events may tell more:", job));
        return faults(model, job).into_iter().map(Step::of).chain([own]).collect();
    }
    if is_spent(job) || job.at("spec.suspend").bool() || job.at("spec.parallelism").as_int() == Some(0) {
        return Vec::new();
    }
    let left = job.at("spec.completions").as_int().map_or(i64::MAX, |all| all - job.at("status.succeeded").int());
    let found = of_pods(model, job, job.at("spec.parallelism").as_int().unwrap_or(1).min(left));
    if found.is_empty() && controlled(model, job, &PODS).is_empty() { unexplained(model, job) } else { found }
}

/// It goes by its latest Job, and before the first by its template.
fn of_cron_job<'a>(model: &'a Model, cron_job: &'a Object) -> Vec<Step<'a>> {
    let jobs = controlled(model, cron_job, &JOBS);
    if let Some(&latest) = jobs.last().filter(|job| has_steps(model, job)) {
        return vec![Step::waiting("has trouble with its latest Job", vec![latest])];
    }
    let complaint = model.facts.event(cron_job.uid(), &["FailedCreate"]).filter(|_| jobs.is_empty());
    let complaint = complaint.map(|it| failed_create(model, cron_job, "a Job", it));
    faults(model, cron_job).into_iter().map(Step::of).chain(complaint).collect()
}
