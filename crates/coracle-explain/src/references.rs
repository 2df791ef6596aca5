//! The objects that an object names, other than its owners.

use coracle_kubelet::claim_name;
use coracle_object::pods::has_finished;
use coracle_object::resources::*;
use coracle_object::text::unless_empty;
use coracle_object::{GroupResource, Str, Value, value};

use crate::model::Lack;
use crate::why::webhooks::CONFIGURATIONS;
use crate::{Catalog, Object, dependents};

pub(crate) static INGRESSES: GroupResource = GroupResource::of("networking.k8s.io", "ingresses");

const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) static ROLES: GroupResource = GroupResource::of(RBAC, "roles");
pub(crate) static CLUSTER_ROLES: GroupResource = GroupResource::of(RBAC, "clusterroles");
pub(crate) static BINDINGS: [GroupResource; 2] =
    [GroupResource::of(RBAC, "rolebindings"), GroupResource::of(RBAC, "clusterrolebindings")];

/// An object without which another does not work. An optional Secret or ConfigMap is none.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub resource: GroupResource,
    /// Empty for a resource that has none.
    pub namespace: Str,
    pub name: Str,
    pub part: Part,
}

/// What is needed of the object.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Whole,
    /// Of a Secret or a ConfigMap.
    Key(coracle_kubelet::Reference),
    /// A Service's, by number or by name.
    Port(Value),
}

impl Reference {
    pub fn to_value(&self) -> Value {
        let (resource, namespace, name, key) = self.lack();
        let port = if let Part::Port(port) = &self.part { Some(port) } else { None };
        let namespace = unless_empty(&namespace);
        value!({ "resource": resource.to_string(), "namespace": namespace, "name": name, "key": key, "port": port })
    }

    pub(crate) fn lack(&self) -> Lack {
        let key = if let Part::Key(needed) = &self.part { needed.key.clone() } else { None };
        (self.resource.clone(), self.namespace.clone(), self.name.clone(), key)
    }
}

fn to(resource: &GroupResource, namespace: &str, name: &str) -> Option<Reference> {
    let (resource, part) = (resource.clone(), Part::Whole);
    (!name.is_empty()).then(|| Reference { resource, namespace: namespace.into(), name: name.into(), part })
}

fn to_port(namespace: &str, service: &str, port: Value) -> Option<Reference> {
    Some(Reference { part: Part::Port(port), ..to(&SERVICES, namespace, service)? })
}

/// Each once. A workload refers to all that its Pods will.
pub fn references(catalog: &Catalog, object: &Object) -> Vec<Reference> {
    let (spec, namespace) = (&object["spec"], object.namespace());
    let all = if let Some(pod) = pod_of(object) {
        of_pod(object, &pod)
    } else if object.is(&PVCS) {
        Vec::from_iter(to(&PVS, "", spec["volumeName"].str()).or_else(|| class_of(object)))
    } else if object.is(&INGRESSES) {
        of_ingress(namespace, spec)
    } else if object.is(&HPAS) {
        let target = &spec["scaleTargetRef"];
        Vec::from_iter(scaled_resource(catalog, target).and_then(|it| to(it, namespace, target["name"].str())))
    } else if BINDINGS.contains(&object.resource.name) {
        let role = &object["roleRef"];
        let (resource, namespace) = if role["kind"] == "Role" { (&ROLES, namespace) } else { (&CLUSTER_ROLES, "") };
        Vec::from_iter(to(resource, namespace, role["name"].str()))
    } else if CONFIGURATIONS.contains(&object.resource.name) {
        object["webhooks"].items().iter().filter_map(|it| called(&it["clientConfig"]["service"])).collect()
    } else if object.is(&API_SERVICES) {
        Vec::from_iter(called(&spec["service"]))
    } else {
        Vec::new()
    };
    all.into_iter().fold(Vec::new(), |mut distinct, reference| {
        if !distinct.contains(&reference) {
            distinct.push(reference);
        }
        distinct
    })
}

/// The Pod template of a built-in workload.
pub(crate) fn template_of(object: &Object) -> Option<&Value> {
    match object.is(&CRON_JOBS) {
        true => object.at("spec.jobTemplate.spec").get("template"),
        false => object["spec"].get("template").filter(|_| dependents::resources().any(|it| object.is(it))),
    }
}

/// A Pod itself, or a workload's template with the workload's name and namespace.
pub(crate) fn pod_of(object: &Object) -> Option<Value> {
    if object.is(&PODS) {
        return Some(object.value.clone());
    }
    let template = template_of(object)?;
    let mut pod = template.clone();
    pod.set_at("metadata.name", object.name());
    pod.set_at("metadata.namespace", object.namespace());
    // A StatefulSet's own claims take the place of volumes with their names.
    let claims = object.at("spec.volumeClaimTemplates").items();
    let is_kept = |volume: &&Value| claims.iter().all(|claim| volume["name"] != claim.meta().name());
    pod.set_at("spec.volumes", template.at("spec.volumes").items().iter().filter(is_kept).collect::<Value>());
    Some(pod)
}

