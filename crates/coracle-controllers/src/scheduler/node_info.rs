//! One node: what it has, and what is taken of it.

use std::sync::Arc;

use coracle_object::{Key, Map, Str, Value};
use rustc_hash::FxHashMap;

use super::amounts::Amounts;
use super::exclusive::HostPort;
use super::pod_info::PodInfo;
use crate::placement::{HOSTNAME, ZONE};

/// The label whose values are the domains of a rule. Nearly every Pod asks for the first two, so they are kept at hand.
pub enum Topology {
    Hostname,
    Zone,
    Other(Str),
}

impl Topology {
    pub fn named(key: &str) -> Topology {
        match key {
            HOSTNAME => Topology::Hostname,
            ZONE => Topology::Zone,
            _ => Topology::Other(key.into()),
        }
    }
}

#[derive(Default)]
pub struct NodeInfo {
    pub name: Str,
    /// Null while Pods are bound to a node that does not exist.
    pub node: Value,
    pub labels: Map,
    pub taints: Vec<Value>,
    pub is_cordoned: bool,
    pub allocatable: Amounts,
    pub most_pods: i128,
    hostname: Option<Str>,
    zone: Option<Str>,

    pub pod_infos: FxHashMap<Key, Arc<PodInfo>>,
    /// Pods for which others were preempted here, and whose room is kept from all but more important ones.
    pub nominees: Vec<Arc<PodInfo>>,
    pub requested: Amounts,
    pub load: Amounts,
    pub ports: Vec<HostPort>,
}

impl NodeInfo {
    pub fn set_node(&mut self, node: &Value) {
        let allocatable = node["status"]["allocatable"].map().iter();
        self.allocatable = allocatable.filter_map(|(name, amount)| Some((name.clone(), amount.quantity()?))).collect();
        self.most_pods = self.allocatable.other("pods");
        self.labels = node.meta().labels().clone();
        self.taints = node["spec"]["taints"].items().to_vec();
        self.is_cordoned = node["spec"]["unschedulable"].bool();
        [self.hostname, self.zone] = [HOSTNAME, ZONE].map(|key| self.labels.get(key).map(Value::to_str));
        self.node = node.clone();
    }

    pub fn is_unused(&self) -> bool {
        self.node.is_null() && self.pod_infos.is_empty() && self.nominees.is_empty()
    }

    pub fn domain(&self, topology: &Topology) -> Option<&str> {
        match topology {
            Topology::Hostname => self.hostname.as_deref(),
            Topology::Zone => self.zone.as_deref(),
            Topology::Other(key) => self.labels.get(key).map(Value::str),
        }
    }

    pub fn enter(&mut self, pod_info: &Arc<PodInfo>) {
        self.pod_infos.insert(pod_info.key.clone(), pod_info.clone());
        self.requested.add(&pod_info.requests, 1);
        self.load.add(&pod_info.load, 1);
        self.ports.extend_from_slice(&pod_info.ports);
    }

    pub fn leave(&mut self, pod_info: &PodInfo) {
        self.pod_infos.remove(&pod_info.key);
        self.requested.add(&pod_info.requests, -1);
        self.load.add(&pod_info.load, -1);
        for port in &pod_info.ports {
            if let Some(index) = self.ports.iter().position(|own| own == port) {
                self.ports.swap_remove(index);
            }
        }
    }
}
