//! The rules of what an autoscaler measures.

use coracle_object::{names, split_api_version};
use coracle_release::Gate;

use crate::check::{At, resources};

/// Each `type`, the field that describes it, and that field's rules.
type Source = (&'static str, &'static str, fn(At));

pub(super) const SOURCES: [Source; 5] = [
    ("Object", "object", object),
    ("External", "external", external),
    ("Pods", "pods", pods),
    ("Resource", "resource", resource),
    ("ContainerResource", "containerResource", container_resource),
];
const TYPES: &[&str] = &["ContainerResource", "External", "Object", "Pods", "Resource"];

pub(super) fn reference(reference: At, needs_group: bool) {
    reference.field("kind").required().is(names::path_segment);
    reference.field("name").required().is(names::path_segment);
    let api_version = reference.field("apiVersion").when(reference.has(Gate::AutoscalerApiVersionValidated));
    match split_api_version(api_version.str()) {
        (_, version) if version.contains('/') => {
            api_version.invalid(format_args!("unexpected GroupVersion string: {}", api_version.str()));
        }
        ("", _) if needs_group => api_version.invalid("apiVersion must specify API group"),
        _ => {}
    }
}

pub(super) fn validate(metric: At) {
    let kind = metric.field("type");
    kind.required_because("must specify a metric source type");
    kind.one_of(TYPES);
    let given = SOURCES.iter().filter(|(_, field, _)| metric[*field].is_set());
    given.clone().take(1).for_each(|(_, field, rules)| rules(metric.field(field)));
    match SOURCES.iter().find(|(name, ..)| *kind == *name) {
        Some((_, field, _)) => {
            metric.field(field).required_pointer("must populate information for the given metric source");
        }
        None => kind.unsupported(TYPES),
    }
    if given.clone().count() > 1 {
        for (_, field, _) in given.filter(|(name, ..)| *kind != *name) {
            metric.field(field).forbidden("must populate the given metric source only");
        }
    }
}

fn object(source: At) {
    reference(source.field("describedObject"), false);
    let target = named_target(source).when(source.at("target.value").is_null());
    target.field("averageValue").required_pointer("must set either a target value or averageValue");
}

fn external(source: At) {
    let target = named_target(source);
    let (total, average) = (target.field("value"), target.field("averageValue"));
    average.when(total.is_null()).required_pointer("must set either a target value for metric or a per-pod target");
    total.if_set().when(average.is_set()).forbidden("may not set both a target value for metric and a per-pod target");
}

fn pods(source: At) {
    named_target(source).field("averageValue").required_pointer("must specify a positive target averageValue");
}

fn resource(source: At) {
    source.field("name").required_because("must specify a resource name");
    resource_target(source);
}

fn container_resource(source: At) {
    source.field("name").required_because("must specify a resource name").is(resources::container_resource_name);
    source.field("container").required_because("must specify a container").is(names::dns_label);
    resource_target(source);
}

fn resource_target(source: At) {
    let target = target(source);
    let (share, raw) = (target.field("averageUtilization"), target.field("averageValue"));
    share.when(raw.is_null()).required_pointer("must set either a target raw value or a target utilization");
    raw.if_set().when(share.is_set()).forbidden("may not set both a target raw value and a target utilization");
}

fn named_target(source: At) -> At {
    source.down("metric.name").required_because("must specify a metric name").is(names::path_segment);
    target(source)
}

fn target(source: At) -> At {
    let target = source.field("target");
    let kind = target.field("type");
    kind.required_because("must specify a metric target type");
    let known = matches!(kind.str(), "Utilization" | "Value" | "AverageValue");
    kind.ensure(known, "must be either Utilization, Value, or AverageValue");
    for amount in ["value", "averageValue"].map(|name| target.field(name).if_set()) {
        amount.ensure(amount.quantity().is_some_and(|amount| amount.nanos() > 0), "must be positive");
    }
    let share = target.field("averageUtilization").if_set();
    share.ensure(share.int() >= 1, "must be greater than 0");
    target
}