/// Whether it is a Pod or a Job that has ended, or an old ReplicaSet: one that will start nothing more.
pub fn is_spent(object: &Object) -> bool {
    if object.is(&JOBS) {
        ["Complete", "Failed"].iter().any(|ending| object.condition(ending)["status"] == "True")
    } else if object.is(&REPLICA_SETS) {
        let is_a_revision = object.meta().controller().is_some() || object.meta().label("pod-template-hash").is_some();
        is_a_revision && object.at("spec.replicas").as_int() == Some(0)
    } else {
        object.is(&PODS) && has_finished(object)
    }
}

fn of_pod(object: &Object, pod: &Value) -> Vec<Reference> {
    let (spec, namespace) = (&pod["spec"], object.namespace());
    let of_kubelet = coracle_kubelet::references(spec).filter_map(|needed| {
        let whole = to(needed.resource, namespace, &needed.name)?;
        Some(if needed.key.is_some() { Reference { part: Part::Key(needed), ..whole } } else { whole })
    });
    let mut all: Vec<_> = of_kubelet.collect();
    all.extend(to(&SERVICE_ACCOUNTS, namespace, spec["serviceAccountName"].str()));
    // The scheduler waits for a claim even if no container mounts it.
    for volume in spec["volumes"].items() {
        all.extend(match volume.get("ephemeral").filter(|_| !object.is(&PODS)) {
            Some(ephemeral) => class_of(&ephemeral["volumeClaimTemplate"]),
            None => claim_name(pod, volume).and_then(|name| to(&PVCS, namespace, &name)),
        });
    }
    // These count only as a Pod is made.
    if !object.is(&PODS) {
        all.extend(to(&PRIORITY_CLASSES, "", spec["priorityClassName"].str()));
        all.extend(to(&RUNTIME_CLASSES, "", spec["runtimeClassName"].str()));
        all.extend(to(&NODES, "", spec["nodeName"].str()));
        all.extend(object.at("spec.volumeClaimTemplates").items().iter().filter_map(class_of));
    }
    all
}

/// What a container's `envFrom` names, optional or not.
pub(crate) fn sources_of_variables(container: &Value) -> impl Iterator<Item = (&'static GroupResource, &Value)> {
    container["envFrom"].items().iter().map(|source| match source.get("secretRef") {
        Some(secret) => (&SECRETS, secret),
        None => (&CONFIG_MAPS, &source["configMapRef"]),
    })
}

/// The name of a claim's or a volume's StorageClass, which may be empty.
pub(crate) fn class_name(object: &Value) -> &str {
    let annotated = object.meta().annotation("volume.beta.kubernetes.io/storage-class");
    annotated.unwrap_or(object.at("spec.storageClassName").str())
}

/// The templates from which a StatefulSet would make a claim of this one's name.
pub(crate) fn templates_for_claim<'a>(set: &'a Object, claim: &'a Object) -> impl Iterator<Item = &'a Value> {
    set.at("spec.volumeClaimTemplates").items().iter().filter(move |template| {
        let prefix = format!("{}-{}-", template.meta().name(), set.name());
        claim.name().strip_prefix(&prefix).is_some_and(|ordinal| ordinal.parse::<u32>().is_ok())
    })
}

fn class_of(claim: &Value) -> Option<Reference> {
    to(&STORAGE_CLASSES, "", class_name(claim))
}

fn of_ingress(namespace: &str, spec: &Value) -> Vec<Reference> {
    let paths = spec["rules"].items().iter().flat_map(|rule| rule.at("http.paths").items());
    let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"], &spec["backend"]]);
    let reference = |backend: &Value| {
        let (name, port) = match backend.get("service") {
            Some(service) => (&service["name"], service["port"].get("name").unwrap_or(&service["port"]["number"])),
            None => (&backend["serviceName"], &backend["servicePort"]),
        };
        // To AWS's load balancer controller, such a backend is an action and no Service.
        to_port(namespace, name.str(), port.clone()).filter(|_| port != "use-annotation")
    };
    backends.filter_map(reference).collect()
}

/// An autoscaler goes by its target's group and kind, whatever the version.
pub(crate) fn scaled_resource<'a>(catalog: &'a Catalog, target: &Value) -> Option<&'a GroupResource> {
    catalog.of_kind_in_any_version(target["apiVersion"].str(), target["kind"].str()).map(|it| &it.name)
}

/// The Service that the API server calls.
fn called(service: &Value) -> Option<Reference> {
    to_port(service["namespace"].str(), service["name"].str(), service["port"].as_int().unwrap_or(443).into())
}
