//! A claim that is not bound.

use coracle_object::resources::{PODS, PVCS, STORAGE_CLASSES};

use super::{Step, describing, saying};
use crate::cause::{run, say};
use crate::faults::faults;
use crate::references::class_name;
use crate::{Model, Object, is_spent, references};

/// Whether its class makes no volume before a Pod with the claim has been given a node.
pub(super) fn waits_for_a_pod(model: &Model, claim: &Object) -> bool {
    let class = model.named(&STORAGE_CLASSES, "", class_name(claim));
    class.is_some_and(|it| it["volumeBindingMode"] == "WaitForFirstConsumer")
        && claim.meta().annotation("volume.kubernetes.io/selected-node").is_none()
        && claim.at("spec.volumeName").is_zero()
        && !claim.meta().is_terminating()
}

pub(super) fn steps<'a>(model: &'a Model, claim: &'a Object) -> Vec<Step<'a>> {
    if claim.at("status.phase") == "Bound" {
        return Vec::new();
    }
    let found: Vec<_> = faults(model, claim).into_iter().map(Step::of).collect();
    if !found.is_empty() {
        found
    } else if waits_for_a_pod(model, claim) {
        vec![first_consumer(model, claim)]
    } else {
        vec![without_volume(model, claim)]
    }
}

pub(super) fn users<'a>(model: &'a Model, claim: &Object) -> Vec<&'a Object> {
    let uses_it =
        |pod: &&Object| references(&model.catalog, pod).iter().any(|it| it.resource == PVCS && it.name == claim.name());
    model.list(&PODS, claim.namespace()).filter(|pod| !is_spent(pod)).filter(uses_it).collect()
}

fn first_consumer<'a>(model: &'a Model, claim: &Object) -> Step<'a> {
    let pods = users(model, claim);
    if pods.is_empty() {
        let advice = say("Nothing is wrong: it is bound once a Pod that uses it is scheduled.");
        return Step::root("WaitForFirstConsumer", "gets a volume only when a Pod uses it, and none does", advice);
    }
    if pods.iter().all(|pod| pod.at("spec.nodeName").is_set()) {
        let advice = say("Use a nodeSelector in place of nodeName.");
        return Step::root(
            "WaitForFirstConsumer",
            "waits for the scheduler, which its Pod bypasses with nodeName",
            advice,
        );
    }
    Step::waiting("gets a volume only once its Pod is scheduled", pods)
}

fn without_volume<'a>(model: &Model, claim: &Object) -> Step<'a> {
    let complaint = model
        .facts
        .event(claim.uid(), &["ProvisioningFailed", "VolumeMismatch", "FailedBinding", "ClaimLost", "ClaimMisbound"]);
    let class = model.named(&STORAGE_CLASSES, "", class_name(claim));
    let provisioner = class.map(|it| it["provisioner"].str()).filter(|it| *it != "kubernetes.io/no-provisioner");
    let volumes = |text: &str| run(text, "kubectl get persistentvolumes".into());
    if let Some(volume) = claim.at("spec.volumeName").as_str().filter(|it| !it.is_empty()) {
        let message = format!("is not bound to PersistentVolume/{volume}, which it names{}", saying(complaint));
        Step::root(
            "NoVolume",
            message,
            volumes("Check that the volume is free, and has the claim's class, size and modes:"),
        )
    } else if let Some(provisioner) = provisioner {
        let message = format!("waits for the provisioner {provisioner} to make its volume{}", saying(complaint));
        Step::root(
            "Provisioning",
            message,
            describing("Check that the provisioner is running, and read its log:", claim),
        )
    } else if class_name(claim).is_empty() && claim.at("spec.storageClassName").is_null() {
        let advice =
            run("Give it a storageClassName, or make a class the default:", "kubectl get storageclasses".into());
        Step::root("NoVolume", "names no StorageClass, the cluster has no default one, and no volume fits it", advice)
    } else {
        let message =
            format!("finds no free volume that fits, and nothing makes one for the class \"{}\"", class_name(claim));
        Step::root(
            "NoVolume",
            message,
            volumes("Create a volume with its class, size and access modes, or use another class:"),
        )
    }
}
