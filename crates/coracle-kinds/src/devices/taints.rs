//! A device's taints, and the DeviceTaintRule that adds one to the devices that it selects.

use coracle_object::{Value, names};
use coracle_release::Gate;

use super::{BETA_2, syntax};
use crate::check::conditions::conditions;
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::pod::volume::disks::csi_driver_name;
use crate::table::{AGE, Column, NAME, age};
use crate::{Alias, Kind, Part, Write};

/// A rule's writer owns the default of `timeAdded`, and defaults have no clock. So this stands in until admission.
const TIME_TO_COME: &str = "1970-01-01T00:00:01Z";

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("resource.v1.DeviceTaintRuleSpec", default_time),
    ("resource.v1beta2.DeviceTaintRuleSpec", default_time),
    ("resource.v1alpha3.DeviceTaintRuleSpec", default_time),
];

/// It is stored in the only version that can select by class and by CEL, as the first releases do.
pub(super) static RULE: Kind = Kind {
    api_version: "resource.k8s.io/v1alpha3",
    name: "DeviceTaintRule",
    aliases: &[Alias::same_fields("resource.k8s.io/v1"), BETA_2],
    generation: &["spec"],
    default_times: |rule, now| {
        if *rule.at("spec.taint.timeAdded") == TIME_TO_COME {
            rule.set_at("spec.taint.timeAdded", now);
        }
    },
    prepare,
    validate_create: |rule, _| {
        metadata::standard(rule, names::dns_subdomain);
        spec(rule.field("spec"));
    },
    validate_update: |rule, _| spec(rule.with(metadata::standard_update).field("spec")),
    parts: &[Part {
        validate: |rule, _| {
            _ = rule.with(metadata::standard_update).down("status.conditions").with(conditions).at_most_items(8)
        },
        ..Part::STATUS_ONLY
    }],
    columns: &[
        NAME,
        Column::string("Key", "The taint's key.", |rule, _| rule.at("spec.taint.key").str().into()),
        Column::string("Value", "The taint's value.", |rule, _| rule.at("spec.taint.value").str().into()),
        Column::string("Effect", "The taint's effect.", |rule, _| rule.at("spec.taint.effect").str().into()),
        Column::string("TimeAdded", "The time since it was added.", |rule, now| {
            age(rule.at("spec.taint.timeAdded"), now).into()
        }),
        AGE,
    ],
    ..super::BASE
};

fn default_time(spec: &mut Value) {
    spec.edit("taint", |taint| taint.set_default("timeAdded", TIME_TO_COME));
}

fn prepare(rule: &mut Value, write: &Write) {
    let (taint, old) = (rule.at("spec.taint"), write.old.at("spec.taint"));
    let has_new_effect = taint["effect"] != old["effect"] && taint["timeAdded"] == old["timeAdded"];
    let is_unstated = taint["timeAdded"].is_null() || taint["timeAdded"] == TIME_TO_COME;
    if is_unstated || (has_new_effect && write.release.has(Gate::DeviceTaintTimeFollowsEffect)) {
        rule.set_at("spec.taint.timeAdded", write.now);
    }
}

fn spec(spec: At) {
    let selector = spec.field("deviceSelector");
    selector.field("deviceClassName").if_set().is(names::dns_subdomain);
    selector.field("driver").if_set().with(csi_driver_name);
    selector.field("pool").if_set().with(syntax::pool_name);
    selector.field("device").if_set().is(names::dns_label);
    selector.field("selectors").with(syntax::selectors);
    let (all, is_narrowed) = (selector.field("all"), selector.count_set(&["driver", "pool", "device"]) > 0);
    all.ensure(!(all.bool() && is_narrowed), "must not be combined with driver, pool, or device");
    taint(spec.field("taint"));
}

pub(super) fn taint(taint: At) {
    taint.field("key").is(names::qualified_name);
    taint.field("value").is(names::label_value);
    taint.field("effect").required().with(effect);
}

pub(super) fn effect(effect: At) {
    let effects = ["NoExecute", "NoSchedule", "None"];
    effect.one_of(if effect.has(Gate::DeviceTaintEffectNone) { &effects } else { &effects[..2] });
}
