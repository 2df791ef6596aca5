//! One node: what it has, and what is taken of it.

use std::sync::Arc;

use coracle_object::{Key, Map, Str, Value};
use rustc_hash::FxHashMap;

use super::amounts::Amounts;
use super::exclusive::HostPort;
use super::resident::Resident;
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
pub struct Account {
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

    pub residents: FxHashMap<Key, Arc<Resident>>,
    /// Pods for which others were preempted here, and whose room is kept from all but more important ones.
    pub nominees: Vec<Arc<Resident>>,
    pub requested: Amounts,
    pub load: Amounts,
    pub ports: Vec<HostPort>,
}

impl Account {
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
        self.node.is_null() && self.residents.is_empty() && self.nominees.is_empty()
    }

    pub fn domain(&self, topology: &Topology) -> Option<&str> {
        match topology {
            Topology::Hostname => self.hostname.as_deref(),
            Topology::Zone => self.zone.as_deref(),
            Topology::Other(key) => self.labels.get(key).map(Value::str),
        }
    }

    pub fn enter(&mut self, resident: &Arc<Resident>) {
        self.residents.insert(resident.key.clone(), resident.clone());
        self.requested.add(&resident.requests, 1);
        self.load.add(&resident.load, 1);
        self.ports.extend_from_slice(&resident.ports);
    }

    pub fn leave(&mut self, resident: &Resident) {
        self.residents.remove(&resident.key);
        self.requested.add(&resident.requests, -1);
        self.load.add(&resident.load, -1);
        for port in &resident.ports {
            if let Some(index) = self.ports.iter().position(|own| own == port) {
                self.ports.swap_remove(index);
            }
        }
    }
}
