//! The CPU and memory that simulated containers use, as `metrics.k8s.io` reports them.

use std::str::FromStr;
use std::sync::Arc;

use coracle_api::{Api, SimulatedMetrics};
use coracle_object::resources::{CONFIG_MAPS, NODES, PODS};
use coracle_object::text::quote;
use coracle_object::time::Clock;
use coracle_object::well_known::SIMULATED_PREFIX;
use coracle_object::{Quantity, QuantityFormat, Value, value};
use coracle_store::Collection;
use rustc_hash::FxHashMap;

use super::{ImageRule, Script};
use crate::nodes::pod_status::{CONTAINER_LISTS, by_name};
use crate::nodes::simulated::is_simulated;

/// An autoscaler ignores a Pod's CPU until a whole window has passed since it became ready.
const WINDOW: &str = "1s";

#[derive(Clone, Copy)]
pub enum Usage {
    Amount(Quantity),
    PercentOfRequest(u16),
}

impl Default for Usage {
    fn default() -> Usage {
        Usage::PercentOfRequest(0)
    }
}

impl FromStr for Usage {
    type Err = String;

    fn from_str(text: &str) -> Result<Usage, String> {
        let usage = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Usage::PercentOfRequest),
            None => text.parse().ok().filter(|amount: &Quantity| !amount.is_negative()).map(Usage::Amount),
        };
        usage.ok_or_else(|| {
            format!("{} is no usage; give an amount such as 250m or 64Mi, or 80% of the request", quote(text))
        })
    }
}

impl Usage {
    fn given(self, request: &Value) -> Quantity {
        match self {
            Usage::Amount(amount) => amount,
            Usage::PercentOfRequest(percent) => {
                let request = request.quantity().unwrap_or(Quantity::from_int(0, QuantityFormat::DecimalSi));
                Quantity::from_nanos((request.nanos() / 100).saturating_mul(percent.into()), request.format)
            }
        }
    }
}

/// Each running container uses what its `cpu-usage` and `memory-usage` say, and otherwise nothing.
pub struct CannedUsage {
    pods: Arc<Collection>,
    nodes: Arc<Collection>,
    config_maps: Arc<Collection>,
    clock: Arc<dyn Clock>,
}

/// CPU and memory.
type Amounts = [Quantity; 2];

impl CannedUsage {
    pub fn new(api: &Api) -> CannedUsage {
        let [pods, nodes, config_maps] = [&PODS, &NODES, &CONFIG_MAPS].map(|resource| api.store().collection(resource));
        CannedUsage { pods, nodes, config_maps, clock: api.clock().clone() }
    }

    fn sample(&self, of: &Value, field: &str, content: Value) -> Value {
        let (own, now) = (&of["metadata"], self.clock.now());
        let metadata = value!({
            "name": &own["name"], "namespace": &own["namespace"], "labels": &own["labels"], "creationTimestamp": now,
        });
        value!({ "metadata": metadata, "timestamp": now, "window": WINDOW, (field): content })
    }
}

fn usage([cpu, memory]: Amounts) -> Value {
    value!({ "cpu": cpu, "memory": Quantity::from_int(memory.value(), QuantityFormat::BinarySi) })
}

fn running<'a>(pod: &'a Value, rules: &[ImageRule]) -> Vec<(&'a str, Amounts)> {
    let (script, mut found) = (Script::of(pod, rules), Vec::new());
    for (list, statuses) in CONTAINER_LISTS {
        let statuses = by_name(&pod["status"][statuses]);
        for container in pod["spec"][list].items() {
            let name = container["name"].str();
            let status = statuses.get(name).copied().unwrap_or(Value::null());
            if status.at("state.running").is_set() && status["containerID"].str().starts_with(SIMULATED_PREFIX) {
                let (behaviour, requests) =
                    (script.behaviour(container, list == "containers"), container.at("resources.requests"));
                found.push((
                    name,
                    [behaviour.cpu_usage.given(&requests["cpu"]), behaviour.memory_usage.given(&requests["memory"])],
                ));
            }
        }
    }
    found
}

impl SimulatedMetrics for CannedUsage {
    fn pods(&self, namespace: &str) -> Vec<Value> {
        let rules = ImageRule::stored_in(&self.config_maps);
        let sample = |pod: &Value| {
            let containers = running(pod, &rules).into_iter();
            let containers: Value =
                containers.map(|(name, used)| value!({ "name": name, "usage": usage(used) })).collect();
            (!containers.is_zero()).then(|| self.sample(pod, "containers", containers))
        };
        self.pods.all(namespace).iter().filter_map(|pod| sample(&pod.value)).collect()
    }

    fn nodes(&self) -> Vec<Value> {
        let (rules, pods) = (ImageRule::stored_in(&self.config_maps), self.pods.all(""));
        let nothing = [Quantity::from_int(0, QuantityFormat::DecimalSi); 2];
        let mut totals = FxHashMap::default();
        for pod in &pods {
            let total = totals.entry(pod.value.at("spec.nodeName").str()).or_insert(nothing);
            for (_, [cpu, memory]) in running(&pod.value, &rules) {
                *total = [total[0] + cpu, total[1] + memory];
            }
        }
        let sample =
            |node: &Value| self.sample(node, "usage", usage(*totals.get(node.meta().name()).unwrap_or(&nothing)));
        self.nodes.all("").iter().map(|node| &node.value).filter(|node| is_simulated(node)).map(sample).collect()
    }
}
