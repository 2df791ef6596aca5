//! References that lead nowhere.

use coracle_kubelet::Objects;
use coracle_object::resources::*;
use coracle_object::text::shell_word;
use coracle_object::well_known::ROOT_CA;
use coracle_object::{GroupResource, Value, split_api_version};

use super::{Fault, nearest, services};
use crate::cause::run;
use crate::references::{CLUSTER_ROLES, ROLES, class_name, scaled_resource};
use crate::why::webhooks::{registers_a_server, service_outage};
use crate::words::sampled;
use crate::{Model, Object, Part, Problem, Reference, references};

/// Kinds that are taken for one another.
static LOOKALIKES: [[&GroupResource; 2]; 3] =
    [[&SECRETS, &CONFIG_MAPS], [&ROLES, &CLUSTER_ROLES], [&DEPLOYMENTS, &STATEFUL_SETS]];

pub(super) fn faults(model: &Model, object: &Object) -> Vec<Fault> {
    let mut found = Vec::from_iter(unserved_target(model, object));
    for reference in references(&model.catalog, object) {
        let fault = match model.named(&reference.resource, &reference.namespace, &reference.name) {
            _ if is_exempt(model, object, &reference) => None,
            Some(target) => lacking_part(model, target, &reference).or_else(|| dead(model, object, target, &reference)),
            None => absent(model, object, Reference { part: Part::Whole, ..reference }),
        };
        found.extend(fault.filter(|fault| !found.contains(fault)));
    }
    found.retain(|fault| !fault.missing.as_ref().is_some_and(|missing| model.facts.is_made(missing)));
    found
}

fn is_exempt(model: &Model, object: &Object, reference: &Reference) -> bool {
    if registers_a_server(object) {
        object.condition("Available")["status"] == "True"
            || model.facts.is_routed(&reference.namespace, &reference.name)
    } else if reference.resource == STORAGE_CLASSES {
        // Volumes that were made by hand need no object for their class.
        !model.covers(&PVS, "") || model.list(&PVS, "").any(|volume| class_name(volume) == reference.name)
    } else {
        // A controller makes this one.
        reference.resource == SERVICE_ACCOUNTS && reference.name == "default"
    }
}

/// `Kind/name`, with its namespace if that is not the referrer's.
fn title(model: &Model, object: &Object, reference: &Reference) -> String {
    let kind = model.catalog.get(&reference.resource).map_or("", |it| &it.kind);
    match ["", object.namespace()].contains(&reference.namespace.as_str()) {
        true => format!("{kind}/{}", reference.name),
        false => format!("{kind}/{} in namespace {}", reference.name, reference.namespace),
    }
}

fn absent(model: &Model, object: &Object, missing: Reference) -> Option<Fault> {
    let Reference { resource, namespace, name, .. } = &missing;
    if !model.is_absent(resource, namespace, name) {
        return None;
    }
    let message = format!("needs {}, which does not exist", title(model, object, &missing));
    let place = if namespace.is_empty() { String::new() } else { format!(" -n {}", shell_word(namespace)) };
    let advice = run("Create it, or use the name of one that exists:", format!("kubectl get {resource}{place}"));
    let is_plumbing = |name: &str| name.starts_with("sh.helm.release.") || name == ROOT_CA;
    let others = model.list(resource, namespace).map(Object::name).filter(|name| !is_plumbing(name));
    let mut fault = Fault::new(Problem::MissingReference, message, advice).suggesting(nearest(name, others));
    if let Some(other) = lookalike(model, object, &missing) {
        fault.message += &format!(", and there is a {}", other.id());
    }
    Some(Fault { missing: Some(missing), ..fault })
}

fn lookalike<'a>(model: &'a Model, object: &Object, missing: &Reference) -> Option<&'a Object> {
    let kinds = LOOKALIKES.iter().find(|pair| pair.contains(&&missing.resource))?;
    let named = |kind| ["", object.namespace()].into_iter().find_map(|it| model.named(kind, it, &missing.name));
    kinds.iter().copied().find_map(named)
}

/// One object, whatever is asked for.
struct Only<'a>(&'a Value);

impl Objects for Only<'_> {
    fn get(&self, _: &GroupResource, _: &str, _: &str) -> Option<&Value> {
        Some(self.0)
    }
}

