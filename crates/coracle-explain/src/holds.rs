//! What keeps a terminating object, one step deep. The preview acts on this, and `why` follows it down.

use coracle_object::resources::{ATTRIBUTES_CLASSES, CLAIMS, DEFINITIONS, NAMESPACES, NODES, PODS, VOLUMES};
use coracle_object::time::Timestamp;
use coracle_ownership::protection::{self, attributes_classes, holds_claim, is_out_of_service};
use coracle_ownership::{CLEANUP_FINALIZER, FOREGROUND_FINALIZER, NAMESPACE_FINALIZER, ORPHAN_FINALIZER, blocks};

use crate::Object;
use crate::cause::{Cause, Duty};
use crate::fields::finalizer_managers;
use crate::outlook::Outlook;

/// A cause, and the objects that must go or change before it ends.
pub(crate) type Holding<'a> = (Cause, Vec<&'a Object>);

pub(crate) fn holds<'a>(outlook: &'a Outlook, object: &'a Object) -> Vec<Holding<'a>> {
    let mut holds = Vec::new();
    if object.is(&NAMESPACES) {
        for finalizer in object["spec"]["finalizers"].strings() {
            holds.extend(of_namespace(outlook, object, finalizer));
        }
    }
    holds.extend(object.meta().finalizers().map(|finalizer| of_finalizer(outlook, object, finalizer)));
    holds.extend(of_grace(outlook, object).map(|cause| (cause, Vec::new())));
    holds.iter_mut().for_each(|(_, awaited)| awaited.sort_by_key(|object| object.rank()));
    holds
}

/// The built-in controller's work that a finalizer on this object stands for.
pub(crate) fn duty(outlook: &Outlook, object: &Object, finalizer: &str) -> Option<Duty> {
    Some(match finalizer {
        FOREGROUND_FINALIZER => Duty::Foreground,
        ORPHAN_FINALIZER => Duty::Orphan,
        CLEANUP_FINALIZER if object.is(&DEFINITIONS) => Duty::Definition,
        protection::CLAIM_FINALIZER if object.is(&CLAIMS) => Duty::Claim,
        protection::VOLUME_FINALIZER if object.is(&VOLUMES) => Duty::Volume,
        protection::ATTRIBUTES_FINALIZER if object.is(&ATTRIBUTES_CLASSES) => Duty::AttributesClass,
        protection::JOB_FINALIZER if object.is(&PODS) && is_tracked_by_job_controller(outlook, object) => Duty::Job,
        _ => return None,
    })
}

/// How far the emptying of a namespace has come.
pub(crate) fn emptying(outlook: &Outlook, namespace: &Object) -> Duty {
    let has_pods = outlook.list(&PODS, namespace.name()).next().is_some();
    if has_pods && outlook.model.catalog.empties_pods_first() { Duty::NamespacePods } else { Duty::Namespace }
}

/// What the controller waits for before it takes its finalizer off.
pub(crate) fn awaited<'a>(outlook: &'a Outlook, object: &'a Object, duty: Duty) -> Vec<&'a Object> {
    let uid = object.uid();
    match duty {
        Duty::Foreground => outlook.referring_to(uid).filter(|dependent| blocks(dependent.meta(), uid)).collect(),
        Duty::Orphan => outlook.referring_to(uid).collect(),
        Duty::NamespacePods => outlook.list(&PODS, object.name()).collect(),
        Duty::Namespace | Duty::Definition => outlook.contents(object),
        Duty::Claim => outlook.list(&PODS, object.namespace()).filter(|pod| holds_claim(pod, object.meta())).collect(),
        Duty::Volume => {
            let claim = outlook.get(object.at("spec.claimRef.uid").str());
            claim.filter(|_| object["status"]["phase"] == "Bound").into_iter().collect()
        }
        Duty::AttributesClass => {
            let users = outlook.list(&CLAIMS, "").chain(outlook.list(&VOLUMES, ""));
            users.filter(|user| attributes_classes(user).any(|name| name == object.name())).collect()
        }
        Duty::Job => Vec::new(),
    }
}

fn of_finalizer<'a>(outlook: &'a Outlook, object: &'a Object, finalizer: &str) -> Holding<'a> {
    match duty(outlook, object, finalizer) {
        Some(duty) => of_duty(outlook, object, duty),
        None => {
            (Cause::Finalizer { name: finalizer.into(), managers: finalizer_managers(object, finalizer) }, Vec::new())
        }
    }
}

fn of_duty<'a>(outlook: &'a Outlook, object: &'a Object, duty: Duty) -> Holding<'a> {
    let awaited = awaited(outlook, object, duty);
    (if awaited.is_empty() { Cause::Unfinalized(duty) } else { Cause::Waiting(duty, awaited.len()) }, awaited)
}

fn of_namespace<'a>(outlook: &'a Outlook, namespace: &'a Object, finalizer: &str) -> Vec<Holding<'a>> {
    if finalizer != NAMESPACE_FINALIZER {
        return vec![(Cause::NamespaceFinalizer { name: finalizer.into() }, Vec::new())];
    }
    let failures = outlook.model.catalog.failures_holding_namespaces();
    let contents = Some(of_duty(outlook, namespace, emptying(outlook, namespace)));
    let down = failures.iter().map(|gap| (Cause::unavailable_api(outlook.model, gap), Vec::new()));
    contents.filter(|(_, left)| !left.is_empty() || failures.is_empty()).into_iter().chain(down).collect()
}

fn is_tracked_by_job_controller(outlook: &Outlook, pod: &Object) -> bool {
    pod.meta().controller().is_none_or(|owner| {
        let manager = outlook.get(owner.uid()).and_then(|job| job["spec"]["managedBy"].as_str());
        (owner.api_version(), owner.kind()) == ("batch/v1", "Job")
            && manager.is_none_or(|manager| manager == "kubernetes.io/job-controller")
    })
}

/// A Pod stays until its kubelet says that it has stopped, or until its node is given up.
pub(crate) fn of_grace(outlook: &Outlook, pod: &Object) -> Option<Cause> {
    pod.meta().deletion_grace_seconds().filter(|&seconds| seconds > 0)?;
    let name = pod["spec"]["nodeName"].to_str();
    let is_silent = |node: &&Object| {
        !matches!(node.condition("Ready")["status"].str(), "True" | "False") && !is_out_of_service(node)
    };
    Some(match outlook.named(&NODES, "", &name) {
        Some(node) if is_silent(&node) => Cause::DeadNode { node: name },
        None if outlook.model.covers(&NODES, "") => Cause::MissingNode { node: name },
        _ => Cause::Stopping { node: name, deadline: pod.meta().deletion_timestamp().unwrap_or(Timestamp::MIN) },
    })
}
