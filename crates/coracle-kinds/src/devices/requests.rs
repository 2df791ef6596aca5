//! What a claim asks for.

use coracle_object::{Value, names};
use rustc_hash::FxHashSet;

use super::syntax::{self, keyed};
use crate::check::At;
use crate::group::TypeDefault;

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("resource.v1.ExactDeviceRequest", default_count),
    ("resource.v1.DeviceSubRequest", default_count),
    ("resource.v1.DeviceToleration", |toleration| toleration.set_default("operator", "Equal")),
];

fn default_count(request: &mut Value) {
    request.set_default("allocationMode", "ExactCount");
    if request["allocationMode"] == "ExactCount" {
        request.set_default("count", 1);
    }
}

/// Sharing a device's capacity needs a feature that is off.
pub(super) fn drop_gated_fields(spec: &mut Value) {
    let drop_capacity = |request: &mut Value| _ = request.remove("capacity");
    let in_request = |request: &mut Value| {
        request.edit("exactly", drop_capacity);
        request.edit("firstAvailable", |choices| choices.edit_items(drop_capacity));
    };
    spec.edit("devices", |devices| devices.edit("requests", |requests| requests.edit_items(in_request)));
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
    exactly.if_set().with(wanted_devices);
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
        toleration.field("effect").optional().one_of(&["NoExecute", "NoSchedule"]);
    }
}