fn lacking_part(model: &Model, target: &Object, reference: &Reference) -> Option<Fault> {
    let (noun, wanted, present): (_, _, Vec<String>) = match &reference.part {
        Part::Whole => return None,
        Part::Key(needed) => {
            let keys = model.facts.keys.get(target.uid()).filter(|keys| !needed.exists("", &Only(keys)))?;
            ("key", needed.key.as_ref()?.to_string(), keys["data"].map().iter().map(|(it, _)| it.to_string()).collect())
        }
        Part::Port(_) if target.at("spec.type") == "ExternalName" => return None,
        Part::Port(port) => {
            let field = if port.as_str().is_some() { "name" } else { "port" };
            let ports = target.at("spec.ports").items().iter().filter_map(|it| it.get(field));
            if ports.clone().any(|it| it == port) {
                return None;
            }
            let text = |port: &Value| port.as_str().map_or_else(|| port.int().to_string(), str::to_owned);
            ("port", text(port), ports.map(text).collect())
        }
    };
    let message = format!("needs the {noun} {wanted}, which {} does not have", target.id());
    let advice = run(
        format!("Add the {noun}, or use one that is there:"),
        format!("kubectl describe {}", target.id().arguments()),
    );
    let fault = Fault::new(Problem::MissingReference, message, advice);
    let nearest = nearest(&wanted, present.iter().map(String::as_str));
    Some(Fault { missing: Some(reference.clone()), ..fault.suggesting(nearest) })
}

/// A Service that the API server calls, and at which nothing answers.
fn dead(model: &Model, object: &Object, service: &Object, reference: &Reference) -> Option<Fault> {
    if !registers_a_server(object) {
        return None;
    }
    service_outage(model, service.namespace(), service.name())?;
    let mut message = format!("calls {}, which has no ready endpoint", title(model, object, reference));
    let workloads = services::workloads(model, service);
    if !workloads.is_empty() && workloads.iter().all(|it| it.at("spec.replicas").as_int() == Some(0)) {
        message += &format!(": {} is scaled to zero", sampled(workloads.iter().map(|it| it.id())));
    }
    let advice =
        run("Find out what keeps the Service from being ready:", format!("coracle why {}", service.id().arguments()));
    let missing = Some(Reference { part: Part::Whole, ..reference.clone() });
    Some(Fault { missing, ..Fault::new(Problem::NoEndpoints, message, advice) })
}

fn unserved_target(model: &Model, object: &Object) -> Option<Fault> {
    let target = object["spec"].get("scaleTargetRef").filter(|_| object.is(&HPAS))?;
    let (version, kind) = (target["apiVersion"].str(), target["kind"].str());
    let is_down = model.catalog.failed.iter().any(|gap| split_api_version(&gap.what).0 == split_api_version(version).0);
    if is_down || scaled_resource(&model.catalog, target).is_some() {
        return None;
    }
    let message = format!("needs {kind}/{}, of a kind that is not served in \"{version}\"", target["name"].str());
    let advice = run("Mend the apiVersion and the kind in scaleTargetRef:", "kubectl api-resources".into());
    let kinds = || model.catalog.stored().filter(|it| it.namespaced);
    let like = nearest(kind, kinds().map(|it| it.kind.as_str()));
    let like = kinds().find(|it| Some(it.kind.as_str()) == like);
    let like = like.map(|it| format!("{} in {}", it.kind, it.api_version));
    Some(Fault::new(Problem::MissingReference, message, advice).suggesting(like.as_deref()))
}

/// A namespace can be removed by force with objects still in it.
pub(super) fn gone_namespace(model: &Model, object: &Object) -> Option<Fault> {
    let name = object.namespace();
    if name.is_empty() || !model.covers(&NAMESPACES, "") || model.named(&NAMESPACES, "", name).is_some() {
        return None;
    }
    let advice = run("Create the namespace again:", format!("kubectl create namespace {}", shell_word(name)));
    let fault = Fault::new(Problem::MissingNamespace, format!("is in Namespace/{name}, which does not exist"), advice);
    let missing =
        Reference { resource: NAMESPACES.clone(), namespace: "".into(), name: name.into(), part: Part::Whole };
    Some(Fault {
        missing: Some(missing),
        ..fault.suggesting(nearest(name, model.list(&NAMESPACES, "").map(Object::name)))
    })
}
