//! What one metric proposes, and how it shows in the status.

use coracle_object::time::Timestamp;
use coracle_object::{Quantity, QuantityFormat, Value, value};

use super::per_pod::{self, Goal};
use super::sources::{self, amount};
use crate::cluster::Item;
use crate::engine::Inquiry;
use crate::pod::Pod;

pub const NO_PODS: &str = "no pods returned by selector while calculating replica count";

/// What is scaled.
pub struct Target<'a> {
    pub behavior: &'a Value,
    pub namespace: &'a str,
    pub pods: &'a [&'a Item],
    /// The replicas in its spec, and in its status.
    pub wanted: i64,
    pub existing: i64,
    pub now: Timestamp,
}

pub struct Proposal {
    pub replicas: i64,
    /// As conditions and Events name the metric.
    pub name: String,
    pub status: Value,
}

pub struct Failure {
    pub reason: String,
    /// What could not be got, as the summary of all metrics has it.
    pub subject: String,
    pub problem: String,
}

type Items = Result<Vec<Value>, String>;
/// The replicas, the metric's name, and its `current` value.
type Found = Result<(i64, String, Value), String>;

impl Target<'_> {
    /// Whether a metric is near enough to its goal to be left alone.
    pub fn tolerates(&self, ratio: f64) -> bool {
        let tolerance = |direction: &str| {
            self.behavior[direction]["tolerance"].quantity().map_or(0.1, |it| it.nanos() as f64 / 1e9)
        };
        (1.0 - tolerance("scaleDown")..=1.0 + tolerance("scaleUp")).contains(&ratio)
    }
}

pub fn scaled(ratio: f64, replicas: i64) -> i64 {
    i64::from((ratio * replicas as f64).ceil() as i32)
}

fn quantity(thousandths: i64) -> Value {
    quantity_of("", thousandths)
}

fn quantity_of(resource: &str, thousandths: i64) -> Value {
    let format = if resource == "memory" { QuantityFormat::BinarySi } else { QuantityFormat::DecimalSi };
    Quantity::from_nanos(i128::from(thousandths) * 1_000_000, format).into()
}

pub fn propose(metric: &Value, reading: &Result<Inquiry, String>, target: &Target) -> Result<Proposal, Failure> {
    let (kind, field) = (metric["type"].str(), sources::field_of(metric));
    let (source, items) = (&metric[field.as_str()], sources::items(reading));
    let (resource, name) = (source["name"].str(), source.at("metric.name").str());
    let (subject, found) = match kind {
        "Resource" => (format!("{resource} resource metric value"), of_resource(source, "resource", items, target)),
        "ContainerResource" => (
            format!("{} container metric value", source["container"].str()),
            of_resource(source, "container resource", items, target),
        ),
        "Pods" => ("pods metric value".into(), of_pods(source, items, target)),
        "Object" => ("object metric value".into(), of_object(source, items, target)),
        _ => (
            format!("{name} external metric value: failed to get external metric {name}"),
            of_external(source, items, target),
        ),
    };
    let (replicas, name, current) =
        found.map_err(|problem| Failure { reason: format!("FailedGet{kind}Metric"), subject, problem })?;
    let mut shown = source.clone();
    shown.remove("target");
    shown.set("current", current);
    Ok(Proposal { replicas, name, status: value!({ "type": kind, (field.as_str()): shown }) })
}

fn of_resource(source: &Value, kind: &str, items: Items, target: &Target) -> Found {
    let (resource, container) = (source["name"].str(), source["container"].str());
    let average = amount(source.at("target.averageValue"));
    let goal = || match average {
        Some(average) => Ok(Goal::Average(average)),
        None => Goal::utilization(source.at("target.averageUtilization").int(), target.pods, resource, container),
    };
    let samples = items.map(|items| sources::of_resource(&items, resource, container));
    let samples = samples.map_err(|problem| format!("unable to get metrics for resource {resource}: {problem}"));
    let outcome = samples.and_then(|samples| per_pod::replicas(samples, goal, resource == "cpu", target));
    let (measure, suffix) =
        if average.is_some() { ("usage", "") } else { ("utilization", " utilization (percentage of request)") };
    let outcome = outcome.map_err(|problem| format!("failed to get {resource} {measure}: {problem}"))?;
    let name = format!("{resource} {}{suffix}", if average.is_some() { "resource" } else { kind });
    Ok((
        outcome.replicas,
        name,
        value!({ "averageValue": quantity_of(resource, outcome.average), "averageUtilization": outcome.utilization }),
    ))
}

