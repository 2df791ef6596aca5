//! As much of a Pod as matters to the others on its node. It keeps no old status alive.

use coracle_kinds::pod::requests;
use coracle_object::{Key, Map, Value, conditions};

use super::amounts::Amounts;
use super::exclusive::{HostPort, host_ports, is_disk};
use crate::cluster::Item;
use crate::pod::Pod;

/// What a container that asks for nothing is taken to use, when nodes are compared.
const ASSUMED_CPU: i128 = 100;
const ASSUMED_MEMORY: i128 = 200 << 20;

#[derive(PartialEq)]
pub struct PodInfo {
    pub key: Key,
    pub labels: Map,
    pub priority: i64,
    pub is_terminating: bool,
    pub requests: Amounts,
    /// The CPU and memory that it is likely to use.
    pub load: Amounts,
    pub ports: Vec<HostPort>,
    pub disks: Vec<Value>,
    pub claims: Vec<Key>,
    pub affinity: Value,
}

impl PodInfo {
    pub fn of(pod: &Item) -> PodInfo {
        let spec = &pod["spec"];
        let held = if may_be_resized(pod) { requests(&as_resized(pod)) } else { requests(spec) };
        let requests: Amounts = held.into_iter().collect();
        let silent = |name: &str| {
            let is_silent = |holder: &&Value| holder["resources"]["requests"][name].is_null();
            if is_silent(&spec) { Pod(pod).containers().iter().filter(is_silent).count() as i128 } else { 0 }
        };
        PodInfo {
            key: pod.key.clone(),
            labels: pod.meta().labels().clone(),
            priority: spec["priority"].int(),
            is_terminating: pod.is_terminating(),
            load: Amounts {
                cpu: requests.cpu + ASSUMED_CPU * silent("cpu"),
                memory: requests.memory + ASSUMED_MEMORY * silent("memory"),
                others: Vec::new(),
            },
            requests,
            ports: host_ports(pod),
            disks: Pod(pod).volumes().iter().filter(|volume| is_disk(volume)).cloned().collect(),
            claims: Pod(pod).claims().map(|name| pod.sibling(&name)).collect(),
            affinity: spec["affinity"].clone(),
        }
    }
}

/// Whether its status can say something of its requests that its spec does not.
pub fn may_be_resized(pod: &Item) -> bool {
    pod.meta().generation() > 1
}

/// The spec in which each container asks for the most that it has or is about to be given.
fn as_resized(pod: &Item) -> Value {
    let (mut spec, status) = (pod["spec"].clone(), &pod["status"]);
    let is_refused = conditions::find(status, "PodResizePending")["reason"] == "Infeasible";
    for (list, statuses) in [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")] {
        let resize = |container: &mut Value| {
            let is_own = |own: &&Value| own["name"] == container["name"] && own["resources"].is_set();
            let Some(own) = status[statuses].items().iter().find(is_own) else { return };
            let mut most = if is_refused { Value::empty_map() } else { container["resources"]["requests"].clone() };
            let held = [&own["resources"]["requests"], &own["allocatedResources"]];
            for (name, amount) in held.into_iter().flat_map(|list| list.map().iter()) {
                if amount.quantity() > most[name].quantity() {
                    most.set(name, amount);
                }
            }
            container.set_at("resources.requests", most);
        };
        spec.edit(list, |containers| containers.edit_items(resize));
    }
    spec
}
