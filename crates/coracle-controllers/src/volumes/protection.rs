//! Holds a PersistentVolumeClaim while a Pod uses it, a PersistentVolume while it is bound, and a
//! VolumeAttributesClass while either names it.

use coracle_object::resources::{ATTRIBUTES_CLASSES, PODS, PVCS, PVS};
use coracle_object::{GroupResource, Key, conditions};
use coracle_ownership::protection::{
    ATTRIBUTES_FINALIZER, CLAIM_FINALIZER, VOLUME_FINALIZER, attributes_classes, holds_claim,
};
use coracle_release::Gate;

use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec, Tier};
use crate::pod::Pod;

pub static CLAIMS_SPEC: Spec = Spec {
    tier: Tier::Ownership,
    ..Spec::new("volume-protection", "pvc-protection-controller", |_| {
        Box::new(Protection { resource: &PVCS, finalizer: CLAIM_FINALIZER, is_in_use: is_mounted })
    })
};

pub static VOLUMES_SPEC: Spec = Spec {
    tier: Tier::Ownership,
    ..Spec::new("volume-protection", "pv-protection-controller", |_| {
        let is_in_use = |volume: &Item, _: &Cluster| volume["status"]["phase"] == "Bound";
        Box::new(Protection { resource: &PVS, finalizer: VOLUME_FINALIZER, is_in_use })
    })
};

pub static ATTRIBUTES_SPEC: Spec = Spec {
    tier: Tier::Ownership,
    ..Spec::new("volume-protection", "volumeattributesclass-protection-controller", |_| {
        let is_in_use = |class: &Item, cluster: &Cluster| {
            cluster
                .all(&PVCS)
                .chain(cluster.all(&PVS))
                .flat_map(|user| attributes_classes(user))
                .any(|name| name == class.name())
        };
        Box::new(Protection { resource: &ATTRIBUTES_CLASSES, finalizer: ATTRIBUTES_FINALIZER, is_in_use })
    })
};

struct Protection {
    resource: &'static GroupResource,
    finalizer: &'static str,
    is_in_use: fn(&Item, &Cluster) -> bool,
}

impl Controller for Protection {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(self.resource) {
            queue.add(&item.key);
        } else if *self.resource == PVCS && change.is(&PODS) && may_change_use(change, context) {
            Pod(item).claims().for_each(|claim| queue.add(&item.sibling(&claim)));
        } else if *self.resource == ATTRIBUTES_CLASSES && (change.is(&PVCS) || change.is(&PVS)) {
            change
                .old
                .into_iter()
                .flat_map(|user| attributes_classes(user))
                .for_each(|class| queue.add(&Key::parse(class)));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(item) = context.cluster.get(self.resource, key) else { return };
        match (item.is_terminating(), item.meta().has_finalizer(self.finalizer)) {
            (false, false) => plan.add(Action::add_finalizer(item, self.finalizer)),
            (true, true) if !(self.is_in_use)(item, context.cluster) => {
                plan.add(Action::remove_finalizer(item, self.finalizer))
            }
            (false, true)
                if *self.resource == PVCS && context.release.has(Gate::PersistentVolumeClaimUnusedSinceTime) =>
            {
                report_use(item, context, plan);
            }
            _ => {}
        }
    }
}

fn may_change_use(pod: &Change, context: &Context) -> bool {
    let is_reported = context.release.has(Gate::PersistentVolumeClaimUnusedSinceTime);
    pod.new.is_none() || pod.item.is_terminating() || is_reported && pod.touches(&["status.phase"])
}

/// The `Unused` condition of a bound claim.
fn report_use(claim: &Item, context: &Context, plan: &mut Plan) {
    let condition = match context.cluster.pods_claiming(&claim.key).all(|pod| Pod(pod).is_finished()) {
        true => conditions::new("Unused", true, "NoPodsUsingPVC", "No pods are currently referencing this PVC"),
        false => conditions::new("Unused", false, "PodUsingPVC", "A pod is currently referencing this PVC"),
    };
    let mut status = claim["status"].clone();
    if status["phase"] == "Bound" && conditions::find(&status, "Unused")["status"] != condition["status"] {
        conditions::set(&mut status, condition, context.now);
        plan.add(Action::update_status(claim, status));
    }
}

fn is_mounted(claim: &Item, cluster: &Cluster) -> bool {
    cluster.pods_claiming(&claim.key).any(|pod| holds_claim(pod, claim.meta()))
}
