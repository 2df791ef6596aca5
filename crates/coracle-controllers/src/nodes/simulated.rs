//! Registers the simulated Nodes.

use std::net::Ipv4Addr;

use coracle_object::time::Timestamp;
use coracle_object::well_known::{NOT_READY, SIMULATED_PREFIX};
use coracle_object::{Key, Value, conditions, value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::{Member, Traits};
use super::lifecycle::set_taints;
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec, Tier};
use coracle_object::resources::NODES;

const VERSION: &str = "v1.34.3+coracle";
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(172, 18, 0, 1);

/// The identity of everything that the simulated nodes write.
pub const fn kubelet_spec(build: fn(&crate::Config) -> Box<dyn Controller>) -> Spec {
    let spec = Spec::new("simulated-nodes", "system:coracle:simulated-nodes", build);
    Spec { tier: Tier::Always, component: "kubelet", field_manager: "kubelet", ..spec }
}

pub static SPEC: Spec = kubelet_spec(|config| Box::new(Registrar::new(config)));

pub fn is_simulated(node: &Value) -> bool {
    node["spec"]["providerID"].str().strip_prefix(SIMULATED_PREFIX) == Some(node.meta().name())
}

/// Whether a ready node still has the taint that admission gives every new one.
fn is_starting(node: &Value) -> bool {
    is_simulated(node)
        && conditions::is_true(&node["status"], "Ready")
        && node["spec"]["taints"].items().iter().any(|taint| taint["key"] == NOT_READY)
}

/// Whether a Node is as its group says, and can take Pods. One that a client has made under its name is left as it is.
pub fn is_in_place(node: &Value, member: Member) -> bool {
    !is_simulated(node) || (!is_starting(node) && Traits::of(node) == member.traits())
}

struct Registrar {
    wanted: FxHashMap<Key, Traits>,
    /// As with a kubelet, a Node that is deleted later stays deleted until the next start.
    unregistered: FxHashSet<Key>,
    in_order: Vec<Key>,
    /// The highest that a Node has or was given.
    last_address: Ipv4Addr,
}

impl Registrar {
    fn new(config: &crate::Config) -> Registrar {
        let members = config.node_groups.members(config.nodes);
        let in_order: Vec<_> = members.iter().map(|member| Key::parse(&member.name())).collect();
        let wanted = in_order.iter().cloned().zip(members.into_iter().map(Member::traits)).collect();
        Registrar { wanted, unregistered: in_order.iter().cloned().collect(), in_order, last_address: FIRST_ADDRESS }
    }
}

impl Controller for Registrar {
    fn start(&mut self, queue: &mut Queue) {
        std::mem::take(&mut self.in_order).iter().for_each(|key| queue.add(key));
    }

    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&NODES) && is_simulated(change.item) {
            let address = change.item["status"]["addresses"][0]["address"].str().parse().ok();
            self.last_address = address.map_or(self.last_address, |own| self.last_address.max(own));
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let wanted = self.wanted.get(key);
        let Some(node) = context.cluster.get(&NODES, key) else {
            if let Some(traits) = wanted.filter(|_| self.unregistered.contains(key)) {
                self.last_address = Ipv4Addr::from_bits(self.last_address.to_bits().wrapping_add(1));
                let mut node = node(key.name(), self.last_address, context.now);
                traits.apply_to(&mut node);
                plan.add(Action::create(&NODES, node));
            }
            return;
        };
        self.unregistered.remove(key);
        match wanted {
            _ if node.is_terminating() || !is_simulated(node) => {}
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
            Some(_) if is_starting(node) => {
                // `node-lifecycle` would do this, but may be off.
                let others = node["spec"]["taints"].items().iter().filter(|taint| taint["key"] != NOT_READY);
                plan.extend(set_taints(node, others.cloned().collect()));
            }
            Some(_) => {}
        }
    }
}

fn node(name: &str, address: Ipv4Addr, now: Timestamp) -> Value {
    let mut status = value!({
        "addresses": [{ "type": "InternalIP", "address": address.to_string() }, { "type": "Hostname", "address": name }],
        "nodeInfo": {
            "osImage": "Coracle simulated node",
            "kernelVersion": "simulated",
            "containerRuntimeVersion": "coracle://simulated",
            "kubeletVersion": VERSION,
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
