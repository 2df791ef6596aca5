//! The two-way link between a claim and a volume.

use coracle_object::{Key, Quantity, Value, value};

use crate::cluster::Item;
use crate::engine::{Action, Plan};

pub const COMPLETED: &str = "pv.kubernetes.io/bind-completed";
const BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
const CAPACITY_BEFORE_RESIZE: &str = "volume.alpha.kubernetes.io/pre-resize-capacity";

pub fn claim_key(volume: &Item) -> Option<Key> {
    volume["spec"].get("claimRef").map(|claim| Key::new(claim["namespace"].str(), claim["name"].str()))
}

/// A reference without a UID is for any claim of its name.
pub fn is_reserved_for(volume: &Item, claim: &Item) -> bool {
    let uid = volume.at("spec.claimRef.uid");
    claim_key(volume).is_some_and(|key| key == claim.key) && (uid.is_null() || *uid == claim.uid.as_str())
}

pub fn requested(claim: &Item) -> Quantity {
    claim.at("spec.resources.requests.storage").quantity().unwrap_or_default()
}

pub fn capacity(volume: &Item) -> Quantity {
    volume.at("spec.capacity.storage").quantity().unwrap_or_default()
}

/// The volume's half of the link comes first, because its revision decides between rival claims.
pub fn bind(volume: &Item, claim: &Item, plan: &mut Plan) {
    plan.extend(reserve(volume, claim));
    plan.then().extend(enter(volume, "Bound", None).map(Action::at_any_revision));
    let mut bound = claim.value.clone();
    if claim["spec"]["volumeName"] != volume.name() {
        bound["spec"].set("volumeName", volume.name());
        bound["metadata"]["annotations"].set_default(BY_CONTROLLER, "yes");
    }
    bound["metadata"]["annotations"].set_default(COMPLETED, "yes");
    plan.then().extend((bound != claim.value).then(|| Action::update(claim, bound)));

    let (phase, spec) = (&claim["status"]["phase"], &volume["spec"]);
    let mut status = value!({ "phase": "Bound", "accessModes": &spec["accessModes"] });
    // Once bound, the capacity and the attributes are for a resizer to report.
    if *phase != "Bound" {
        let before = volume.meta().annotation(CAPACITY_BEFORE_RESIZE).and_then(|size| size.parse().ok());
        status.set("capacity", value!({ "storage": before.unwrap_or(capacity(volume)) }));
    }
    if *phase == "Pending" {
        status.set("currentVolumeAttributesClassName", &spec["volumeAttributesClassName"]);
    }
    if status.map().iter().any(|(name, wanted)| claim["status"][name] != *wanted) {
        plan.then().add(Action::patch(claim, value!({ "status": status })).through("status").at_any_revision());
    }
}

/// Points the volume at the claim, unless it already does.
pub fn reserve(volume: &Item, claim: &Item) -> Option<Action> {
    let mut reserved = volume.value.clone();
    if !is_reserved_for(volume, claim) {
        reserved["metadata"]["annotations"].set_default(BY_CONTROLLER, "yes");
    } else if volume.at("spec.claimRef.uid").is_set() {
        return None;
    }
    reserved["spec"].set("claimRef", claim.reference());
    Some(Action::update(volume, reserved))
}

/// Undoes the controller's part of the volume's link; what a user wrote stays.
pub fn unbind(volume: &Item) -> Action {
    let mut free = volume.value.clone();
    let was_ours = free["metadata"]["annotations"].remove(BY_CONTROLLER).is_some();
    free.set_at(if was_ours { "spec.claimRef" } else { "spec.claimRef.uid" }, Value::Null);
    Action::update(volume, free)
}

/// Moves a volume to a phase that it is not yet in.
pub fn enter(volume: &Item, phase: &str, message: Option<&str>) -> Option<Action> {
    let mut status = value!({ "phase": phase });
    status["message"] = message.into();
    (volume["status"]["phase"] != phase).then(|| Action::patch(volume, value!({ "status": status })).through("status"))
}
