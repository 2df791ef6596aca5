//! Small objects to build scenarios from.

use coracle_object::{Value, value};

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    value!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name } })
}

pub fn config_map(name: &str) -> Value {
    object("v1", "ConfigMap", name)
}

fn pod_spec(image: &str) -> Value {
    // With no controllers, 1.17 has no token to mount.
    value!({ "automountServiceAccountToken": false, "containers": [{ "name": "main", "image": image }] })
}

pub fn pod(name: &str) -> Value {
    object("v1", "Pod", name).with("spec", pod_spec("web:1"))
}

/// A Pod that is bound to a node, and mounts a claim.
pub fn mounting_pod(name: &str, node: &str, claim: &str) -> Value {
    let volume = value!({ "name": "data", "persistentVolumeClaim": { "claimName": claim } });
    pod(name).with("spec.nodeName", node).with("spec.volumes", value!([volume]))
}

/// For the default StorageClass.
pub fn claim_spec() -> Value {
    value!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } })
}

pub fn claim(name: &str) -> Value {
    object("v1", "PersistentVolumeClaim", name).with("spec", claim_spec().with("storageClassName", ""))
}

/// A workload of `apps/v1`, whose selector and template have the same labels.
pub fn workload(kind: &str, name: &str, labels: Value, image: &str) -> Value {
    let template = value!({ "metadata": { "labels": &labels }, "spec": pod_spec(image) });
    let service = (kind == "StatefulSet").then_some(name);
    let spec = value!({ "selector": { "matchLabels": labels }, "template": template, "serviceName": service });
    object("apps/v1", kind, name).with("spec", spec)
}

/// A StatefulSet of two Pods with a claim each.
pub fn stateful_set(name: &str, when_scaled: &str, when_deleted: &str) -> Value {
    let template = value!({ "metadata": { "name": "data" }, "spec": claim_spec() });
    let retention = value!({ "whenScaled": when_scaled, "whenDeleted": when_deleted });
    workload("StatefulSet", name, value!({ "app": name }), "web:1")
        .with("spec.replicas", 2)
        .with("spec.podManagementPolicy", "Parallel")
        .with("spec.volumeClaimTemplates", value!([template]))
        .with("spec.persistentVolumeClaimRetentionPolicy", retention)
}

pub fn job(name: &str) -> Value {
    object("batch/v1", "Job", name).with("spec.template.spec", pod_spec("web:1").with("restartPolicy", "Never"))
}

/// The CRD of the kind `Widget` in a group, with the short name `wg`.
pub fn widget_definition(group: &str) -> Value {
    let schema = value!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let spec = value!({
        "group": group,
        "scope": "Namespaced",
        "names": { "kind": "Widget", "plural": "widgets", "shortNames": ["wg"] },
        "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
    });
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("widgets.{group}")).with("spec", spec)
}

pub fn reference(owner: &Value) -> Value {
    let meta = owner.meta();
    value!({ "apiVersion": &owner["apiVersion"], "kind": &owner["kind"], "name": meta.name(), "uid": meta.uid() })
}

pub trait Build: Sized {
    /// Sets a dotted path.
    fn with(self, path: &str, value: impl Into<Value>) -> Self;

    fn referring(self, reference: Value) -> Self;

    fn owned_by(self, owner: &Value) -> Self {
        self.referring(reference(owner).with("blockOwnerDeletion", true))
    }

    fn controlled_by(self, owner: &Value) -> Self {
        self.referring(reference(owner).with("blockOwnerDeletion", true).with("controller", true))
    }

    fn held_by(self, finalizer: &str) -> Self {
        self.with("metadata.finalizers", value!([finalizer]))
    }
}

impl Build for Value {
    fn with(mut self, path: &str, value: impl Into<Value>) -> Value {
        self.set_at(path, value);
        self
    }

    fn referring(mut self, reference: Value) -> Value {
        self.at_mut("metadata.ownerReferences").items_mut().push(reference);
        self
    }
}
