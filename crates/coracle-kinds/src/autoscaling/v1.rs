//! `autoscaling/v1`, which has a field for CPU use only and keeps the rest in annotations.

use coracle_object::{Map, Value, json, value};
use coracle_schema::{Shape, built_in, go_json, normalize, tagged_json};

use super::{DEFAULT_CPU_PERCENT, cpu_target, default_basics};
use crate::Alias;

pub(super) const ALIAS: Alias = Alias { to_stored, from_stored, onto_stored, ..Alias::same_fields("autoscaling/v1") };

const PREFIX: &str = "autoscaling.alpha.kubernetes.io/";
const ANNOTATIONS: [&str; 6] =
    ["metrics", "current-metrics", "conditions", "behavior", "scale-up-tolerance", "scale-down-tolerance"];

/// A metric's fields in an annotation, in order: the name there, the path in v2, and whether it is always written.
type Fields = &'static [(&'static str, &'static str, bool)];

/// Each source, with its fields in the spec and in the status.
#[rustfmt::skip]
const SOURCES: [(&str, [Fields; 2]); 5] = [
    ("object", [
        &[("target", "describedObject", true), NAME, ("targetValue", "target.value", true), SELECTOR, ("averageValue", "target.averageValue", false)],
        &[("target", "describedObject", true), NAME, ("currentValue", "current.value", true), SELECTOR, ("averageValue", "current.averageValue", false)],
    ]),
    ("pods", [
        &[NAME, ("targetAverageValue", "target.averageValue", true), SELECTOR],
        &[NAME, CURRENT_AVERAGE, SELECTOR],
    ]),
    ("resource", [
        &[RESOURCE, TARGET_SHARE, TARGET_AVERAGE],
        &[RESOURCE, CURRENT_SHARE, CURRENT_AVERAGE],
    ]),
    ("containerResource", [
        &[RESOURCE, TARGET_SHARE, TARGET_AVERAGE, ("container", "container", true)],
        &[RESOURCE, CURRENT_SHARE, CURRENT_AVERAGE, ("container", "container", true)],
    ]),
    ("external", [
        &[NAME, METRIC_SELECTOR, ("targetValue", "target.value", false), TARGET_AVERAGE],
        &[NAME, METRIC_SELECTOR, ("currentValue", "current.value", true), ("currentAverageValue", "current.averageValue", false)],
    ]),
];
const NAME: (&str, &str, bool) = ("metricName", "metric.name", true);
const SELECTOR: (&str, &str, bool) = ("selector", "metric.selector", false);
const METRIC_SELECTOR: (&str, &str, bool) = ("metricSelector", "metric.selector", false);
const RESOURCE: (&str, &str, bool) = ("name", "name", true);
const TARGET_SHARE: (&str, &str, bool) = ("targetAverageUtilization", "target.averageUtilization", false);
const TARGET_AVERAGE: (&str, &str, bool) = ("targetAverageValue", "target.averageValue", false);
const CURRENT_SHARE: (&str, &str, bool) = ("currentAverageUtilization", "current.averageUtilization", false);
const CURRENT_AVERAGE: (&str, &str, bool) = ("currentAverageValue", "current.averageValue", true);

#[derive(Clone, Copy)]
enum Side {
    Spec,
    Status,
}

fn shape_at(path: &str) -> &'static Shape {
    let step = |shape: &'static Shape, name| if name == "*" { shape.item() } else { shape.child(name) };
    let root = built_in("autoscaling.v2.HorizontalPodAutoscaler");
    root.and_then(|root| path.split('.').try_fold(root, step)).unwrap_or(&Shape::Any)
}

pub(super) fn drop_annotations(autoscaler: &mut Value) {
    let mut annotations = autoscaler.meta().annotations().clone();
    annotations.retain(|key, _| !key.strip_prefix(PREFIX).is_some_and(|name| ANNOTATIONS.contains(&name)));
    autoscaler.set_at("metadata.annotations", (!annotations.is_empty()).then_some(annotations));
}

/// What is missing can only be told once the annotations have been read.
pub(super) fn default(autoscaler: &mut Value) {
    let measured = [PREFIX, "current-metrics"].concat();
    let is_sent = autoscaler.meta().annotation(&measured).is_some();
    to_stored(autoscaler);
    autoscaler.edit("spec", default_basics);
    from_stored(autoscaler);
    // Read back, it would give the CPU's share an average value of zero.
    if !is_sent && autoscaler.meta().annotation(&measured).is_some() {
        let mut annotations = autoscaler.meta().annotations().clone();
        annotations.remove(&measured);
        autoscaler.set_at("metadata.annotations", (!annotations.is_empty()).then_some(annotations));
    }
}

fn cpu_share(metric: &Value, path: &str) -> Option<i64> {
    let is_cpu = metric["type"] == "Resource" && metric.at("resource.name") == "cpu";
    metric["resource"].at(path).as_int().filter(|_| is_cpu)
}

