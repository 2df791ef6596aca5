//! An APIService whose Pods are simulated. It is available and serves no resources, except for `metrics.k8s.io`.

use std::sync::Arc;

use coracle_object::{Status, Value, value};
use coracle_outbound::bare_refusal;

use super::{Aggregator, Extension};
use crate::{Assumption, ListOptions};

const METRICS: &str = "metrics.k8s.io";

/// What simulated containers use.
pub trait SimulatedMetrics: Send + Sync {
    /// The `PodMetrics`, without their type, of the running Pods in a namespace, or in all if it is empty.
    fn pods(&self, namespace: &str) -> Vec<Value>;

    /// Likewise the `NodeMetrics`.
    fn nodes(&self) -> Vec<Value>;
}

impl Aggregator {
    pub fn simulate_metrics(&self, metrics: Arc<dyn SimulatedMetrics>) {
        self.metrics.get_or_init(|| metrics);
    }

    /// Whether this server answers in the place of the APIService's own.
    pub fn stands_in_for(&self, extension: &Extension) -> bool {
        self.assumptions.are_allowed() && self.outbound.is_simulated(&extension.spec()["service"])
    }

    pub(super) async fn assume_available(&self, extension: &Extension) {
        let content = if extension.group() == METRICS { "to report the Pods' usage settings" } else { "empty" };
        let service = extension.service().0;
        let message =
            format!("is taken as available and {content}, because the Pods of Service {service} are simulated");
        self.assumptions.add(&Assumption::new("APIService", "", extension.0.meta().name(), message)).await;
    }

    /// The answer to a request for `target`, which is a path and perhaps a query.
    pub fn answer_for(&self, extension: &Extension, method: &str, target: &str) -> Result<Value, Status> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let metrics = self.metrics.get().filter(|_| extension.group() == METRICS);
        let (kind, name, items) = match (&segments[..], metrics) {
            (["apis", _, _], _) if method == "GET" => return Ok(resource_list(extension, metrics.is_some())),
            (["apis", ..], Some(_)) if method != "GET" => return Err(bare_refusal(405, "")),
            (["apis", _, _, "nodes", name @ ..], Some(metrics)) => ("NodeMetrics", name, metrics.nodes()),
            (["apis", _, _, "pods"], Some(metrics)) => ("PodMetrics", &[][..], metrics.pods("")),
            (["apis", _, _, "namespaces", namespace, "pods", name @ ..], Some(metrics)) => {
                ("PodMetrics", name, metrics.pods(namespace))
            }
            _ => return Err(bare_refusal(404, "")),
        };
        let (mut answer, kind) = match name {
            [] => (value!({ "metadata": {}, "items": selected(items, query)? }), format!("{kind}List")),
            [name] => {
                let resource = coracle_object::GroupResource::new(METRICS, kind.to_lowercase());
                let found = items.into_iter().find(|item| item.meta().name() == *name);
                (found.ok_or_else(|| Status::not_found(&resource, name))?, kind.to_owned())
            }
            _ => return Err(bare_refusal(404, "")),
        };
        answer.set("apiVersion", extension.api_version());
        answer.set("kind", kind);
        Ok(answer)
    }
}

fn resource_list(extension: &Extension, has_metrics: bool) -> Value {
    let entry = |(name, kind): (&str, &str)| value!({ "name": name, "singularName": "", "namespaced": name == "pods", "kind": kind, "verbs": ["get", "list"] });
    let served = [("nodes", "NodeMetrics"), ("pods", "PodMetrics")].into_iter().filter(|_| has_metrics);
    value!({
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": extension.api_version(),
        "resources": served.map(entry).collect::<Value>(),
    })
}

fn selected(mut items: Vec<Value>, query: &str) -> Result<Vec<Value>, Status> {
    let mut options = ListOptions::default();
    for (parameter, text) in form_urlencoded::parse(query.as_bytes()) {
        match &*parameter {
            "labelSelector" => options.labels = text.parse().map_err(Status::bad_request)?,
            "fieldSelector" => options.fields = text.parse().map_err(Status::bad_request)?,
            "watch" if !matches!(&*text, "false" | "0") => return Err(bare_refusal(405, "")),
            _ => {}
        }
    }
    items.retain(|item| {
        options.labels.matches(item.meta().labels())
            && options.fields.0.iter().all(|term| (item.at(&term.field).str() == term.value) == term.equal)
    });
    Ok(items)
}
