//! Registers the simulated Nodes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use coracle_object::time::Timestamp;
use coracle_object::well_known::{COPIED_NODE, NOT_READY, SIMULATED_PREFIX};
use coracle_object::{Key, Value, conditions, value};
use coracle_release::{Gate, Release};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cluster_cidr::{after, to_number};
use super::groups::{Member, Traits};
use super::lifecycle::set_taints;
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec, Tier};
use coracle_object::resources::NODES;

/// The nodes' addresses follow these, and a node has the same place after each.
const V4_GATEWAY: IpAddr = IpAddr::V4(Ipv4Addr::new(172, 18, 0, 1));
const V6_GATEWAY: IpAddr = IpAddr::V6(Ipv6Addr::new(0xfd00, 0x172, 0x18, 0, 0, 0, 0, 1));

/// The identity of everything that the simulated nodes write.
pub const fn kubelet_spec(build: fn(&crate::Config) -> Box<dyn Controller>) -> Spec {
    let spec = Spec::new("simulated-nodes", "system:coracle:simulated-nodes", build);
    Spec { tier: Tier::Always, component: "kubelet", field_manager: "kubelet", ..spec }
}

pub static SPEC: Spec = kubelet_spec(|config| Box::new(Registrar::new(config)));

pub fn is_simulated(node: &Value) -> bool {
    node["spec"]["providerID"].str().strip_prefix(SIMULATED_PREFIX) == Some(node.meta().name())
}

/// Whether `--nodes` and `--nodes-file` decide what becomes of it.
fn is_registered(node: &Value) -> bool {
    is_simulated(node) && node.meta().annotation(COPIED_NODE).is_none()
}

/// Whether a ready node still has the taint that admission gives every new one.
fn is_starting(node: &Value) -> bool {
    is_simulated(node)
        && conditions::is_true(&node["status"], "Ready")
        && node["spec"]["taints"].items().iter().any(|taint| taint["key"] == NOT_READY)
}

/// Whether a Node is as its group says, and can take Pods. One that a client has made under its name is left as it is.
pub fn is_in_place(node: &Value, member: Member) -> bool {
    !is_registered(node) || (!is_starting(node) && Traits::of(node) == member.traits())
}

struct Registrar {
    wanted: FxHashMap<Key, Traits>,
    /// As with a kubelet, a Node that is deleted later stays deleted until the next start.
    unregistered: FxHashSet<Key>,
    in_order: Vec<Key>,
    /// One for each of the cluster's families, with the primary first.
    gateways: Vec<IpAddr>,
    /// The highest that a Node has or was given.
    last_place: u32,
}

impl Registrar {
    fn new(config: &crate::Config) -> Registrar {
        let members = config.node_groups.members(config.nodes);
        let in_order: Vec<_> = members.iter().map(|member| Key::parse(&member.name())).collect();
        let wanted = in_order.iter().cloned().zip(members.into_iter().map(Member::traits)).collect();
        let gateways =
            config.cluster_cidr.ranges.iter().map(|range| if range.is_ipv4() { V4_GATEWAY } else { V6_GATEWAY });
        Registrar {
            gateways: gateways.collect(),
            wanted,
            unregistered: in_order.iter().cloned().collect(),
            in_order,
            last_place: 0,
        }
    }

    fn addresses(&self, name: &str, place: u32) -> Value {
        let internal =
            |gateway: &IpAddr| value!({ "type": "InternalIP", "address": after(*gateway, place.into()).to_string() });
        self.gateways.iter().map(internal).chain([value!({ "type": "Hostname", "address": name })]).collect()
    }

    /// The addresses for a Node that was registered before the cluster had one of its families.
    fn in_new_family(&self, node: &Value) -> Option<Value> {
        let own = node["status"]["addresses"].items();
        let has = |gateway: &IpAddr| own.iter().filter_map(ip_of).any(|address| address.is_ipv4() == gateway.is_ipv4());
        let place = place_of(node).filter(|_| !self.gateways.iter().all(has))?;
        Some(self.addresses(node.meta().name(), place))
    }
}