fn of_pods(source: &Value, items: Items, target: &Target) -> Found {
    let (name, goal) = (source.at("metric.name").str(), amount(source.at("target.averageValue")).unwrap_or_default());
    let items = items.map_err(|problem| format!("unable to get metric {name}: {problem}"))?;
    let outcome = per_pod::replicas(sources::of_pods(&items), || Ok(Goal::Average(goal)), false, target)?;
    Ok((outcome.replicas, format!("pods metric {name}"), value!({ "averageValue": quantity(outcome.average) })))
}

fn of_object(source: &Value, items: Items, target: &Target) -> Found {
    let (name, object) = (source.at("metric.name").str(), &source["describedObject"]);
    let (kind, namespace) = (object["kind"].str(), target.namespace);
    let items = items.map_err(|problem| {
        format!("unable to get metric {name}: {kind} on {namespace} {}/{problem}", object["name"].str())
    })?;
    let is_average = *source.at("target.type") == *"AverageValue";
    let (replicas, current) = of_total(&items, &source["target"], is_average, target)?;
    Ok((replicas, if is_average { external_name(source) } else { format!("{kind} metric {name}") }, current))
}

fn of_external(source: &Value, items: Items, target: &Target) -> Found {
    let (name, selector) = (source.at("metric.name").str(), printed(source.at("metric.selector")));
    let items = items.map_err(|problem| {
        format!("unable to get external metric {}/{name}/{selector}: {problem}", target.namespace)
    })?;
    let (replicas, current) = of_total(&items, &source["target"], source.at("target.averageValue").is_set(), target)?;
    Ok((replicas, external_name(source), current))
}

/// For a metric that is one number, and not one for each Pod.
fn of_total(items: &[Value], goal: &Value, is_average: bool, target: &Target) -> Result<(i64, Value), String> {
    let total = items.iter().filter_map(|item| amount(&item["value"])).fold(0, i64::saturating_add);
    let ratio =
        total as f64 / amount(&goal[if is_average { "averageValue" } else { "value" }]).unwrap_or_default() as f64;
    if is_average {
        let replicas =
            if target.tolerates(ratio / target.existing as f64) { target.existing } else { scaled(ratio, 1) };
        let average = (total as f64 / target.existing.max(1) as f64).ceil() as i64;
        return Ok((replicas, value!({ "averageValue": quantity(average) })));
    }
    let ready = target.pods.iter().filter(|pod| Pod(pod).phase() == "Running" && Pod(pod).is_ready()).count();
    let replicas = match target.tolerates(ratio) {
        _ if target.wanted == 0 => scaled(ratio, 1),
        true => target.wanted,
        false if target.pods.is_empty() => return Err(format!("unable to calculate ready pods: {NO_PODS}")),
        false => scaled(ratio, ready as i64),
    };
    Ok((replicas, value!({ "value": quantity(total) })))
}

fn external_name(source: &Value) -> String {
    format!("external metric {}({})", source.at("metric.name").str(), printed(source.at("metric.selector")))
}

/// A label selector as Go prints one.
fn printed(selector: &Value) -> String {
    if selector.is_null() {
        return "nil".into();
    }
    let labels: String =
        selector["matchLabels"].map().iter().map(|(key, text)| format!("{key}: {},", text.str())).collect();
    let expression = |each: &Value| {
        let values = each["values"].strings().collect::<Vec<_>>().join(" ");
        format!(
            "LabelSelectorRequirement{{Key:{},Operator:{},Values:[{values}],}},",
            each["key"].str(),
            each["operator"].str()
        )
    };
    let expressions: String = selector["matchExpressions"].items().iter().map(expression).collect();
    format!(
        "&LabelSelector{{MatchLabels:map[string]string{{{labels}}},MatchExpressions:[]LabelSelectorRequirement{{{expressions}}},}}"
    )
}
