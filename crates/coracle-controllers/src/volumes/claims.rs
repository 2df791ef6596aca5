//! What a claim needs next: a volume, a class, a provisioner, or the news that it has lost its volume.

use coracle_kinds::storage::{class_of, default_class};
use coracle_object::resources::{PVS, STORAGE_CLASSES};
use coracle_object::text::quote;
use coracle_object::{Value, value};

use super::binding::{COMPLETED, bind, is_reserved_for};
use super::offers::{Offers, mismatch};
use super::plugins;
use crate::cluster::{Cluster, Item};
use crate::engine::{Action, Plan};
use crate::events::Event;
use crate::pod::Pod;

pub const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// `reserved` holds the volumes whose reference names the claim.
pub fn plan(claim: &Item, reserved: &[&Item], offers: &mut Offers, cluster: &Cluster, plan: &mut Plan) {
    let name = claim["spec"]["volumeName"].str();
    let named = cluster.named(&PVS, name);
    if claim.meta().annotation(COMPLETED).is_some() {
        return keep_bound(claim, named, plan);
    } else if name.is_empty() {
        return find_volume(claim, reserved, offers, cluster, plan);
    }
    match named {
        None => {}
        Some(volume) if is_reserved_for(volume, claim) => return bind(volume, claim, plan),
        Some(volume) if volume["spec"]["claimRef"].is_set() => {
            let message = format!("volume {} already bound to a different claim.", quote(name));
            plan.event(Event::warning(claim, "FailedBinding", message));
        }
        Some(volume) => match mismatch(volume, claim, true) {
            None => return bind(volume, claim, plan),
            Some(fault) => {
                let message = format!("Cannot bind to requested volume {}: {fault}", quote(name));
                plan.event(Event::warning(claim, "VolumeMismatch", message));
            }
        },
    }
    report_unbound(claim, "Pending", plan);
}

fn keep_bound(claim: &Item, volume: Option<&Item>, plan: &mut Plan) {
    let (reason, message) = match volume {
        Some(volume)
            if volume["spec"]["claimRef"].is_null() || *volume.at("spec.claimRef.uid") == claim.uid.as_str() =>
        {
            return bind(volume, claim, plan);
        }
        Some(_) => ("ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly"),
        None if claim["spec"]["volumeName"].is_null() => {
            ("ClaimLost", "Bound claim has lost reference to PersistentVolume. Data on the volume is lost!")
        }
        None => ("ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!"),
    };
    if claim["status"]["phase"] != "Lost" {
        plan.event(Event::warning(claim, reason, message));
        report_unbound(claim, "Lost", plan);
    }
}

fn report_unbound(claim: &Item, phase: &str, plan: &mut Plan) {
    let mut status = claim["status"].clone();
    status.set("phase", phase);
    ["accessModes", "capacity", "currentVolumeAttributesClassName"]
        .iter()
        .for_each(|name| status.set(name, Value::Null));
    plan.report(claim, status);
}

/// Whether the scheduler is to choose the volume, or the node for which one is made.
pub fn binds_late(claim: &Item, cluster: &Cluster) -> bool {
    let class = class_of(claim).and_then(|name| cluster.named(&STORAGE_CLASSES, name));
    class.is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
        && claim["spec"]["volumeName"].is_null()
}

fn find_volume(claim: &Item, reserved: &[&Item], offers: &mut Offers, cluster: &Cluster, plan: &mut Plan) {
    let class_name = class_of(claim);
    let class = class_name.and_then(|name| cluster.named(&STORAGE_CLASSES, name));
    let delayed = binds_late(claim, cluster);
    let own = reserved.iter().find(|volume| is_reserved_for(volume, claim) && mismatch(volume, claim, false).is_none());
    if let Some(volume) = own.map(|&volume| volume.clone()).or_else(|| if delayed { None } else { offers.take(claim) })
    {
        return bind(&volume, claim, plan);
    }
    let default = || default_class(cluster.all(&STORAGE_CLASSES).map(|class| &class.value));
    if let Some(default) = class_name.is_none().then(default).flatten() {
        return plan.add(Action::patch(claim, value!({ "spec": { "storageClassName": default.meta().name() } })));
    }
    let event = match (class_name.unwrap_or(""), class) {
        _ if delayed && claim.meta().annotation(SELECTED_NODE).is_none() => awaiting_consumer(claim, cluster),
        ("", _) => Event::normal(
            claim,
            "FailedBinding",
            "no persistent volumes available for this claim and no storage class is set",
        ),
        (name, None) => Event::warning(
            claim,
            "ProvisioningFailed",
            format!("storageclass.storage.k8s.io {} not found", quote(name)),
        ),
        (_, Some(class)) => return hand_over(claim, class["provisioner"].str(), plan),
    };
    plan.event(event);
    report_unbound(claim, "Pending", plan);
}

fn awaiting_consumer(claim: &Item, cluster: &Cluster) -> Event {
    let unscheduled = cluster.pods_claiming(&claim.key).filter(|pod| !Pod(pod).is_bound() && Pod(pod).is_active());
    match unscheduled.map(Item::name).collect::<Vec<_>>().as_slice() {
        [] => Event::normal(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding"),
        [pod] => Event::normal(claim, "WaitForPodScheduled", format!("waiting for pod {pod} to be scheduled")),
        pods => {
            Event::normal(claim, "WaitForPodScheduled", format!("waiting for pods {} to be scheduled", pods.join(",")))
        }
    }
}

/// Names the provisioner on the claim, which is its signal to make a volume.
fn hand_over(claim: &Item, named: &str, plan: &mut Plan) {
    let provisioner = match plugins::external_name(named) {
        Ok(provisioner) => provisioner,
        Err(problem) => return plan.event(Event::warning(claim, "ProvisioningFailed", problem)),
    };
    if claim.meta().annotation(PROVISIONER) == Some(provisioner) {
        let message = format!(
            "Waiting for a volume to be created either by the external provisioner '{provisioner}' or manually by the \
             system administrator. If volume creation is delayed, please verify that the provisioner is running and \
             correctly registered."
        );
        return plan.event(Event::normal(claim, "ExternalProvisioning", message));
    }
    let annotations = value!({
        (PROVISIONER): provisioner,
        "volume.beta.kubernetes.io/storage-provisioner": provisioner,
    });
    plan.add(Action::set_metadata(claim, "annotations", annotations));
}
