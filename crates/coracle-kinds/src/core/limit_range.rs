//! LimitRange.

use std::collections::BTreeSet;

use coracle_object::{Quantity, Value, names};
use rustc_hash::FxHashSet;

use crate::check::resources::{self, can_overcommit};
use crate::check::{At, metadata, syntax};
use crate::group::TypeDefault;
use crate::{Kind, Traits};

const RATIO: &str = "maxLimitRequestRatio";

/// A list's field, and what messages call its values.
type Bound = (&'static str, &'static str);
const MIN: Bound = ("min", "min");
const MAX: Bound = ("max", "max");
const REQUEST: Bound = ("defaultRequest", "default request");
const DEFAULT: Bound = ("default", "default");

/// The lesser value, the greater, the list at which a breach is reported, and the list whose value is shown.
const ORDER: [(Bound, Bound, Bound, Bound); 6] = [
    (MIN, MAX, MIN, MIN),
    (MIN, REQUEST, REQUEST, REQUEST),
    (REQUEST, MAX, REQUEST, REQUEST),
    (REQUEST, ("default", "default limit"), REQUEST, REQUEST),
    (MIN, DEFAULT, DEFAULT, MIN),
    (DEFAULT, MAX, DEFAULT, MAX),
];

pub(super) const DEFAULTS: &[TypeDefault] = &[("core.v1.LimitRangeItem", |item| {
    if item["type"] == "Container" {
        for (list, source) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            for (name, quantity) in item[source].map().clone().iter() {
                resources::add_missing(item, list, name, quantity);
            }
        }
    }
    resources::round_up_fields(item, &["max", "min", "default", "defaultRequest", RATIO]);
})];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "LimitRange",
    traits: Traits { create_on_update: true, ..Traits::USUAL },
    // Without a name it gets a random one, and its UID is as random as any.
    prepare: |range, _| range.edit("metadata", |metadata| metadata.set_default("name", metadata["uid"].clone())),
    validate_create: |range, _| validate(range),
    validate_update: |range, _| validate(range),
    ..Kind::BASE
};

fn validate(range: At) {
    metadata::standard(range, names::dns_subdomain);
    let mut types = FxHashSet::default();
    range.down("spec.limits").each(|item| {
        let subject = item.field("type");
        let known =
            subject.str().contains('/') || matches!(subject.str(), "Pod" | "Container" | "PersistentVolumeClaim");
        subject
            .passes(|at| at.is(names::qualified_name))
            .is(|_| syntax::shaped(known, "must be a standard limit type or fully qualified"));
        subject.unique_in(&mut types);
        limits(item, subject.str());
    });
}

fn limits(item: At, subject: &str) {
    let rule =
        if matches!(subject, "Pod" | "Container") { resources::container_resource_name } else { resources::name };
    let mut named = BTreeSet::new();
    let mut check_names = |list| {
        for (name, entry) in item.field(list).entries() {
            entry.text_is(name, rule);
            named.insert(name);
        }
    };
    check_names("max");
    check_names("min");
    let mut compared = item.value().clone();
    for list in ["default", "defaultRequest"] {
        if subject == "Pod" {
            item.field(list).optional().forbidden("may not be specified when `type` is 'Pod'");
            compared.remove(list);
        } else {
            check_names(list);
        }
    }
    item.under("limits")
        .when(
            subject == "PersistentVolumeClaim" && item["min"]["storage"].is_null() && item["max"]["storage"].is_null(),
        )
        .missing("either minimum or maximum storage value is required, but neither was provided");
    check_names(RATIO);
    named.into_iter().for_each(|name| consistent(item.holding(&compared), name));
}

fn consistent(item: At, name: &str) {
    let of = |list: &str| item[list][name].quantity();
    for ((lesser, lesser_noun), (greater, greater_noun), (place, _), (shown, _)) in ORDER {
        if let Some((low, high)) = of(lesser).zip(of(greater)).filter(|(low, high)| low > high) {
            let detail = format_args!("{lesser_noun} value {low} is greater than {greater_noun} value {high}");
            item.field(place).key(name).invalid_as(Value::from(of(shown)), detail);
        }
    }
    if let Some(ratio) = of(RATIO) {
        let units = |quantity: Quantity| quantity.nanos() as f64 / 1e9;
        let widest = of("max").zip(of("min")).map_or(f64::NAN, |(max, min)| max.nanos() as f64 / min.nanos() as f64);
        let at = item.field(RATIO).key(name).ensure(units(ratio) >= 1.0, format_args!("ratio {ratio} is less than 1"));
        at.when(units(ratio) > widest).invalid(format_args!("ratio {ratio} is greater than max/min = {widest:.6}"));
    }
    if let Some((limit, request)) = of("default").zip(of("defaultRequest")).filter(|_| !can_overcommit(name)) {
        let detail = format_args!("default value {limit} must equal to defaultRequest value {request} in {name}");
        item.field("defaultRequest").key(name).ensure(limit == request, detail);
    }
}
