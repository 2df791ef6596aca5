//! What each Pod takes of its node, and what is taken on each node.

use std::collections::{BTreeMap, BTreeSet};

use coracle_kinds::pod::requests;
use coracle_object::{Str, Value};
use rustc_hash::FxHashMap;

use crate::cluster::Item;
use crate::pod::{Pod, is_sidecar};

/// Thousandths, by the name of the resource.
pub type Amounts = BTreeMap<Str, i128>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPort {
    number: i64,
    protocol: Str,
    /// Empty for every address.
    address: Str,
}

impl HostPort {
    pub fn collides_with(&self, other: &HostPort) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && (self.address == other.address || self.address.is_empty() || other.address.is_empty())
    }
}

pub struct Demand {
    pub amounts: Amounts,
    pub ports: Vec<HostPort>,
    /// The UID of its controller, or "".
    pub family: Str,
}

impl Demand {
    pub fn of(item: &Item) -> Demand {
        let pod = Pod(item);
        let amounts = requests(&item["spec"]).into_iter().map(|(name, amount)| (name, amount.milli_value().into()));
        let listening = pod.init_containers().iter().filter(|container| is_sidecar(container)).chain(pod.containers());
        let ports =
            listening.flat_map(|container| container["ports"].items()).filter(|port| port["hostPort"].int() > 0);
        let host_port = |port: &Value| HostPort {
            number: port["hostPort"].int(),
            protocol: port["protocol"].to_str(),
            address: if port["hostIP"] == "0.0.0.0" { Str::new() } else { port["hostIP"].to_str() },
        };
        let family = item.meta().controller().map(|controller| controller.0["uid"].to_str()).unwrap_or_default();
        Demand { amounts: amounts.collect(), ports: ports.map(host_port).collect(), family }
    }
}

fn amounts(list: &Value) -> Amounts {
    list.map()
        .iter()
        .filter_map(|(name, amount)| Some((name.clone(), amount.quantity()?.milli_value().into())))
        .collect()
}

fn add<K: Ord + Clone>(totals: &mut BTreeMap<K, i128>, amounts: &BTreeMap<K, i128>, sign: i128) {
    amounts.iter().for_each(|(key, amount)| count(totals, key, sign * amount));
}

fn count<K: Ord + Clone>(totals: &mut BTreeMap<K, i128>, key: &K, change: i128) {
    let total = totals.entry(key.clone()).or_default();
    *total += change;
    if *total == 0 {
        totals.remove(key);
    }
}

#[derive(Default)]
pub struct Account {
    /// Pods can be bound to a node that does not exist.
    pub node: Option<Item>,
    pub allocatable: Amounts,
    pub requested: Amounts,
    pub pods: i128,
    pub ports: BTreeMap<HostPort, i128>,
    pub families: BTreeMap<Str, i128>,
}

#[derive(Default)]
pub struct Ledger {
    accounts: FxHashMap<Str, Account>,
    /// The nodes that exist, by their number of Pods.
    by_load: BTreeSet<(i128, Str)>,
}

impl Ledger {
    pub fn set_node(&mut self, name: &str, node: Option<&Item>) {
        self.edit(name, |account| {
            account.allocatable = node.map(|node| amounts(&node["status"]["allocatable"])).unwrap_or_default();
            account.node = node.cloned();
        });
    }

    /// Books a Pod onto a node with a sign of 1, and off it with -1.
    pub fn book(&mut self, node: &str, demand: &Demand, sign: i128) {
        self.edit(node, |account| {
            account.pods += sign;
            add(&mut account.requested, &demand.amounts, sign);
            demand.ports.iter().for_each(|port| count(&mut account.ports, port, sign));
            count(&mut account.families, &demand.family, sign);
        });
    }

    pub fn node_count(&self) -> usize {
        self.by_load.len()
    }

    pub fn get(&self, name: &str) -> Option<(&Item, &Account)> {
        let account = self.accounts.get(name)?;
        Some((account.node.as_ref()?, account))
    }

    pub fn emptiest_first(&self) -> impl Iterator<Item = (&Item, &Account)> {
        self.by_load.iter().filter_map(|(_, name)| self.get(name))
    }

    fn edit(&mut self, name: &str, change: impl FnOnce(&mut Account)) {
        let name = Str::from(name);
        let account = self.accounts.entry(name.clone()).or_default();
        self.by_load.remove(&(account.pods, name.clone()));
        change(account);
        if account.node.is_some() {
            self.by_load.insert((account.pods, name));
        } else if account.pods == 0 {
            self.accounts.remove(&name);
        }
    }
}
