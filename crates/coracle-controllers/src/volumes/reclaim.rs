//! What a volume needs next: to be offered, to be let go of, or to be reclaimed.

use coracle_object::resources::{NODES, PVCS};
use coracle_object::text::quote;

use super::binding::{claim_key, enter, unbind};
use super::plugins;
use crate::cluster::{Cluster, Item};
use crate::engine::{Action, Plan};
use crate::events::Event;
use crate::is_simulated;

pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

const UNEMPTIED: &str =
    "Coracle cannot empty a volume that a real node may have written to; empty it, and then remove its spec.claimRef";

pub fn plan(volume: &Item, cluster: &Cluster, can_recycle: bool, plan: &mut Plan) {
    let Some(uid) = volume.at("spec.claimRef.uid").as_str() else {
        return plan.extend(enter(volume, "Available", None));
    };
    if cluster.lacks_uid(uid) {
        return;
    }
    let claim = claim_key(volume).and_then(|key| cluster.get(&PVCS, &key)).filter(|claim| claim.uid == uid);
    let was_made_for_it = volume.meta().annotation(PROVISIONED_BY).is_some() && policy(volume) == "Delete";
    match claim.map(|claim| (claim, claim["spec"]["volumeName"].str())) {
        Some((claim, "")) if claim["spec"]["volumeMode"] != volume["spec"]["volumeMode"] => {
            warn_of_mode(volume, claim, plan)
        }
        // The claim's own plan completes the link.
        Some((_, name)) if name.is_empty() || name == volume.name() => {}
        Some(_) if !was_made_for_it => plan.add(unbind(volume)),
        _ if !matches!(volume["status"]["phase"].str(), "Released" | "Failed") => {
            plan.extend(enter(volume, "Released", None))
        }
        _ if volume.meta().annotation("pv.kubernetes.io/migrated-to").is_some() => {}
        _ if policy(volume) == "Delete" => delete(volume, plan),
        _ if policy(volume) == "Recycle" => recycle(volume, cluster, can_recycle, plan),
        _ => {}
    }
}

pub fn policy(volume: &Item) -> &str {
    volume["spec"]["persistentVolumeReclaimPolicy"].str()
}

fn warn_of_mode(volume: &Item, claim: &Item, plan: &mut Plan) {
    let [volume_name, claim_name] = [volume, claim].map(|it| format!(" {}", quote(it.name())));
    for (about, volume, claim) in [(volume, "", claim_name.as_str()), (claim, volume_name.as_str(), "")] {
        let message = format!(
            "Cannot bind PersistentVolume{volume} to requested PersistentVolumeClaim{claim} due to incompatible volumeMode."
        );
        plan.event(Event::warning(about, "VolumeMismatch", message));
    }
}

/// No file is touched: only the object goes.
fn delete(volume: &Item, plan: &mut Plan) {
    let spec = &volume["spec"];
    let problem = match (volume.meta().annotation(PROVISIONED_BY), spec["hostPath"]["path"].as_str()) {
        (Some(provisioner), _) if !["", "kubernetes.io/host-path"].contains(&provisioner) => {
            plugins::external_name(provisioner).err()
        }
        (_, Some(path)) if path.split_once("/tmp/").is_some_and(|(_, rest)| !rest.is_empty()) => {
            return plan.extend((!volume.is_terminating()).then(|| Action::delete(volume)));
        }
        (_, Some(path)) => Some(format!("host_path deleter only supports /tmp/.+ but received provided {path}")),
        _ if spec["csi"].is_set() => None,
        _ => {
            let lacking = if spec["nfs"].is_set() { "deletable volume plugin" } else { "volume plugin" };
            Some(format!(
                "error getting deleter volume plugin for volume {}: no {lacking} matched",
                quote(volume.name())
            ))
        }
    };
    plan.extend(problem.and_then(|problem| fail(volume, "VolumeFailedDelete", &problem)));
}

/// Upstream runs a Pod that empties the volume, so it needs a node.
fn recycle(volume: &Item, cluster: &Cluster, can_recycle: bool, plan: &mut Plan) {
    let is_real = |node: &Item| !is_simulated(&node.value);
    if volume["spec"]["hostPath"].is_null() && volume["spec"]["nfs"].is_null() {
        plan.extend(fail(volume, "VolumeFailedRecycle", "No recycler plugin found for the volume!"));
    } else if volume["status"]["message"] == UNEMPTIED || cluster.all(&NODES).any(is_real) {
        // Real files would pass to the next claim. That stays so if the node goes.
        plan.extend(fail(volume, "VolumeFailedRecycle", UNEMPTIED));
    } else if can_recycle {
        plan.add(unbind(volume).noting_success(Event::normal(volume, "VolumeRecycled", "Volume recycled")));
    }
}

fn fail(volume: &Item, reason: &'static str, message: &str) -> Option<Action> {
    Some(enter(volume, "Failed", Some(message))?.noting_success(Event::warning(volume, reason, message)))
}
