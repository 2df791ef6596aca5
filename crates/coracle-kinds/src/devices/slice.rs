//! ResourceSlice.

use coracle_object::time::Timestamp;
use coracle_object::{Value, names};
use coracle_release::Gate;

use super::syntax::{self, keyed};
use super::{BETA_2, capacity, counters, taints, v1beta1};
use crate::check::placement::node_selector;
use crate::check::syntax::is_made_of;
use crate::check::{At, metadata};
use crate::pod::volume::disks::csi_driver_name;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Selectable, Write};

/// The ways to say which nodes reach a device.
const WAYS: [&str; 4] = ["nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"];

pub(super) static KIND: Kind = Kind {
    name: "ResourceSlice",
    generation: &["spec"],
    aliases: &[BETA_2, v1beta1::SLICE],
    prepare_as_sent: count_generation,
    default_times: date_taints,
    prepare: |slice, write| date_taints(slice, write.now),
    validate_create: |slice, _| {
        metadata::standard(slice, names::dns_subdomain);
        spec(slice.field("spec"));
    },
    validate_update: |slice, _| spec(slice.with(metadata::standard_update).field("spec")),
    selectable: &[
        Selectable::Path("spec.nodeName"),
        Selectable::Path("spec.driver"),
        Selectable::Gated("spec.pool.name", Gate::PoolNameSelector),
    ],
    columns: &[
        NAME,
        Column::string("Node", "The node that has the devices.", |slice, _| slice.at("spec.nodeName").str().into()),
        Column::string("Driver", "The driver that offers them.", |slice, _| slice.at("spec.driver").clone()),
        Column::string("Pool", "The pool that they are in.", |slice, _| slice.at("spec.pool.name").clone()),
        AGE,
    ],
    ..super::BASE
};

/// Upstream counts a change even if it is then dropped.
fn count_generation(slice: &mut Value, write: &Write) {
    if !write.is_create() && write.changes(slice, "spec") {
        slice.set_at("metadata.generation", write.old.meta().generation().saturating_add(1));
    }
}

fn date_taints(slice: &mut Value, now: Timestamp) {
    let in_device = |device: &mut Value| {
        device.edit("taints", |taints| taints.edit_items(|taint| taint.set_default("timeAdded", now)));
    };
    slice.edit("spec", |spec| spec.edit("devices", |devices| devices.edit_items(in_device)));
}

fn spec(spec: At) {
    spec.field("driver").with(csi_driver_name);
    let pool = spec.field("pool");
    pool.field("name").with(syntax::pool_name);
    pool.field("resourceSliceCount").ensure(pool["resourceSliceCount"].int() > 0, "must be greater than zero");
    pool.field("generation").ensure(pool["generation"].int() >= 0, "must be greater than or equal to zero");
    for path in ["pool.name", "driver", "nodeName"] {
        spec.when(spec.old().is_set()).down(path).immutable();
    }
    nodes(spec);
    let is_advanced = |device: &Value| !device["taints"].is_zero() || !device["consumesCounters"].is_zero();
    let is_limited = spec.has(Gate::DeviceCountersAcrossSlices) && spec["devices"].items().iter().any(is_advanced);
    keyed(spec.field("devices"), if is_limited { 64 } else { 128 }, "name", |each| {
        each.field("name").is(names::dns_label);
        device(if each.has(Gate::ExactDeviceRequests) { each } else { each.under("basic") });
        own_nodes(each, spec["perDeviceNodeSelection"].bool());
    });
    counters::validate(spec);
}

fn nodes(spec: At) {
    const ONE: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let [name, selector, all] = ["nodeName", "nodeSelector", "allNodes"].map(|name| spec.field(name).if_set());
    name.ensure(!name.is_zero(), "must be either unset or set to a non-empty string")
        .optional()
        .is(names::dns_subdomain);
    let terms = selector.with(node_selector).field("nodeSelectorTerms");
    terms.ensure(terms.items().len() == 1, "must have exactly one node selector term");
    for flag in [all, spec.field("perDeviceNodeSelection").if_set()] {
        flag.ensure(flag.bool(), "must be either unset or set to true");
    }
    one_way(spec, ONE, &format!("{ONE}, but multiple fields are set"));
}

fn device(device: At) {
    const ONE_VALUE: &str = "exactly one value must be specified";
    let count = device["attributes"].map().len() + device["capacity"].map().len();
    device.when(count > 32).invalid_as(count, "the total number of attributes and capacities must not exceed 32");
    for attribute in device.field("attributes").entries().map(named_entry) {
        attribute.field("string").at_most_bytes(64);
        let version = attribute.field("version").if_set();
        version
            .ensure(is_semantic_version(version.str()), "must be a string compatible with semver.org spec 2.0.0")
            .at_most_bytes(64);
        attribute.required_because(ONE_VALUE).ensure(attribute.map().len() == 1, ONE_VALUE);
    }
    for capacity in device.field("capacity").entries().map(named_entry) {
        capacity::validate(capacity, device["allowMultipleAllocations"].bool());
    }
    let most_taints = if device.has(Gate::DeviceTaintEffectNone) { 16 } else { 4 };
    device.field("taints").each(taints::taint).at_most_items(most_taints);
    syntax::binding_conditions(device);
}

fn named_entry<'a>(entry: (&str, At<'a>)) -> At<'a> {
    syntax::shortened(entry, 96).with(|at| syntax::attribute_name(at, entry.0))
}

/// The nodes that reach one device, where the slice leaves that to each.
fn own_nodes(device: At, is_per_device: bool) {
    const ONE: &str = "exactly one of `nodeName`, `nodeSelector`, or `allNodes` is required when `perDeviceNodeSelection` is set to true in the ResourceSlice spec";
    const NONE: &str = "`nodeName`, `nodeSelector` and `allNodes` can only be set if `perDeviceNodeSelection` is set to true in the ResourceSlice spec";
    if !is_per_device {
        return device.when(device.count_set(&WAYS[..3]) > 0).invalid_as(Value::Null, NONE);
    }
    let [name, selector, all] = ["nodeName", "nodeSelector", "allNodes"].map(|name| device.field(name).if_set());
    name.ensure(!name.is_zero(), "must not be empty").optional().is(names::dns_subdomain);
    selector.with(node_selector);
    all.ensure(all.bool(), "must be either unset or set to true");
    one_way(device, ONE, ONE);
}

fn one_way(holder: At, if_none: &str, if_several: &str) {
    let is_used = |way: &&str| !holder[*way].is_zero() || holder[*way].as_map().is_some();
    let used: Vec<_> = WAYS.into_iter().filter(is_used).map(|way| format!("`{way}`")).collect();
    holder.when(used.is_empty()).missing(if_none);
    holder.when(used.len() > 1).invalid_as(format!("{{{}}}", used.join(", ")), if_several);
}

fn is_semantic_version(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_word = |part: &str| is_made_of(part, b"-");
    let is_unpadded = |part: &str| is_word(part) && (part == "0" || !part.starts_with('0') || !is_digits(part));
    let (release, build) = text.split_once('+').unwrap_or((text, "0"));
    let (numbers, preview) = release.split_once('-').unwrap_or((release, "0"));
    numbers.split('.').count() == 3
        && numbers.split('.').all(|part| is_digits(part) && is_unpadded(part))
        && preview.split('.').all(is_unpadded)
        && build.split('.').all(is_word)
}
