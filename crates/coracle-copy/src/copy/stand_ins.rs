//! Objects that take the place of those that the copy lacks, where Pods could not run or be replaced without them.

mod nodes;

use std::collections::BTreeMap;

use coracle_kinds::kind_for;
use coracle_kinds::storage::class_of;
use coracle_kubelet::claim_name;
use coracle_object::resources::*;
use coracle_object::{GroupResource, Key, Value, value};
use coracle_schema::Types;

use super::objects::as_built_in;
use super::{Draft, some_of};

/// The annotation that marks one.
const STAND_IN: &str = "simulated.coracle/stand-in";

/// The `apiVersion` and `kind`.
type Type = (&'static str, &'static str);
/// By name, the fields of each that would be needed.
type Wanted = BTreeMap<Key, Value>;
type Finder = fn(&Draft) -> Wanted;

impl Draft {
    /// `is_listed` says that what is missing from a listed resource is gone.
    pub(super) fn add_stand_ins(&mut self, is_listed: bool) {
        let rows: [(&GroupResource, Type, Finder); 8] = [
            (&NODES, ("v1", "Node"), Draft::nodes),
            (&PVCS, ("v1", "PersistentVolumeClaim"), Draft::claims),
            (&PVS, ("v1", "PersistentVolume"), Draft::volumes),
            (&STORAGE_CLASSES, ("storage.k8s.io/v1", "StorageClass"), Draft::storage_classes),
            (&PRIORITY_CLASSES, ("scheduling.k8s.io/v1", "PriorityClass"), Draft::priority_classes),
            (&RUNTIME_CLASSES, ("node.k8s.io/v1", "RuntimeClass"), Draft::runtime_classes),
            (&CONTROLLER_REVISIONS, ("apps/v1", "ControllerRevision"), Draft::revisions),
            (&NAMESPACES, ("v1", "Namespace"), Draft::namespaces),
        ];
        for (resource, kind, wanted) in rows {
            for (key, fields) in wanted(self) {
                let is_gone = is_listed && self.original.covers(resource, key.namespace());
                if !is_gone && !key.name().is_empty() && self.get(resource, key.namespace(), key.name()).is_none() {
                    let object = self.stand_in(kind, key.namespace(), key.name(), fields);
                    self.objects.entry(resource.clone()).or_default().insert(key, object);
                }
            }
        }
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for object in self.everything().filter(|object| object.meta().annotation(STAND_IN).is_some()) {
            by_kind.entry(object["kind"].to_str()).or_default().push(object.meta().key().to_string());
        }
        let notes = by_kind.into_iter().map(|(kind, names)| format!("{kind} {} (stand-ins are used)", some_of(names)));
        self.original.left_out.extend(notes);
    }

    pub(super) fn stand_in(&self, (api_version, kind): Type, namespace: &str, name: &str, mut object: Value) -> Value {
        object.set("apiVersion", api_version);
        object.set("kind", kind);
        object["metadata"].set("name", name);
        object["metadata"].set("namespace", namespace);
        object["metadata"]["annotations"].set(STAND_IN, "true");
        self.complete_metadata(&mut object);
        if let Some(row) = kind_for(api_version, kind).zip(Types::of(self.release.version()).kind(api_version, kind)) {
            let _ = as_built_in(&self.release, row, &mut object, Value::null(), self.now);
        }
        object
    }

    /// A Pod is given a node only once its claims exist.
    fn claims(&self) -> Wanted {
        let mut claims = Wanted::new();
        for (object, spec) in self.pod_specs() {
            let is_known_to_wait = self.original.covers(&PVCS, object.meta().namespace()) && spec["nodeName"].is_null();
            let volumes =
                spec["volumes"].items().iter().filter(|it| it["persistentVolumeClaim"].is_set() && !is_known_to_wait);
            for name in volumes.filter_map(|volume| claim_name(object, volume)) {
                let (key, size) = (Key::new(object.meta().namespace(), &name), value!({ "storage": "1Gi" }));
                let claim = value!({
                    "metadata": {
                        "annotations": { "pv.kubernetes.io/bind-completed": "yes" },
                        "finalizers": ["kubernetes.io/pvc-protection"],
                    },
                    "spec": {
                        "accessModes": ["ReadWriteMany"],
                        "resources": { "requests": &size },
                        "volumeName": format!("stand-in.{}.{name}", key.namespace()),
                    },
                    "status": { "phase": "Bound", "accessModes": ["ReadWriteMany"], "capacity": size },
                });
                claims.insert(key, claim);
            }
        }
        claims
    }

