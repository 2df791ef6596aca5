//! Objects to test with, in the namespace `test`, and the kinds that the model serves.

use coracle_object::{GroupResource, Value, value};
use coracle_patch::merge_patch;

use crate::cluster::Item;
use crate::engine::{Kind, Kinds};

pub const HOLD: &str = "example.com/hold";
/// Those that keep a number of Pods running.
pub const WORKLOADS: [&str; 5] = ["ReplicaSet", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet"];

pub struct Served;

impl Kinds for Served {
    fn serves(&self, _: &coracle_object::GroupResource) -> bool {
        true
    }

    fn resolve(&self, api_version: &str, kind: &str) -> Option<Kind> {
        let namespaced = !["Node", "Namespace", "PersistentVolume", "StorageClass"].contains(&kind);
        (api_version == api_version_of(kind)).then(|| Kind { resource: resource_of(kind), namespaced })
    }
}

fn api_version_of(kind: &str) -> &'static str {
    match kind {
        "Job" | "CronJob" => "batch/v1",
        "EndpointSlice" => "discovery.k8s.io/v1",
        "Lease" => "coordination.k8s.io/v1",
        "StorageClass" => "storage.k8s.io/v1",
        _ if kind.ends_with("Set") || ["Deployment", "ControllerRevision"].contains(&kind) => "apps/v1",
        _ => "v1",
    }
}

pub fn resource_of(kind: &str) -> GroupResource {
    let ending = match kind {
        "Endpoints" => "",
        "StorageClass" => "es",
        _ => "s",
    };
    GroupResource::new(coracle_object::split_api_version(api_version_of(kind)).0, kind.to_lowercase() + ending)
}

/// An object with `fields` merged into it.
pub fn object(kind: &str, name: &str, fields: Value) -> Value {
    let namespace = Served.resolve(api_version_of(kind), kind).filter(|kind| kind.namespaced).map(|_| "test");
    let base = value!({ "apiVersion": api_version_of(kind), "kind": kind, "metadata": { "name": name, "namespace": namespace } });
    merge_patch(&base, &fields)
}

pub fn template(app: &str, image: &str) -> Value {
    value!({ "metadata": { "labels": { "app": app } }, "spec": { "containers": [{ "name": "main", "image": image }] } })
}

pub fn pod(name: &str, app: &str, fields: Value) -> Value {
    object("Pod", name, merge_patch(&template(app, "web:1"), &fields))
}

/// A workload that selects `app`, with the defaults that the API would give it and `spec` merged in.
pub fn workload(kind: &str, name: &str, app: &str, spec: Value) -> Value {
    let labels = value!({ "app": app });
    let rolling = |limits| value!({ "type": "RollingUpdate", "rollingUpdate": limits });
    let mut base = match kind {
        "Deployment" => {
            value!({ "strategy": rolling(value!({ "maxSurge": "25%", "maxUnavailable": "25%" })), "progressDeadlineSeconds": 600 })
        }
        "StatefulSet" => value!({ "updateStrategy": rolling(value!({ "partition": 0 })) }),
        "DaemonSet" => value!({ "updateStrategy": rolling(value!({ "maxSurge": 0, "maxUnavailable": 1 })) }),
        "Job" => value!({ "completions": 1, "parallelism": 1, "backoffLimit": 6 }),
        _ => value!({}),
    };
    base.set(
        "selector",
        if kind == "ReplicationController" { labels.clone() } else { value!({ "matchLabels": &labels }) },
    );
    base.set("template", template(app, "web:1"));
    base.set("replicas", (kind != "DaemonSet").then_some(1));
    base.set("revisionHistoryLimit", 10);
    object(kind, name, value!({ "metadata": { "labels": labels }, "spec": merge_patch(&base, &spec) }))
}

pub fn reference(owner: &Item, blocks: bool) -> Value {
    value!({ "apiVersion": &owner["apiVersion"], "kind": &owner["kind"], "name": owner.name(), "uid": &owner.uid, "blockOwnerDeletion": blocks })
}

pub fn image(pod: &Item) -> &str {
    pod["spec"]["containers"][0]["image"].str()
}
