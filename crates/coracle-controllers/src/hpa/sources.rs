//! The three metrics APIs: what to ask of them, and the numbers in their answers, in thousandths.

use std::collections::BTreeMap;

use coracle_object::resources::API_SERVICES;
use coracle_object::selector::Selector;
use coracle_object::text::quote;
use coracle_object::time::{Timestamp, parse_duration};
use coracle_object::{Str, Value, split_api_version};

use crate::engine::{Context, Inquiry, Question};

const RESOURCE: &str = "metrics.k8s.io";
const CUSTOM: &str = "custom.metrics.k8s.io";
const EXTERNAL: &str = "external.metrics.k8s.io";

pub struct Sample {
    pub amount: i64,
    /// When the measuring began.
    pub since: Timestamp,
}

/// By the Pod's name.
pub type Samples = BTreeMap<Str, Sample>;

/// The field of a `MetricSpec`, or of its status, that its type names.
pub fn field_of(metric: &Value) -> String {
    let kind = metric["type"].str();
    kind.chars().take(1).flat_map(char::to_lowercase).chain(kind.chars().skip(1)).collect()
}

pub fn question(metric: &Value, namespace: &str, pods: &Selector, context: &Context) -> Result<Question, String> {
    let source = &metric[field_of(metric).as_str()];
    let (name, object) = (source.at("metric.name").str(), &source["describedObject"]);
    let labels = match source.at("metric.selector") {
        Value::Null => String::new(),
        selector => Selector::from_label_selector(selector).map_err(|error| error.to_string())?.to_string(),
    };
    let read = |group, path: &[&str], parameters| {
        let segments = ["namespaces", namespace].iter().chain(path).map(|segment| segment.to_string()).collect();
        Ok(Question::Read { group, segments, parameters })
    };
    let (of_pods, of_metric) = (("labelSelector", pods.to_string()), ("metricLabelSelector", labels.clone()));
    let has_custom = || context.cluster.all(&API_SERVICES).any(|service| *service.at("spec.group") == *CUSTOM);
    let (api_version, kind) = (object["apiVersion"].as_str().unwrap_or("v1"), object["kind"].str());
    match metric["type"].str() {
        "Resource" | "ContainerResource" => read(RESOURCE, &["pods"], vec![of_pods]),
        "External" => read(EXTERNAL, &[name], vec![("labelSelector", labels)]),
        _ if !has_custom() => {
            Err(format!("unable to fetch metrics from custom metrics API: no custom metrics API ({CUSTOM}) registered"))
        }
        "Pods" => read(CUSTOM, &["pods", "*", name], vec![of_pods, of_metric]),
        // Whatever Namespace it names, an autoscaler sees only its own.
        _ if (api_version, kind) == ("v1", "Namespace") => read(CUSTOM, &["metrics", name], vec![of_metric]),
        _ => {
            let (group, version) = split_api_version(api_version);
            let unknown = || {
                format!(
                    "unable to fetch metrics from custom metrics API: no matches for kind {} in version {}",
                    quote(kind),
                    quote(&coracle_object::join_api_version(group, version))
                )
            };
            let resource = context.kinds.resolve(api_version, kind).ok_or_else(unknown)?.resource.to_string();
            read(CUSTOM, &[&resource, object["name"].str(), name], vec![of_metric])
        }
    }
}

/// The items of an answer: at least one.
pub fn items(reading: &Result<Inquiry, String>) -> Result<Vec<Value>, String> {
    let inquiry = reading.as_ref()?;
    let Question::Read { group, segments, .. } = &inquiry.question else {
        return Err("no metric was asked for".into());
    };
    let api = match *group {
        RESOURCE => "resource",
        CUSTOM => "custom",
        _ => "external",
    };
    let list = inquiry.answer().map_err(|refusal| {
        // Go's client names the request when the refusal is no Status of its own.
        let named = segments.get(3).map(|name| format!(" {name}")).unwrap_or_default();
        let request = if refusal.message.starts_with("the server ") {
            format!(" (get {}.{group}{named})", segments[2])
        } else {
            String::new()
        };
        format!("unable to fetch metrics from {api} metrics API: {refusal}{request}")
    })?;
    let items = Some(list["items"].items().to_vec()).filter(|items| !items.is_empty());
    items.ok_or_else(|| format!("no metrics returned from {api} metrics API"))
}

pub fn amount(quantity: &Value) -> Option<i64> {
    quantity.quantity().map(|quantity| quantity.milli_value())
}

/// Of all containers if `container` is empty. A Pod counts only if each of them has the resource.
pub fn of_resource(items: &[Value], resource: &str, container: &str) -> Samples {
    let mut samples = Samples::new();
    for item in items {
        let all = item["containers"].items().iter();
        let containers: Vec<_> = all.filter(|each| container.is_empty() || each["name"] == container).collect();
        let total =
            containers.iter().try_fold(0_i64, |sum, each| Some(sum.saturating_add(amount(&each["usage"][resource])?)));
        let window = parse_duration(item["window"].str()).unwrap_or_default();
        let since = item["timestamp"].time().and_then(|time| time.checked_sub(window).ok()).unwrap_or(Timestamp::MIN);
        samples.extend(
            total
                .filter(|_| !containers.is_empty())
                .map(|amount| (item.meta().name().into(), Sample { amount, since })),
        );
    }
    samples
}

pub fn of_pods(items: &[Value]) -> Samples {
    let sample = |item: &Value| Sample { amount: amount(&item["value"]).unwrap_or_default(), since: Timestamp::MAX };
    items.iter().map(|item| (item.at("describedObject.name").to_str(), sample(item))).collect()
}
