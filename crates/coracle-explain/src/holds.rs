//! What keeps a terminating object, one step deep. The preview acts on this, and `why` follows it down.

use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::resources::*;
use coracle_object::time::Timestamp;
use coracle_ownership::protection::{attributes_classes, holds_claim, is_out_of_service};
use coracle_ownership::{NAMESPACE_FINALIZER, blocks};

use crate::cause::{Cause, FinalizerWork};
use crate::fields::finalizer_managers;
use crate::overlay::Overlay;
use crate::{Model, Object};

/// A cause, and the objects that must go or change before it ends.
pub(crate) type Holding<'a> = (Cause, Vec<&'a Object>);

pub(crate) fn holds<'a>(overlay: &'a Overlay, object: &'a Object) -> Vec<Holding<'a>> {
    let mut holds = Vec::new();
    if object.is(&NAMESPACES) {
        for finalizer in object["spec"]["finalizers"].strings() {
            holds.extend(of_namespace(overlay, object, finalizer));
        }
    }
    holds.extend(object.meta().finalizers().map(|finalizer| of_finalizer(overlay, object, finalizer)));
    holds.extend(of_grace(overlay, object).map(|cause| (cause, Vec::new())));
    holds.iter_mut().for_each(|(_, awaited)| awaited.sort_by_key(|object| object.rank()));
    holds
}

/// The built-in controller's work that a finalizer on this object stands for.
pub(crate) fn work_of(overlay: &Overlay, object: &Object, finalizer: &str) -> Option<FinalizerWork> {
    let possible: &[FinalizerWork] = match &object.resource.name {
        name if *name == CRDS => &[FinalizerWork::Definition],
        name if *name == PVCS => &[FinalizerWork::Claim],
        name if *name == PVS => &[FinalizerWork::Volume, FinalizerWork::Provisioner, FinalizerWork::VolumePlugin],
        name if *name == ATTRIBUTES_CLASSES => &[FinalizerWork::AttributesClass],
        name if *name == SERVICE_CIDRS => &[FinalizerWork::ServiceCidr],
        name if *name == SERVICES => &[FinalizerWork::LoadBalancer],
        name if *name == PODS && is_tracked_by_job_controller(overlay, object) => &[FinalizerWork::Job],
        _ => &[],
    };
    let work = *[FinalizerWork::Foreground, FinalizerWork::Orphan]
        .iter()
        .chain(possible)
        .find(|it| it.finalizer() == finalizer)?;
    (!work.is_external() || !is_overdue(overlay.model, object, work)).then_some(work)
}

/// Whether the controller could have done its work already. Nothing shows then that it ever will.
fn is_overdue(model: &Model, object: &Object, work: FinalizerWork) -> bool {
    let real = model.get(object.uid()).filter(|it| it.meta().is_terminating());
    real.is_some_and(|it| awaited(&Overlay::of(model), it, work).is_empty())
}

/// How far the emptying of a namespace has come.
pub(crate) fn emptying(overlay: &Overlay, namespace: &Object) -> FinalizerWork {
    let has_pods = overlay.list(&PODS, namespace.name()).next().is_some();
    if has_pods && overlay.model.catalog.empties_pods_first() {
        FinalizerWork::NamespacePods
    } else {
        FinalizerWork::Namespace
    }
}

/// What the controller waits for before it takes its finalizer off.
pub(crate) fn awaited<'a>(overlay: &'a Overlay, object: &'a Object, work: FinalizerWork) -> Vec<&'a Object> {
    let uid = object.uid();
    match work {
        FinalizerWork::Foreground => {
            overlay.referring_to(uid).filter(|dependent| blocks(dependent.meta(), uid)).collect()
        }
        FinalizerWork::Orphan => overlay.referring_to(uid).collect(),
        FinalizerWork::NamespacePods => overlay.list(&PODS, object.name()).collect(),
        FinalizerWork::Namespace | FinalizerWork::Definition => overlay.contents(object),
        FinalizerWork::Claim => {
            overlay.list(&PODS, object.namespace()).filter(|pod| holds_claim(pod, object.meta())).collect()
        }
        FinalizerWork::Volume | FinalizerWork::Provisioner | FinalizerWork::VolumePlugin => {
            let claim = overlay.get(object.at("spec.claimRef.uid").str());
            claim.filter(|_| object["status"]["phase"] == "Bound").into_iter().collect()
        }
        FinalizerWork::AttributesClass => {
            let users = overlay.list(&PVCS, "").chain(overlay.list(&PVS, ""));
            users.filter(|user| attributes_classes(user).any(|name| name == object.name())).collect()
        }
        FinalizerWork::ServiceCidr => needing_range(overlay, object),
        FinalizerWork::Job | FinalizerWork::LoadBalancer => Vec::new(),
    }
}

