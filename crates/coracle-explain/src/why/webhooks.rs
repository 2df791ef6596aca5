//! The admission webhooks that stand between an object and its removal.

use coracle_object::resources::{API_SERVICES, ENDPOINT_SLICES, ENDPOINTS, NAMESPACES, SERVICES};
use coracle_object::selector::Selector;
use coracle_object::well_known::SERVICE_NAME;
use coracle_object::{GroupResource, Map, Str, Value, split_api_version};

use crate::cause::Refusal;
use crate::{Model, Object};

pub(crate) static CONFIGURATIONS: [GroupResource; 2] = [
    GroupResource::of("admissionregistration.k8s.io", "mutatingwebhookconfigurations"),
    GroupResource::of("admissionregistration.k8s.io", "validatingwebhookconfigurations"),
];

/// Whether it is a webhook configuration or an APIService, through which the API server calls another server.
pub(crate) fn registers_a_server(object: &Object) -> bool {
    object.is(&API_SERVICES) || CONFIGURATIONS.contains(&object.resource.name)
}

/// Each webhook with its configuration, in the order in which they are called.
pub(crate) fn all(model: &Model) -> impl Iterator<Item = (&Object, &Value)> {
    let configurations = CONFIGURATIONS.iter().flat_map(|resource| model.list(resource, ""));
    configurations.flat_map(|it| it["webhooks"].items().iter().map(move |webhook| (it, webhook)))
}

pub(crate) fn is_called(model: &Model, webhook: &Value, object: &Object, operation: &str) -> bool {
    let (group, version) = split_api_version(&object.resource.api_version);
    let has = |list: &Value, wanted: &str| list.strings().any(|it| ["*", "*/*", wanted].contains(&it));
    let scope = if object.resource.namespaced { "Namespaced" } else { "Cluster" };
    let fits = |rule: &Value| {
        has(&rule["operations"], operation)
            && has(&rule["apiGroups"], group)
            && (has(&rule["apiVersions"], version) || webhook["matchPolicy"] != "Exact")
            && has(&rule["resources"], &object.resource.name.resource)
            && ["", "*", scope].contains(&rule["scope"].str())
    };
    let selects = |selector: &Value, labels: &Map| {
        selector.is_null() || Selector::from_label_selector(selector).is_ok_and(|it| it.matches(labels))
    };
    let namespace =
        if object.is(&NAMESPACES) { Some(object) } else { model.named(&NAMESPACES, "", object.namespace()) };
    webhook["rules"].items().iter().any(fits)
        && !CONFIGURATIONS.contains(&object.resource.name)
        && selects(&webhook["objectSelector"], object.meta().labels())
        && namespace.is_none_or(|it| selects(&webhook["namespaceSelector"], it.meta().labels()))
}

/// Why nothing can answer at a webhook's Service, if the model shows that.
pub(crate) fn outage(model: &Model, webhook: &Value) -> Option<String> {
    let service = webhook["clientConfig"].get("service")?;
    service_outage(model, service["namespace"].str(), service["name"].str())
}

pub(crate) fn service_outage(model: &Model, namespace: &str, name: &str) -> Option<String> {
    if model.facts.is_routed(namespace, name) {
        return None;
    }
    let Some(service) = model.named(&SERVICES, namespace, name) else {
        return model
            .is_absent(&SERVICES, namespace, name)
            .then(|| format!("its Service {namespace}/{name} does not exist"));
    };
    let is_served = !ready_endpoints(model, service).is_empty() || service["spec"]["type"] == "ExternalName";
    (!is_served && model.covers(&ENDPOINTS, namespace))
        .then(|| format!("its Service {namespace}/{name} has no ready endpoints"))
}

pub(crate) fn ready_endpoints<'a>(model: &'a Model, service: &Object) -> Vec<&'a Value> {
    let subsets =
        model.named(&ENDPOINTS, service.namespace(), service.name()).map_or(&[][..], |it| it["subsets"].items());
    let slices = model.list(&ENDPOINT_SLICES, service.namespace());
    let slices = slices.filter(|slice| slice.meta().label(SERVICE_NAME) == Some(service.name()));
    let sliced = slices.flat_map(|slice| slice["endpoints"].items());
    let sliced = sliced.filter(|endpoint| endpoint["conditions"]["ready"].as_bool() != Some(false));
    subsets.iter().flat_map(|subset| subset["addresses"].items()).chain(sliced).collect()
}

fn operation(finalizer: Option<&str>) -> &'static str {
    if finalizer.is_some() { "UPDATE" } else { "DELETE" }
}

/// A dead webhook that the configurations alone show, for when no dry run could be made.
pub(super) fn foreseen(model: &Model, object: &Object, finalizer: Option<&str>) -> Option<Refusal> {
    let mut called = all(model).filter(|(_, webhook)| {
        webhook["failurePolicy"] != "Ignore" && is_called(model, webhook, object, operation(finalizer))
    });
    called.find_map(|(configuration, webhook)| Some(dead(configuration, webhook, finalizer, outage(model, webhook)?)))
}

pub(crate) fn dead(configuration: &Object, webhook: &Value, finalizer: Option<&str>, problem: String) -> Refusal {
    let proviso =
        if webhook["matchConditions"].is_zero() { "" } else { " (unless its matchConditions exempt this object)" };
    Refusal {
        finalizer: finalizer.map(Str::from),
        webhook: Some(webhook["name"].to_str()),
        configuration: Some(configuration.id()),
        is_dead: true,
        problem: problem + proviso,
    }
}

/// Reads the message with which a dry run was refused.
pub(super) fn observed(model: &Model, object: &Object, finalizer: Option<&str>, message: &str) -> Refusal {
    let after = |words: &str| message.split_once(words).and_then(|(_, rest)| rest.split_once('"'));
    let dead = after("failed calling webhook \"");
    let named = dead.or_else(|| after("admission webhook \""));
    let candidates = all(model).filter(|(_, webhook)| named.is_some_and(|(name, _)| webhook["name"] == name));
    let found = candidates.min_by_key(|(_, webhook)| !is_called(model, webhook, object, operation(finalizer)));
    let said = named.map_or(message, |(_, rest)| rest.split_once(": ").map_or(rest, |(_, said)| said));
    let outage = found.filter(|_| dead.is_some()).and_then(|(_, webhook)| outage(model, webhook));
    Refusal {
        finalizer: finalizer.map(Str::from),
        webhook: named.map(|(name, _)| name.into()),
        configuration: found.map(|(configuration, _)| configuration.id()),
        is_dead: dead.is_some(),
        problem: outage.unwrap_or_else(|| said.trim_start_matches("failed to call webhook: ").to_owned()),
    }
}
