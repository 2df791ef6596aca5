//! `/metrics`, under upstream's names.

use std::hash::BuildHasher as _;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use coracle_api::Api;
use coracle_auth::Target;
use coracle_object::Str;
use parking_lot::RwLock;
use prometheus_client::encoding::{EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use rustc_hash::{FxBuildHasher, FxHashMap};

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

type Requests = Counter<u64, AtomicU64>;

pub(crate) struct Metrics {
    /// Each series by the hash of its labels, since spelling them out costs a tenth of a GET.
    known: RwLock<FxHashMap<u64, (Requests, Histogram)>>,
    requests: Family<Labels, Requests>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new() -> Metrics {
        Metrics {
            known: RwLock::default(),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
        }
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
        let pairs = [
            ("component", if target.resource.is_empty() { "" } else { "apiserver" }),
            ("dry_run", if exchange.dry_run { "All" } else { "" }),
            ("group", target.group),
            ("resource", target.resource),
            ("scope", scope),
            ("subresource", target.subresource),
            ("verb", VERBS.iter().find(|(verb, _)| *verb == exchange.verb).map_or("other", |(_, label)| label)),
            ("version", target.version),
        ];
        let hash = FxBuildHasher.hash_one((exchange.code, pairs.map(|(_, text)| text)));
        if !self.known.read().contains_key(&hash) {
            let mut series = labels(pairs);
            let durations = self.durations.get_or_create_owned(&series);
            series.insert(0, ("code", Label(exchange.code.to_string().into())));
            self.known.write().insert(hash, (self.requests.get_or_create_owned(&series), durations));
        }
        if let Some((requests, durations)) = self.known.read().get(&hash) {
            requests.inc();
            let taken = api.clock().real_now().duration_since(exchange.received);
            // The system's clock may have stepped back.
            durations.observe(Duration::try_from(taken).unwrap_or_default().as_secs_f64());
        }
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
        let version = api.release().version();
        let build =
            labels([("git_version", &version.git_version()), ("major", "1"), ("minor", &version.minor().to_string())]);
        gauge("kubernetes_build_info", "The version that is served", vec![(build, 1)]);

        let mut page = String::new();
        // Writing to a String cannot fail.
        let _ = text::encode(&mut page, &registry);
        response::whole(200, "application/openmetrics-text; version=1.0.0; charset=utf-8", page)
    }
}
