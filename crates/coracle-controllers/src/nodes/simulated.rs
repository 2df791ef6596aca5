//! Registers the simulated Nodes.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use coracle_object::time::Timestamp;
use coracle_object::{Key, Value, value};

use super::lifecycle::{NOT_READY, set_taints};
use crate::cluster::Change;
use crate::conditions;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec, Tier};
use coracle_object::resources::NODES;

/// A `providerID` cannot be changed once it is set, which makes it a mark that no edit loses.
const PROVIDER: &str = "coracle://";
const NAME_PREFIX: &str = "coracle-";
const VERSION: &str = "v1.34.3+coracle";
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(172, 18, 0, 1);

/// The identity of everything that the simulated nodes write.
pub const fn kubelet_spec(build: fn(&crate::Config) -> Box<dyn Controller>) -> Spec {
    let spec = Spec::new("simulated-nodes", "system:coracle:simulated-nodes", build);
    Spec { tier: Tier::Always, component: "kubelet", field_manager: "kubelet", ..spec }
}

pub static SPEC: Spec =
    kubelet_spec(|config| Box::new(Registrar { count: config.nodes, unregistered: (1..=config.nodes).collect() }));

pub fn name(number: usize) -> String {
    format!("{NAME_PREFIX}{number}")
}

pub fn is_simulated(node: &Value) -> bool {
    node["spec"]["providerID"].str().strip_prefix(PROVIDER) == Some(node.meta().name())
}

/// Whether a ready node still has the taint that admission gives every new one.
pub fn is_starting(node: &Value) -> bool {
    is_simulated(node)
        && conditions::is_true(&node["status"], "Ready")
        && node["spec"]["taints"].items().iter().any(|taint| taint["key"] == NOT_READY)
}

struct Registrar {
    count: usize,
    /// As with a kubelet, a Node that is deleted later stays deleted until the next start.
    unregistered: BTreeSet<usize>,
}

impl Controller for Registrar {
    fn start(&mut self, queue: &mut Queue) {
        self.unregistered.iter().for_each(|&number| queue.add(&Key::parse(&name(number))));
    }

    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&NODES) && is_simulated(change.item) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(number) = key.name().strip_prefix(NAME_PREFIX).and_then(|digits| digits.parse().ok()) else { return };
        let Some(node) = context.cluster.get(&NODES, key) else {
            return plan.extend(
                self.unregistered.contains(&number).then(|| Action::create(&NODES, node(number, context.now))),
            );
        };
        self.unregistered.remove(&number);
        if number > self.count && !node.is_terminating() && is_simulated(node) {
            plan.extend(context.cluster.pods_on(node.name()).map(Action::force_delete));
            plan.add(Action::delete(node));
        } else if is_starting(node) {
            // `node-lifecycle` would do this, but may be off.
            let others = node["spec"]["taints"].items().iter().filter(|taint| taint["key"] != NOT_READY);
            plan.extend(set_taints(node, others.cloned().collect()));
        }
    }
}

fn node(number: usize, now: Timestamp) -> Value {
    let name = name(number);
    let address = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits().wrapping_add(number as u32));
    let size = value!({ "cpu": "256", "memory": "1Ti", "ephemeral-storage": "4Ti", "pods": "10k" });
    let mut status = value!({
        "capacity": &size,
        "allocatable": size,
        "addresses": [{ "type": "InternalIP", "address": address.to_string() }, { "type": "Hostname", "address": &name }],
        "nodeInfo": {
            "architecture": "amd64",
            "operatingSystem": "linux",
            "osImage": "Coracle simulated node",
            "kernelVersion": "simulated",
            "containerRuntimeVersion": "coracle://simulated",
            "kubeletVersion": VERSION,
        },
    });
    report_healthy(&mut status, now);
    let labels = value!({
        "kubernetes.io/hostname": &name,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": "linux",
    });
    value!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": &name, "labels": labels },
        "spec": { "providerID": format!("{PROVIDER}{name}") },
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
