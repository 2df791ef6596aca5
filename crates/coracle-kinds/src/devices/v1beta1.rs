//! The first beta version, which has a request's fields outside `exactly`, and a device's inside `basic`.

use coracle_object::{Value, value};
use coracle_release::Gate;

use super::requests::default_count;
use crate::Alias;
use crate::group::GatedDefault;

pub(super) const CLASS: Alias = Alias::same_fields("resource.k8s.io/v1beta1");

pub(super) const CLAIM: Alias = Alias {
    to_stored: |claim| each_request(claim, nest_request),
    from_stored: |claim| each_request(claim, |request| lift(request, "exactly")),
    ..CLASS
};

pub(super) const TEMPLATE: Alias = Alias {
    to_stored: |template| template.edit("spec", CLAIM.to_stored),
    from_stored: |template| template.edit("spec", CLAIM.from_stored),
    ..CLASS
};

pub(super) const SLICE: Alias = Alias {
    to_stored: |slice| each_device(slice, |device| lift(device, "basic")),
    from_stored: |slice| each_device(slice, nest_device),
    ..CLASS
};

/// A request without a class may be one with alternatives, where the release has those.
pub(crate) const GATED_DEFAULTS: &[GatedDefault] = &[("resource.v1beta1.DeviceRequest", |request, release| {
    if !request["deviceClassName"].is_zero() || !release.has(Gate::ExactDeviceRequests) {
        default_count(request);
    }
})];

fn each_request(claim: &mut Value, change: fn(&mut Value)) {
    let in_devices = |devices: &mut Value| devices.edit("requests", |requests| requests.edit_items(change));
    claim.edit("spec", |spec| spec.edit("devices", in_devices));
}

fn each_device(slice: &mut Value, change: fn(&mut Value)) {
    slice.edit("spec", |spec| spec.edit("devices", |devices| devices.edit_items(change)));
}

/// Moves a child's fields up into its parent.
fn lift(parent: &mut Value, child: &str) {
    let fields = parent.remove(child).unwrap_or_default();
    fields.map().iter().for_each(|(name, field)| parent.set(name, field));
}

fn nest_request(request: &mut Value) {
    let mut exactly = request.clone();
    let [name, choices] = ["name", "firstAvailable"].map(|field| exactly.remove(field));
    let is_stated = exactly.map().values().any(|field| field.is_set() && *field != "");
    *request = value!({ "name": name, "firstAvailable": choices, "exactly": is_stated.then_some(exactly) });
}

fn nest_device(device: &mut Value) {
    let mut basic = device.clone();
    let name = basic.remove("name");
    *device = value!({ "name": name, "basic": basic });
}
