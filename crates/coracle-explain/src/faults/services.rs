//! A Service's selector and named target ports.

use coracle_object::pods::all_containers;
use coracle_object::resources::{CRON_JOBS, PODS};
use coracle_object::text::shell_word;
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{Map, Str, Value};

use super::{Fault, nearest, top_workload};
use crate::cause::{run, say};
use crate::references::{BINDINGS, template_of};
use crate::words::sampled;
use crate::{Model, Object, Problem, dependents, is_spent, references};

const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
/// Controllers add these to what a template has, with values that cannot be foreseen.
const ADDED_LABELS: [&str; 6] = [
    REVISION_LABEL,
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "pod-template-generation",
    "pod-template-hash",
    "rollouts-pod-template-hash",
];

/// The Pods and workloads of a namespace that have a future, each with its labels and spec.
fn candidates<'a>(model: &'a Model, namespace: &'a str) -> impl Iterator<Item = (&'a Object, &'a Value)> {
    let all = dependents::resources().chain([&CRON_JOBS]).flat_map(move |resource| model.list(resource, namespace));
    let all = all.filter(|it| !is_spent(it) && !it.meta().is_terminating());
    all.filter_map(|it| Some((it, if it.is(&PODS) { &it.value } else { template_of(it)? })))
}

fn selector(service: &Object) -> &Map {
    service.at("spec.selector").map()
}

/// The entries of a selector that a Pod, or the Pods of a template, would not have.
fn unmet<'a>(selector: &'a Map, object: &Object, pod: &Value) -> Vec<(&'a Str, &'a str)> {
    let is_added = |key: &str, value: &str| match key {
        _ if object.is(&PODS) => false,
        POD_NAME => value.rsplit_once('-').is_some_and(|(set, _)| set == object.name()),
        "job-name" | "batch.kubernetes.io/job-name" => value == object.name(),
        _ => ADDED_LABELS.contains(&key),
    };
    let entries = selector.iter().map(|(key, value)| (key, value.str()));
    entries.filter(|(key, value)| pod.meta().label(key).map_or(!is_added(key, value), |it| it != *value)).collect()
}

fn selected<'a>(model: &'a Model, service: &'a Object) -> Vec<(&'a Object, &'a Value)> {
    let selector = selector(service);
    let all = candidates(model, service.namespace());
    all.filter(|(object, pod)| !selector.is_empty() && unmet(selector, object, pod).is_empty()).collect()
}

/// The top workloads and bare Pods behind a Service.
pub(crate) fn workloads<'a>(model: &'a Model, service: &'a Object) -> Vec<&'a Object> {
    let mut tops: Vec<_> = selected(model, service).into_iter().map(|(it, _)| top_workload(model, it)).collect();
    tops.sort_by_key(|it| it.rank());
    tops.dedup_by_key(|it| it.uid());
    tops
}

pub(super) fn faults(model: &Model, service: &Object) -> Vec<Fault> {
    let mut served = dependents::resources().chain([&CRON_JOBS]).filter(|it| model.catalog.get(it).is_some());
    let is_all_seen = served.all(|resource| model.covers(resource, service.namespace()));
    if !is_all_seen || selector(service).is_empty() || service.at("spec.type") == "ExternalName" {
        return Vec::new();
    }
    let selected = selected(model, service);
    if selected.is_empty() {
        return Vec::from_iter((!may_come_to_match(model, service)).then(|| no_match(model, service)));
    }
    let ports = service.at("spec.ports").items().iter();
    let mut faults: Vec<_> = ports.filter_map(|port| unknown_target(model, service, port, &selected)).collect();
    faults.dedup();
    faults
}

fn written<'a>(entries: impl IntoIterator<Item = (&'a Str, &'a str)>) -> String {
    entries.into_iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

fn no_match(model: &Model, service: &Object) -> Fault {
    let selector = selector(service);
    let wanted = written(selector.iter().map(|(key, value)| (key, value.str())));
    let command = format!("kubectl get pods -n {} --show-labels", shell_word(service.namespace()));
    let advice = run("Make the selector agree with the labels in the Pod template:", command);
    let message = format!("selects {wanted}, which no Pod or Pod template has");
    let mut fault = Fault::new(Problem::UnmatchedSelector, message, advice);
    let distance = |(object, pod): &(&Object, &Value)| {
        let unmet = unmet(selector, object, pod);
        let edits = unmet.iter().map(|(key, value)| strsim::osa_distance(value, pod.meta().label(key).unwrap_or("")));
        (unmet.len(), edits.sum::<usize>())
    };
    if let Some((object, pod)) = candidates(model, service.namespace()).min_by_key(distance) {
        let difference = unmet(selector, object, pod).into_iter().map(|(key, _)| match pod.meta().label(key) {
            Some(value) => format!("{key}={value}"),
            None => format!("no {key}"),
        });
        fault = fault.suggesting(Some(&top_workload(model, object).id().to_string()));
        fault.message += &format!(", with {}", sampled(difference));
    }
    fault
}

