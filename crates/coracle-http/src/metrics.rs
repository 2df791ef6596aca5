//! `/metrics`, under upstream's names.

use std::sync::atomic::AtomicU64;

use coracle_api::Api;
use coracle_auth::Target;
use coracle_object::Str;
use prometheus_client::encoding::{EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::exchange::Exchange;
use crate::limits::{Class, Limits};
use crate::response::{self, Response};

const SECONDS: [f64; 23] = [
    0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0,
    45.0, 60.0,
];
const VERBS: [(&str, &str); 8] = [
    ("get", "GET"),
    ("list", "LIST"),
    ("watch", "WATCH"),
    ("create", "POST"),
    ("update", "PUT"),
    ("patch", "PATCH"),
    ("delete", "DELETE"),
    ("deletecollection", "DELETE"),
];

/// Only ever a name that the server knows, so it needs no escaping and the number of series is bounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Label(Str);

impl EncodeLabelValue for Label {
    fn encode(&self, encoder: &mut LabelValueEncoder) -> std::fmt::Result {
        EncodeLabelValue::encode(&self.0.as_str(), encoder)
    }
}

type Labels = Vec<(&'static str, Label)>;

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.into_iter().map(|(name, text)| (name, Label(text.into()))).collect()
}

pub(crate) struct Metrics {
    requests: Family<Labels, Counter<u64, AtomicU64>>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new() -> Metrics {
        Metrics { requests: Family::default(), durations: Family::new_with_constructor(|| Histogram::new(SECONDS)) }
    }

    pub fn record(&self, api: &Api, exchange: &Exchange) {
        let is_served = |target: &Target| {
            let resource = api.catalog().find(target.group, target.version, target.resource);
            resource.is_some_and(|resource| {
                target.subresource.is_empty() || resource.subresource(target.subresource).is_some()
            })
        };
        let target = exchange.target.filter(is_served).unwrap_or_default();
        let scope = match target {
            Target { resource: "", .. } => "",
            _ if !target.name.is_empty() || exchange.verb == "create" => "resource",
            Target { namespace: "", .. } => "cluster",
            _ => "namespace",
        };
        let mut series = labels([
            ("component", if target.resource.is_empty() { "" } else { "apiserver" }),
            ("dry_run", if exchange.dry_run { "All" } else { "" }),
            ("group", target.group),
            ("resource", target.resource),
            ("scope", scope),
            ("subresource", target.subresource),
            ("verb", VERBS.iter().find(|(verb, _)| *verb == exchange.verb).map_or("other", |(_, label)| label)),
            ("version", target.version),
        ]);
        self.durations
            .get_or_create(&series)
            .observe(api.clock().real_now().duration_since(exchange.received).as_secs_f64());
        series.insert(0, ("code", Label(exchange.code.to_string().into())));
        self.requests.get_or_create(&series).inc();
    }

    pub fn serve(&self, api: &Api, limits: &Limits) -> Response {
        let mut registry = Registry::default();
        registry.register("apiserver_request", "Requests that have been answered", self.requests.clone());
        registry.register(
            "apiserver_request_duration_seconds",
            "The time until the answer began",
            self.durations.clone(),
        );
        let mut gauge = |name: &str, help: &str, series: Vec<(Labels, usize)>| {
            let family = Family::<Labels, Gauge>::default();
            series.iter().for_each(|(labels, count)| _ = family.get_or_create(labels).set(*count as i64));
            registry.register(name, help, family);
        };
        let in_flight = [("readOnly", Class::Read), ("mutating", Class::Write)]
            .map(|(kind, class)| (labels([("request_kind", kind)]), limits.taken(class)));
        gauge("apiserver_current_inflight_requests", "Requests under way", in_flight.into());
        let watches = (labels([("component", "apiserver"), ("verb", "WATCH")]), limits.taken(Class::Watch));
        gauge("apiserver_longrunning_requests", "Open watches", vec![watches]);
        let catalog = api.catalog();
        let stored = catalog
            .resources()
            .iter()
            .filter(|resource| resource.allows("watch"))
            .map(|resource| resource.stored_name());
        let counts = stored.map(|name| (name, api.store().collection(name).len()));
        let by_name = counts.clone().map(|(name, count)| (labels([("resource", &name.to_string())]), count));
        gauge("apiserver_storage_objects", "Stored objects", by_name.collect());
        let by_group =
            counts.map(|(name, count)| (labels([("group", &name.group), ("resource", &name.resource)]), count));
        gauge("apiserver_resource_objects", "Stored objects", by_group.collect());
        let build = labels([("git_version", "v1.34.3+coracle"), ("major", "1"), ("minor", "34")]);
        gauge("kubernetes_build_info", "The version that is served", vec![(build, 1)]);

        let mut page = String::new();
        // Writing to a String cannot fail.
        let _ = text::encode(&mut page, &registry);
        response::whole(200, "application/openmetrics-text; version=1.0.0; charset=utf-8", page)
    }
}