fn from_stored(autoscaler: &mut Value) {
    drop_annotations(autoscaler);
    let stored = autoscaler.clone();
    let mut annotate =
        |name: &str, text: String| autoscaler["metadata"]["annotations"].set(&[PREFIX, name].concat(), text);
    let (wanted, measured) = (stored.at("spec.metrics").items(), stored.at("status.currentMetrics").items());
    let others: Vec<_> = wanted.iter().filter(|metric| cpu_share(metric, TARGET_SHARE.1).is_none()).cloned().collect();
    for (name, metrics, side) in [("metrics", &others[..], Side::Spec), ("current-metrics", measured, Side::Status)] {
        if !metrics.is_empty() {
            let written: Vec<_> = metrics.iter().map(|metric| write_metric(metric, side)).collect();
            annotate(name, format!("[{}]", written.join(",")));
        }
    }
    if let behavior @ Value::Map(_) = stored.at("spec.behavior") {
        annotate("behavior", go_json(shape_at("spec.behavior"), behavior));
    }
    if !stored.at("status.conditions").is_zero() {
        annotate("conditions", tagged_json(shape_at("status.conditions"), stored.at("status.conditions")));
    }
    let target = wanted.iter().find_map(|metric| cpu_share(metric, TARGET_SHARE.1));
    let current = measured.iter().rev().find_map(|metric| cpu_share(metric, CURRENT_SHARE.1));
    autoscaler.set_at("spec.targetCPUUtilizationPercentage", target);
    autoscaler.set_at("status.currentCPUUtilizationPercentage", current);
}

fn write_metric(metric: &Value, side: Side) -> String {
    let list = ["spec.metrics", "status.currentMetrics"][side as usize];
    let sources = SOURCES.iter().filter(|(source, _)| metric[*source].is_set()).map(|(source, fields)| {
        let written = fields[side as usize].iter().filter_map(|&(name, path, always)| {
            let shape = shape_at(&format!("{list}.*.{source}.{path}"));
            let text = match (metric[*source].at(path), shape) {
                (Value::Null, Shape::Quantity) if always => r#""0""#.to_owned(),
                (Value::Null, _) => return None,
                (value, _) => tagged_json(shape, value),
            };
            Some(format!("\"{name}\":{text}"))
        });
        format!(",\"{source}\":{{{}}}", written.collect::<Vec<_>>().join(","))
    });
    format!("{{\"type\":{}{}}}", metric["type"], sources.collect::<String>())
}

fn to_stored(autoscaler: &mut Value) {
    let sent = autoscaler.clone();
    // An annotation that cannot be read is ignored.
    let read = |name: &str, path: &str, convert: &dyn Fn(&Value) -> Value| {
        let text = sent.meta().annotation(&[PREFIX, name].concat())?;
        let mut converted = convert(&json::from_slice(text.as_bytes()).ok()?);
        normalize(shape_at(path), &mut converted, Value::null()).ok().map(|_| converted)
    };
    let metrics = |side| move |list: &Value| list.items().iter().map(|metric| read_metric(metric, side)).collect();
    let mut wanted = read("metrics", "spec.metrics", &metrics(Side::Spec)).unwrap_or_default();
    wanted.items_mut().extend(sent.at("spec.targetCPUUtilizationPercentage").as_int().map(cpu_target));
    let cpu = sent.at("status.currentCPUUtilizationPercentage").as_int().map(|share| {
        value!([{ "type": "Resource", "resource": { "name": "cpu", "current": { "averageUtilization": share } } }])
    });
    let measured = read("current-metrics", "status.currentMetrics", &metrics(Side::Status)).or(cpu);
    let behavior = read("behavior", "spec.behavior", &with_json_names).filter(|behavior| !behavior.is_zero());
    // The default is a part of the conversion, which an apply that prunes across versions can tell.
    autoscaler
        .set_at("spec.metrics", if wanted.is_zero() { value!([cpu_target(DEFAULT_CPU_PERCENT)]) } else { wanted });
    autoscaler.set_at("spec.behavior", behavior);
    autoscaler.set_at("status.currentMetrics", measured);
    autoscaler.set_at("status.conditions", read("conditions", "status.conditions", &Value::clone));
    drop_annotations(autoscaler);
}

/// The place of the CPU target is taken by the metrics that were there: the first as it was, and the others blank.
fn onto_stored(autoscaler: &mut Value, before: &Value) {
    let has_cpu_target =
        autoscaler.at("spec.metrics").items().iter().any(|metric| cpu_share(metric, TARGET_SHARE.1).is_some());
    if let Some((first, others)) = before.at("spec.metrics").items().split_first().filter(|_| !has_cpu_target) {
        let metrics = autoscaler.at_mut("spec.metrics").items_mut();
        metrics.push(first.clone());
        metrics.extend(others.iter().map(|_| value!({ "type": "" })));
    }
}

fn read_metric(written: &Value, side: Side) -> Value {
    let mut metric = value!({ "type": &written["type"] });
    for (name, fields) in SOURCES.iter().filter(|(name, _)| written[*name].is_set()) {
        let mut source = Value::empty_map();
        for &(field, path, always) in fields[side as usize] {
            source.set_at(path, &written[*name][field]);
            if always && field.ends_with("Value") && source.at(path).is_null() {
                source.set_at(path, "0");
            }
        }
        if let Side::Spec = side {
            let has = |field: &str| source["target"][field].is_set();
            let kind = match *name {
                "object" if !has("averageValue") => "Value",
                "external" if has("value") => "Value",
                _ if has("averageUtilization") => "Utilization",
                _ => "AverageValue",
            };
            source.set_at("target.type", kind);
        }
        metric.set(name, source);
    }
    metric
}

/// The behaviour is written with Go's field names.
fn with_json_names(value: &Value) -> Value {
    let json_name = |key: &str| match key.split_at_checked(1) {
        Some((first, rest)) => first.to_lowercase() + rest,
        None => key.to_owned(),
    };
    match value {
        Value::Map(map) => {
            map.iter().map(|(key, child)| (json_name(key), with_json_names(child))).collect::<Map>().into()
        }
        Value::List(items) => items.iter().map(with_json_names).collect(),
        scalar => scalar.clone(),
    }
}
