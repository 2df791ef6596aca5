//! Which objects a scoped quota is about.

use coracle_object::{GroupResource, Value};

use crate::pod::qos_class;

pub fn is_in_scope(quota: &Value, resource: &GroupResource, object: &Value) -> bool {
    let holds = |scope: &str, operator: &str, values: &Value| {
        let names =
            |paths: &[&str]| paths.iter().map(|path| object.at(path).str()).filter(|name| !name.is_empty()).collect();
        let selects = |names: Vec<&str>| {
            let is_listed = |name: &&str| values.strings().any(|value| value == *name);
            match operator {
                "In" => names.iter().any(is_listed),
                "NotIn" => names.is_empty() || !names.iter().all(is_listed),
                "DoesNotExist" => names.is_empty(),
                _ => !names.is_empty(),
            }
        };
        let spec = &object["spec"];
        match (resource.group.is_empty().then_some(resource.resource.as_str()), scope) {
            (Some("pods"), "Terminating") => spec["activeDeadlineSeconds"].is_set(),
            (Some("pods"), "NotTerminating") => spec["activeDeadlineSeconds"].is_null(),
            (Some("pods"), "BestEffort") => qos_class(spec) == "BestEffort",
            (Some("pods"), "NotBestEffort") => qos_class(spec) != "BestEffort",
            (Some("pods"), "PriorityClass") => selects(names(&["spec.priorityClassName"])),
            (Some("pods"), "CrossNamespacePodAffinity") => looks_across_namespaces(&spec["affinity"]),
            (Some("persistentvolumeclaims"), "VolumeAttributesClass") => selects(names(&[
                "spec.volumeAttributesClassName",
                "status.currentVolumeAttributesClassName",
                "status.modifyVolumeStatus.targetVolumeAttributesClassName",
            ])),
            _ => false,
        }
    };
    quota.at("spec.scopes").strings().all(|scope| holds(scope, "Exists", Value::null()))
        && (quota.at("spec.scopeSelector.matchExpressions").items().iter())
            .all(|each| holds(each["scopeName"].str(), each["operator"].str(), &each["values"]))
}

fn looks_across_namespaces(affinity: &Value) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|kind| {
        let required = affinity[kind]["requiredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let preferred = affinity[kind]["preferredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let mut terms = required.chain(preferred.map(|weighted| &weighted["podAffinityTerm"]));
        terms.any(|term| !term["namespaces"].is_zero() || term["namespaceSelector"].is_set())
    })
}