fn unknown_target(model: &Model, service: &Object, port: &Value, selected: &[(&Object, &Value)]) -> Option<Fault> {
    let name = port["targetPort"].as_str().filter(|name| !name.is_empty())?;
    let containers = selected.iter().flat_map(|(_, pod)| all_containers(&pod["spec"]));
    let ports: Vec<_> = containers.flat_map(|container| container["ports"].items()).collect();
    let protocol = |port: &Value| port["protocol"].as_str().unwrap_or("TCP").to_owned();
    let namesakes: Vec<_> = ports.iter().filter(|it| it["name"] == name).collect();
    if namesakes.iter().any(|it| protocol(it) == protocol(port)) {
        return None;
    }
    let behind = sampled(workloads(model, service).iter().map(|it| it.id()));
    let message = format!("has the targetPort {name}, which no container of {behind} has");
    let advice = say("Give a container's port that name and the same protocol, or use the port's number.");
    Some(match namesakes.is_empty() {
        true => Fault::new(Problem::MissingReference, message, advice)
            .suggesting(nearest(name, ports.iter().filter_map(|it| it["name"].as_str()))),
        false => Fault::new(Problem::MissingReference, format!("{message} for {}", protocol(port)), advice),
    })
}

/// Whether a program that is not running now would make the Pods, or label them.
fn may_come_to_match(model: &Model, service: &Object) -> bool {
    let (selector, namespace) = (selector(service), service.namespace());
    // Coracle has no Pods for the control plane, kube-proxy or DNS, which monitoring charts select.
    let is_for_the_system = selector.iter().all(|(key, _)| ["component", "k8s-app", "tier"].contains(&key.as_str()));
    let labels_itself = |(object, pod): (&Object, &Value)| {
        let unmet = unmet(selector, object, pod);
        unmet.len() < selector.len()
            && unmet.iter().all(|(key, _)| pod.meta().label(key).is_none())
            && may_label_pods(model, namespace, pod.at("spec.serviceAccountName").as_str().unwrap_or("default"))
    };
    (model.catalog.is_coracle && namespace == "kube-system" && is_for_the_system)
        || custom_objects(model, namespace).any(|object| asks_for_pods(object, selector))
        || candidates(model, namespace).any(labels_itself)
}

pub(crate) fn custom_objects<'a>(model: &'a Model, namespace: &'a str) -> impl Iterator<Item = &'a Object> {
    let resources = model.catalog.stored().filter(|it| it.namespaced && !it.is_built_in());
    resources.flat_map(move |resource| model.list(&resource.name, namespace))
}

/// It has a matching template, or the selector names it, as `alertmanager=main` or `cnpg.io/cluster=db` do.
fn asks_for_pods(object: &Object, selector: &Map) -> bool {
    let kind = object.resource.kind.to_lowercase();
    let names_kind =
        selector.iter().any(|(key, value)| key.contains(kind.as_str()) || value.str().to_lowercase() == kind);
    let template = object.at("spec.template");
    (names_kind && selector.iter().any(|(_, value)| value == object.name()))
        || (template.is_set() && unmet(selector, object, template).is_empty())
}

/// As the leader of a database or of Vault does.
fn may_label_pods(model: &Model, namespace: &str, account: &str) -> bool {
    let is_the_account = |subject: &Value| {
        let home = subject["namespace"].as_str().unwrap_or(namespace);
        subject["kind"] == "ServiceAccount" && subject["name"] == account && home == namespace
    };
    let has = |list: &Value, wanted: &[&str]| list.strings().any(|it| it == "*" || wanted.contains(&it));
    let allows = |rule: &Value| {
        has(&rule["apiGroups"], &[""])
            && has(&rule["resources"], &["pods"])
            && has(&rule["verbs"], &["patch", "update"])
    };
    let bindings = model.list(&BINDINGS[0], namespace).chain(model.list(&BINDINGS[1], ""));
    let bindings = bindings.filter(|binding| binding["subjects"].items().iter().any(is_the_account));
    let roles = bindings.flat_map(|binding| references(&model.catalog, binding));
    let mut roles = roles.filter_map(|role| model.named(&role.resource, &role.namespace, &role.name));
    roles.any(|role| role["rules"].items().iter().any(allows))
}
