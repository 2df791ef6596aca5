//! What a claim asks for.

use coracle_object::{Value, names};
use coracle_release::{Gate, Release};
use rustc_hash::FxHashSet;

use super::syntax::{self, keyed};
use super::taints;
use crate::check::At;
use crate::group::TypeDefault;

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("resource.v1.ExactDeviceRequest", default_count),
    ("resource.v1.DeviceSubRequest", default_count),
    ("resource.v1.DeviceToleration", default_operator),
    ("resource.v1beta2.ExactDeviceRequest", default_count),
    ("resource.v1beta2.DeviceSubRequest", default_count),
    ("resource.v1beta2.DeviceToleration", default_operator),
    ("resource.v1beta1.DeviceSubRequest", default_count),
    ("resource.v1beta1.DeviceToleration", default_operator),
];

pub(super) fn default_count(request: &mut Value) {
    request.set_default("allocationMode", "ExactCount");
    if request["allocationMode"] == "ExactCount" {
        request.set_default("count", 1);
    }
}

fn default_operator(toleration: &mut Value) {
    toleration.set_default("operator", "Equal");
}

/// The type table drops all other gated fields. A spec cannot change, so one that has these already keeps them.
pub(super) fn drop_gated_fields(claim: &mut Value, old: &Value, release: &Release) {
    if !release.has(Gate::GatedDeviceRequestFieldsDropped) || claim["spec"] == old["spec"] {
        return;
    }
    let drop_tolerations = |request: &mut Value| _ = request.remove("tolerations");
    let in_request = |request: &mut Value| {
        request.edit("exactly", drop_tolerations);
        request.edit("firstAvailable", |choices| choices.edit_items(drop_tolerations));
    };
    let in_devices = |devices: &mut Value| {
        if !release.has(Gate::DRADeviceTaints) {
            devices.edit("requests", |requests| requests.edit_items(in_request));
        }
        if !release.has(Gate::DRAConsumableCapacity) {
            devices.edit("constraints", |constraints| constraints.edit_items(|it| _ = it.remove("distinctAttribute")));
        }
    };
    claim.edit("spec", |spec| spec.edit("devices", in_devices));
}

/// The names by which other parts of a claim can refer to its requests.
pub(super) struct Requests<'a>(FxHashSet<(&'a str, Option<&'a str>)>);

impl<'a> Requests<'a> {
    pub fn of(spec: &'a Value) -> Requests<'a> {
        let names = |request: &'a Value| {
            let choices = request["firstAvailable"].items().iter().map(|choice| Some(choice["name"].str()));
            choices.chain([None]).map(|choice| (request["name"].str(), choice))
        };
        Requests(spec.at("devices.requests").items().iter().flat_map(names).collect())
    }

    pub fn reference(&self, name: At) {
        let parts = name.str().split('/');
        let well_formed = parts.clone().count() <= 2;
        parts.for_each(|part| _ = name.when(well_formed).text_is(part, names::dns_label));
        let key = name.str().split_once('/').map_or((name.str(), None), |(request, choice)| (request, Some(choice)));
        name.ensure(
            well_formed && self.0.contains(&key),
            "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
        );
    }

    /// The `requests` that a constraint or a configuration applies to.
    pub fn listed_in(&self, holder: At) {
        keyed(holder.field("requests"), 32, "", |name| self.reference(name));
    }
}

/// A `ResourceClaimSpec`.
pub(super) fn spec(spec: At, stored: bool) {
    let (devices, known) = (spec.field("devices"), Requests::of(spec.value()));
    keyed(devices.field("requests"), 32, "name", request);
    let constraint = |constraint: At| {
        known.listed_in(constraint);
        let distinct = constraint["matchAttribute"].is_null() && constraint["distinctAttribute"].is_set();
        if constraint.has(Gate::DRAConsumableCapacity) && !distinct && constraint["matchAttribute"].is_null() {
            return constraint.missing(
                r#"exactly one of "matchAttribute" or "distinctAttribute" is required, but multiple fields are set"#,
            );
        }
        let name = constraint.field(if distinct { "distinctAttribute" } else { "matchAttribute" }).required_pointer("");
        syntax::attribute_name(name, name.str());
        name.optional().ensure(name.str().contains('/'), "must include a domain");
    };
    devices.field("constraints").each(constraint).at_most_items(32);
    devices
        .field("config")
        .each(|it| syntax::configuration(it.with(|it| known.listed_in(it)), stored))
        .at_most_items(32);
}

fn request(request: At) {
    const ONE: &str = "exactly one of `exactly` or `firstAvailable` is required";
    request.field("name").is(names::dns_label);
    let (choices, exactly) = (request.field("firstAvailable"), request.field("exactly"));
    keyed(choices, 8, "name", |choice| {
        choice.field("name").is(names::dns_label);
        wanted_devices(choice);
    });
    if request.has(Gate::ExactDeviceRequests) { exactly } else { exactly.unnamed() }.if_set().with(wanted_devices);
    match (!choices.is_zero(), exactly.is_set()) {
        (false, false) => request.missing(ONE),
        (true, true) => request.invalid_as(Value::Null, format_args!("{ONE}, but multiple fields are set")),
        _ => {}
    }
}

fn wanted_devices(request: At) {
    request.field("deviceClassName").required().is(names::dns_subdomain);
    request.field("selectors").with(syntax::selectors);
    let mode = request.field("allocationMode").one_of(&["All", "ExactCount"]);
    let count = request.field("count");
    count.ensure(*mode != "All" || count.is_zero(), "must not be specified when allocationMode is 'All'");
    count.ensure(*mode != "ExactCount" || count.int() > 0, "must be greater than zero");
    for toleration in request.field("tolerations").items() {
        toleration.field("key").optional().is(names::qualified_name);
        let operator = toleration.field("operator").one_of(&["Equal", "Exists"]);
        let value = toleration.field("value").optional();
        value.ensure(*operator != "Exists", "must be empty for operator `Exists`");
        value.when(*operator == "Equal").is(names::label_value);
        toleration.field("effect").optional().with(taints::effect);
    }
}