    /// Unless its class says otherwise, a volume is taken to go with its claim, as most do.
    fn volumes(&self) -> Wanted {
        let volume = |claim: &Value| {
            let (meta, spec) = (claim.meta(), &claim["spec"]);
            let class = class_of(claim).and_then(|name| self.get(&STORAGE_CLASSES, "", name));
            let fields = value!({
                "metadata": { "annotations": { "pv.kubernetes.io/provisioned-by": "simulated.coracle" } },
                "spec": {
                    "csi": { "driver": "simulated.coracle", "volumeHandle": &spec["volumeName"] },
                    "claimRef": { "kind": "PersistentVolumeClaim", "namespace": meta.namespace(), "name": meta.name(), "uid": meta.uid() },
                    "capacity": &claim["status"]["capacity"],
                    "accessModes": &spec["accessModes"],
                    "volumeMode": &spec["volumeMode"],
                    "storageClassName": class_of(claim),
                    "persistentVolumeReclaimPolicy": class.map_or("Delete", |class| class["reclaimPolicy"].str()),
                },
                "status": { "phase": "Bound" },
            });
            (Key::parse(spec["volumeName"].str()), fields)
        };
        self.all(&PVCS).filter(|claim| claim["status"]["phase"] == "Bound").map(volume).collect()
    }

    fn storage_classes(&self) -> Wanted {
        if self.original.covers(&STORAGE_CLASSES, "") {
            return Wanted::new();
        }
        let class = value!({ "provisioner": "simulated.coracle", "allowVolumeExpansion": true });
        let templates = self.all(&STATEFUL_SETS).flat_map(|set| set["spec"]["volumeClaimTemplates"].items());
        let named = self.all(&PVCS).chain(templates).filter_map(class_of);
        let mut classes: Wanted = named.map(|name| (Key::parse(name), class.clone())).collect();
        let default = classes.entry(Key::parse("stand-in")).or_insert(class);
        default["metadata"]["annotations"].set("storageclass.kubernetes.io/is-default-class", "true");
        classes
    }

    /// The server makes the system's own.
    fn priority_classes(&self) -> Wanted {
        let mut classes = Wanted::new();
        for (_, spec) in self.pod_specs().filter(|(_, spec)| !spec["priorityClassName"].str().starts_with("system-")) {
            let class = || value!({ "value": spec["priority"].int(), "preemptionPolicy": &spec["preemptionPolicy"] });
            classes.entry(Key::parse(spec["priorityClassName"].str())).or_insert_with(class);
        }
        classes
    }

    fn runtime_classes(&self) -> Wanted {
        let names = self.pod_specs().filter_map(|(_, spec)| spec["runtimeClassName"].as_str());
        names.map(|name| (Key::parse(name), value!({ "handler": "stand-in" }))).collect()
    }

    /// Without its latest revision, a StatefulSet would make another under a name of Coracle's, and replace every Pod.
    fn revisions(&self) -> Wanted {
        let revision = |set: &Value| {
            let (meta, mut template) = (set.meta(), set["spec"]["template"].clone());
            template.set("$patch", "replace");
            let owner = value!({
                "apiVersion": "apps/v1", "kind": "StatefulSet", "name": meta.name(), "uid": meta.uid(),
                "controller": true, "blockOwnerDeletion": true,
            });
            let metadata = value!({ "labels": template.meta().labels(), "ownerReferences": [owner] });
            let fields = value!({ "metadata": metadata, "data": { "spec": { "template": &template } }, "revision": 1 });
            (Key::new(meta.namespace(), set["status"]["updateRevision"].str()), fields)
        };
        let is_observed = |set: &&Value| set["status"]["observedGeneration"].int() == set.meta().generation();
        self.all(&STATEFUL_SETS).filter(is_observed).map(revision).collect()
    }

    fn namespaces(&self) -> Wanted {
        let mut namespaces = Wanted::new();
        for name in self.everything().map(|object| object.meta().namespace()) {
            let namespace = || value!({ "spec": { "finalizers": ["kubernetes"] }, "status": { "phase": "Active" } });
            namespaces.entry(Key::parse(name)).or_insert_with(namespace);
        }
        namespaces
    }
}