/// The Services whose cluster IP no other ServiceCIDR covers. An IPAddress stands in for one that was not seen.
fn needing_range<'a>(overlay: &'a Overlay, range: &Object) -> Vec<&'a Object> {
    let covers =
        |range: &Object, ip| range["spec"]["cidrs"].strings().filter_map(Cidr::parse).any(|it| it.contains(ip));
    let others: Vec<_> = overlay.list(&SERVICE_CIDRS, "").filter(|it| !it.meta().is_terminating()).collect();
    let needs_it = |address: &&Object| {
        address.meta().label("ipaddress.kubernetes.io/managed-by") == Some("ipallocator.k8s.io")
            && parse_ip(address.name()).is_some_and(|ip| covers(range, ip) && !others.iter().any(|it| covers(it, ip)))
    };
    let user = |address: &'a Object| {
        let parent = &address["spec"]["parentRef"];
        match overlay.model.named(&SERVICES, parent["namespace"].str(), parent["name"].str()) {
            Some(service) => overlay.get(service.uid()),
            None => Some(address),
        }
    };
    let mut users: Vec<_> = overlay.list(&IP_ADDRESSES, "").filter(needs_it).filter_map(user).collect();
    // A dual-stack Service has two addresses.
    users.sort_by_key(|it| it.uid());
    users.dedup_by_key(|it| it.uid());
    users
}

fn of_finalizer<'a>(overlay: &'a Overlay, object: &'a Object, finalizer: &str) -> Holding<'a> {
    match work_of(overlay, object, finalizer) {
        Some(work) => of_work(overlay, object, work),
        None => {
            (Cause::Finalizer { name: finalizer.into(), managers: finalizer_managers(object, finalizer) }, Vec::new())
        }
    }
}

fn of_work<'a>(overlay: &'a Overlay, object: &'a Object, work: FinalizerWork) -> Holding<'a> {
    let awaited = awaited(overlay, object, work);
    (if awaited.is_empty() { Cause::Unfinalized(work) } else { Cause::Waiting(work, awaited.len()) }, awaited)
}

fn of_namespace<'a>(overlay: &'a Overlay, namespace: &'a Object, finalizer: &str) -> Vec<Holding<'a>> {
    if finalizer != NAMESPACE_FINALIZER {
        return vec![(Cause::NamespaceFinalizer { name: finalizer.into() }, Vec::new())];
    }
    let failures = &overlay.unavailable_apis;
    let contents = Some(of_work(overlay, namespace, emptying(overlay, namespace)));
    let down = failures.iter().map(|gap| (Cause::unavailable_api(overlay.model, gap), Vec::new()));
    contents.filter(|(_, left)| !left.is_empty() || failures.is_empty()).into_iter().chain(down).collect()
}

fn is_tracked_by_job_controller(overlay: &Overlay, pod: &Object) -> bool {
    pod.meta().controller().is_none_or(|owner| {
        let manager = overlay.get(owner.uid()).and_then(|job| job["spec"]["managedBy"].as_str());
        (owner.api_version(), owner.kind()) == ("batch/v1", "Job")
            && manager.is_none_or(|manager| manager == "kubernetes.io/job-controller")
    })
}

/// A Pod stays until its kubelet says that it has stopped, or until its node is given up.
pub(crate) fn of_grace(overlay: &Overlay, pod: &Object) -> Option<Cause> {
    pod.meta().deletion_grace_seconds().filter(|&seconds| seconds > 0)?;
    let name = pod["spec"]["nodeName"].to_str();
    let is_silent = |node: &&Object| {
        !matches!(node.condition("Ready")["status"].str(), "True" | "False") && !is_out_of_service(node)
    };
    Some(match overlay.named(&NODES, "", &name) {
        Some(node) if is_silent(&node) => Cause::DeadNode { node: name },
        None if overlay.model.covers(&NODES, "") => Cause::MissingNode { node: name },
        _ => Cause::Stopping { node: name, deadline: pod.meta().deletion_timestamp().unwrap_or(Timestamp::MIN) },
    })
}
