//! ResourceSlice.

use coracle_object::{Value, names};

use super::syntax::{self, drop_fields, keyed};
use crate::check::placement::node_selector;
use crate::check::syntax::is_made_of;
use crate::check::{At, metadata};
use crate::pod::volume::disks::csi_driver_name;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Selectable, Write};

const GATED_IN_DEVICES: &[&str] = &[
    "taints",
    "consumesCounters",
    "nodeName",
    "nodeSelector",
    "allNodes",
    "bindingConditions",
    "bindingFailureConditions",
    "bindsToNode",
    "allowMultipleAllocations",
];

pub(super) static KIND: Kind = Kind {
    name: "ResourceSlice",
    generation: &["spec"],
    default_times: |slice, now| {
        let in_taints = |taints: &mut Value| taints.edit_items(|taint| taint.set_default("timeAdded", now));
        let in_devices = |devices: &mut Value| devices.edit_items(|device| device.edit("taints", in_taints));
        slice.edit("spec", |spec| spec.edit("devices", in_devices));
    },
    prepare,
    validate_create: |slice, _| {
        metadata::standard(slice, names::dns_subdomain);
        spec(slice.field("spec"));
    },
    validate_update: |slice, _| spec(slice.with(metadata::standard_update).field("spec")),
    selectable: &[Selectable::Path("spec.nodeName"), Selectable::Path("spec.driver")],
    columns: &[
        NAME,
        Column::string("Node", "The node that has the devices.", |slice, _| slice.at("spec.nodeName").str().into()),
        Column::string("Driver", "The driver that offers them.", |slice, _| slice.at("spec.driver").clone()),
        Column::string("Pool", "The pool that they are in.", |slice, _| slice.at("spec.pool.name").clone()),
        AGE,
    ],
    ..super::BASE
};

fn prepare(slice: &mut Value, write: &Write) {
    // Upstream counts a change even if it is then dropped.
    if !write.is_create() && write.changes(slice, "spec") {
        slice.set_at("metadata.generation", write.old.meta().generation().saturating_add(1));
    }
    let in_device = |device: &mut Value| {
        drop_fields(device, GATED_IN_DEVICES);
        device.edit("capacity", |all| all.map_mut().iter_mut().for_each(|(_, it)| drop_fields(it, &["requestPolicy"])));
    };
    slice.edit("spec", |spec| {
        drop_fields(spec, &["sharedCounters", "perDeviceNodeSelection"]);
        spec.edit("devices", |devices| devices.edit_items(in_device));
    });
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
    keyed(spec.field("devices"), 128, "name", device);
}

fn nodes(spec: At) {
    const ONE: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let [name, selector, all] = ["nodeName", "nodeSelector", "allNodes"].map(|name| spec.field(name).if_set());
    name.ensure(!name.is_zero(), "must be either unset or set to a non-empty string")
        .optional()
        .is(names::dns_subdomain);
    let terms = selector.with(node_selector).field("nodeSelectorTerms");
    terms.ensure(terms.items().len() == 1, "must have exactly one node selector term");
    all.ensure(all.bool(), "must be either unset or set to true");
    let ways = [("`nodeName`", !name.is_zero()), ("`nodeSelector`", selector.is_set()), ("`allNodes`", all.bool())];
    let used: Vec<_> = ways.into_iter().filter_map(|(way, used)| used.then_some(way)).collect();
    spec.when(used.is_empty()).missing(ONE);
    spec.when(used.len() > 1)
        .invalid_as(format!("{{{}}}", used.join(", ")), format_args!("{ONE}, but multiple fields are set"));
}

fn device(device: At) {
    const ONE_VALUE: &str = "exactly one value must be specified";
    device.field("name").is(names::dns_label);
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
    device.field("capacity").entries().for_each(|entry| _ = named_entry(entry));
}

/// Checks an entry's key, and leaves the middle of a long one out of its path.
fn named_entry<'a>((name, mut entry): (&str, At<'a>)) -> At<'a> {
    if name.len() > 96 {
        let (start, end) = (name.floor_char_boundary(47), name.ceil_char_boundary(name.len() - 46));
        entry = entry.named(&format!("[{}...{}]", &name[..start], &name[end..]));
    }
    syntax::attribute_name(entry, name);
    entry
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
