//! The storage of the simulated nodes: a default class, and volumes that hold nothing.

use coracle_kinds::storage::{class_of, is_default_class};
use coracle_object::resources::{PVCS, PVS, STORAGE_CLASSES};
use coracle_object::{Key, Value, value};

use super::binding::{capacity, requested};
use super::claims::PROVISIONER;
use super::reclaim::{PROVISIONED_BY, policy};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

pub const NAME: &str = "simulated.coracle";
const CLASS: &str = "standard";

pub static SPEC: Spec = Spec {
    component: NAME,
    field_manager: NAME,
    ..Spec::new("provisioner", "persistent-volume-provisioner", |config| {
        Box::new(Provisioner { simulated: config.is_simulated(), is_copy: config.original.is_some() })
    })
};

/// Keys with a namespace are claims, the empty one is the class, and the others are volumes.
struct Provisioner {
    simulated: bool,
    /// In a copy of another cluster it acts for every provisioner, and the classes are the original's.
    is_copy: bool,
}

impl Controller for Provisioner {
    /// The class is made only now, so that a user can replace it.
    fn start(&mut self, queue: &mut Queue) {
        if self.simulated && !self.is_copy {
            queue.add(&Key::default());
        }
    }

    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        let is_ours = |key| change.item.meta().annotation(key).is_some_and(|name| name == NAME || self.is_copy);
        if self.simulated && (change.is(&PVCS) && is_ours(PROVISIONER) || change.is(&PVS) && is_ours(PROVISIONED_BY)) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        if let Some(claim) = cluster.get(&PVCS, key).filter(|claim| !claim.is_terminating()) {
            serve(claim, cluster, plan);
        } else if let Some(volume) = cluster.get(&PVS, key).filter(|volume| !volume.is_terminating()) {
            let is_spent = volume["status"]["phase"] == "Released" && policy(volume) == "Delete";
            plan.extend(is_spent.then(|| Action::delete(volume)));
        } else if *key == Key::default()
            && !cluster.all(&STORAGE_CLASSES).any(|it| is_default_class(it) || it.name() == CLASS)
        {
            let class = value!({
                "apiVersion": "storage.k8s.io/v1",
                "kind": "StorageClass",
                "metadata": { "name": CLASS, "annotations": { "storageclass.kubernetes.io/is-default-class": "true" } },
                "provisioner": NAME,
                "reclaimPolicy": "Delete",
                "allowVolumeExpansion": true,
            });
            plan.add(Action::create(&STORAGE_CLASSES, class));
        }
    }
}

fn serve(claim: &Item, cluster: &Cluster, plan: &mut Plan) {
    let bound = claim["spec"]["volumeName"].as_str().filter(|_| cluster.original.is_some());
    let name = bound.map_or_else(|| format!("pvc-{}", claim.uid), str::to_owned);
    let class = class_of(claim).and_then(|class| cluster.named(&STORAGE_CLASSES, class));
    match (cluster.named(&PVS, &name), class) {
        (None, Some(class)) if claim["spec"]["volumeName"].is_null() => {
            let event =
                Event::normal(claim, "ProvisioningSucceeded", format!("Successfully provisioned volume {name}"));
            plan.add(Action::create(&PVS, volume(&name, claim, class)).noting_success(event));
        }
        (Some(volume), _) if claim["status"]["phase"] == "Bound" => {
            let size = value!({ "capacity": { "storage": requested(claim).max(capacity(volume)) } });
            plan.extend(
                (size["capacity"] != volume["spec"]["capacity"])
                    .then(|| Action::patch(volume, value!({ "spec": &size }))),
            );
            let grown = size["capacity"] != claim["status"]["capacity"];
            plan.then().extend(grown.then(|| Action::patch(claim, value!({ "status": size })).through("status")));
        }
        _ => {}
    }
}

fn volume(name: &str, claim: &Item, class: &Item) -> Value {
    let wanted = &claim["spec"];
    value!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": { "name": name, "annotations": { (PROVISIONED_BY): NAME } },
        "spec": {
            "csi": { "driver": NAME, "volumeHandle": name },
            "claimRef": claim.reference(),
            "capacity": { "storage": requested(claim) },
            "accessModes": &wanted["accessModes"],
            "volumeMode": &wanted["volumeMode"],
            "volumeAttributesClassName": Some(&wanted["volumeAttributesClassName"]).filter(|name| !name.is_zero()),
            "storageClassName": class.name(),
            "persistentVolumeReclaimPolicy": &class["reclaimPolicy"],
            "mountOptions": &class["mountOptions"],
        },
    })
}