fn ip_of(address: &Value) -> Option<IpAddr> {
    address["address"].str().parse().ok()
}

fn place_of(node: &Value) -> Option<u32> {
    let address = ip_of(&node["status"]["addresses"][0])?;
    let gateway = if address.is_ipv4() { V4_GATEWAY } else { V6_GATEWAY };
    to_number(address).checked_sub(to_number(gateway))?.try_into().ok()
}

impl Controller for Registrar {
    fn start(&mut self, queue: &mut Queue) {
        std::mem::take(&mut self.in_order).iter().for_each(|key| queue.add(key));
    }

    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&NODES) && is_simulated(change.item) {
            self.last_place = self.last_place.max(place_of(change.item).unwrap_or(0));
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let wanted = self.wanted.get(key);
        let Some(node) = context.cluster.get(&NODES, key) else {
            if let Some(traits) = wanted.filter(|_| self.unregistered.contains(key)) {
                self.last_place = self.last_place.wrapping_add(1);
                let mut node = node(key.name(), self.addresses(key.name(), self.last_place), context.now);
                traits.apply_to(&mut node);
                report_release(&mut node["status"], context.release);
                plan.add(Action::create(&NODES, node));
            }
            return;
        };
        self.unregistered.remove(key);
        match wanted {
            _ if node.is_terminating() || !is_registered(node) => {}
            None => {
                plan.extend(context.cluster.pods_on(node.name()).map(Action::force_delete));
                plan.add(Action::delete(node));
            }
            Some(traits) if *traits != Traits::of(node) => {
                let mut changed = node.value.clone();
                traits.apply_to(&mut changed);
                // The copy of the traits is written last, so that a change that is cut short is made again.
                plan.add(Action::update_status(node, changed["status"].clone()));
                plan.then().add(Action::update(node, changed));
            }
            Some(_) if let Some(addresses) = self.in_new_family(node) => {
                let mut status = node["status"].clone();
                status.set("addresses", addresses);
                plan.add(Action::update_status(node, status));
            }
            Some(_) if node["status"]["nodeInfo"]["kubeletVersion"] != *context.release.version().git_version() => {
                let mut status = node["status"].clone();
                report_release(&mut status, context.release);
                plan.add(Action::update_status(node, status));
            }
            Some(_) if is_starting(node) => {
                // `node-lifecycle` would do this, but may be off.
                let others = node["spec"]["taints"].items().iter().filter(|taint| taint["key"] != NOT_READY);
                plan.extend(set_taints(node, others.cloned().collect()));
            }
            Some(_) => {}
        }
    }
}

fn node(name: &str, addresses: Value, now: Timestamp) -> Value {
    let mut status = value!({
        "addresses": addresses,
        "nodeInfo": {
            "osImage": "Coracle simulated node",
            "kernelVersion": "simulated",
            "containerRuntimeVersion": "coracle://simulated",
        },
    });
    report_healthy(&mut status, now);
    value!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": name },
        "spec": { "providerID": format!("{SIMULATED_PREFIX}{name}") },
        "status": status,
    })
}

/// A simulated node is upgraded with its cluster.
fn report_release(status: &mut Value, release: &Release) {
    let version = release.version().git_version();
    status["nodeInfo"]
        .set("kubeProxyVersion", if release.has(Gate::DisableNodeKubeProxyVersion) { "" } else { &version });
    status["nodeInfo"].set("kubeletVersion", version);
}

/// Sets the conditions that a kubelet keeps on a node where all is well.
pub fn report_healthy(status: &mut Value, now: Timestamp) {
    for (kind, holds, reason, message) in [
        ("MemoryPressure", false, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
        ("DiskPressure", false, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
        ("PIDPressure", false, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
        ("Ready", true, "KubeletReady", "kubelet is posting ready status"),
    ] {
        let mut condition = conditions::new(kind, holds, reason, message);
        condition.set("lastHeartbeatTime", now);
        conditions::set(status, condition, now);
    }
}
