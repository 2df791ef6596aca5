//! Putting a Pod on a node.

use coracle_object::resources::PODS;
use coracle_object::text::{aggregate, quote};
use coracle_object::{FieldError, GroupResource, Status, Value, conditions, names, value};
use coracle_release::Gate;

use super::{amend, approve};
use crate::write::check_uid;
use crate::{Api, Reply, Request};

pub(super) async fn bind(api: &Api, request: &Request, binding: Value) -> Result<Reply, Status> {
    let (meta, target) = (binding.meta(), &binding["target"]);
    if !request.name.is_empty() && meta.name() != request.name {
        return Err(Status::bad_request("name in URL does not match name in Binding object"));
    }
    let errors = [
        (!matches!(target["kind"].str(), "" | "Node"))
            .then(|| FieldError::not_supported("target.kind", &target["kind"], &["Node", "<empty>"])),
        target["name"].is_zero().then(|| FieldError::required("target.name", "")),
        (names::dns_subdomain(target["name"].str()).first())
            .filter(|_| !target["name"].is_zero() && api.release().has(Gate::BindingValidatesNodeName))
            .map(|problem| FieldError::invalid("target.name", &target["name"], problem)),
    ];
    if errors.iter().any(Option::is_some) {
        return Err(Status::unexplained(aggregate(errors.iter().flatten())));
    }
    approve(api, request, &binding).await?;
    if meta.name().is_empty() {
        return Err(Status::bad_request("Name parameter required."));
    }

    let mut of_pod = api.own_request(&PODS, &request.namespace, meta.name())?;
    of_pod.options = request.options.clone();
    let assigned = amend(&api.storage, &of_pod, |pod| {
        check_uid(&of_pod, meta.uid(), pod.meta().uid())?;
        if let Some(why) = obstacle(pod, &binding) {
            return Err(Status::conflict(&GroupResource::of("", "pods/binding"), meta.name(), why));
        }
        pod.set_at("spec.nodeName", &target["name"]);
        for (key, annotation) in meta.annotations().iter() {
            pod.at_mut("metadata.annotations").set(key, annotation);
        }
        for (key, label) in meta.labels().iter().filter(|_| api.release().has(Gate::PodTopologyLabelsAdmission)) {
            pod.at_mut("metadata.labels").set(key, label);
        }
        if api.release().has(Gate::ClearingNominatedNodeNameAfterBinding) {
            pod["status"].remove("nominatedNodeName");
        }
        conditions::set(&mut pod["status"], value!({ "type": "PodScheduled", "status": "True" }), api.now());
        Ok(())
    });
    assigned.await.map(|revision| Reply::done(request, revision))
}

fn obstacle(pod: &Value, binding: &Value) -> Option<String> {
    let (name, node) = (pod.meta().name(), pod.at("spec.nodeName").str());
    let (wanted, found) = (binding.meta().resource_version(), pod.meta().resource_version());
    (!wanted.is_empty() && wanted != found)
        .then(|| format!("Precondition failed: ResourceVersion in precondition: {wanted}, ResourceVersion in object meta: {found}"))
        .or_else(|| {
            pod.meta().is_terminating().then(|| format!("pod {name} is being deleted, cannot be assigned to a host"))
        })
        .or_else(|| (!node.is_empty()).then(|| format!("pod {name} is already assigned to node {}", quote(node))))
        .or_else(|| {
            (!pod.at("spec.schedulingGates").is_zero())
                .then(|| format!("pod {name} has non-empty .spec.schedulingGates"))
        })
}
