//! A support bundle hides addresses, and an object with `***HIDDEN***` for one could never be written again.

use std::net::Ipv4Addr;

use coracle_object::resources::{NODES, PODS, SERVICES};
use coracle_object::{Value, value};

use super::Draft;
use crate::read::{REDACTED, REDACTED_IN_YAML};

/// Each is the address before the first that is made up. That of Services is upstream's usual range.
const OF_SERVICES: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
const OF_PODS: Ipv4Addr = Ipv4Addr::new(100, 64, 0, 0);

fn is_redacted(value: &Value) -> bool {
    value.str().contains(REDACTED) || value.str().contains(REDACTED_IN_YAML)
}

impl Draft {
    pub(super) fn make_up_redacted_addresses(&mut self) {
        let mut count = 0;
        let mut next = |before: Ipv4Addr| {
            count += 1;
            Ipv4Addr::from_bits(before.to_bits() + count).to_string()
        };
        for service in self.all_mut(&SERVICES).filter(|service| is_redacted(&service["spec"]["clusterIP"])) {
            let is_the_servers = service.meta().key().as_str() == "default/kubernetes";
            let address = if is_the_servers { OF_SERVICES.to_string() } else { next(OF_SERVICES) };
            service["spec"].set("clusterIPs", value!([&address]));
            service["spec"].set("clusterIP", address);
        }
        for pod in self.all_mut(&PODS) {
            for (one, all) in [("podIP", "podIPs"), ("hostIP", "hostIPs")] {
                if is_redacted(&pod["status"][one]) {
                    let address = next(OF_PODS);
                    pod["status"].set(all, value!([{ "ip": &address }]));
                    pod["status"].set(one, address);
                }
            }
        }
        for node in self.all_mut(&NODES) {
            if is_redacted(&node["spec"]["podCIDR"]) {
                node["spec"].remove("podCIDR");
                node["spec"].remove("podCIDRs");
            }
            let make_up = |entry: &mut Value| {
                if is_redacted(&entry["address"]) {
                    entry.set("address", next(OF_PODS));
                }
            };
            node["status"].edit("addresses", |all| all.edit_items(make_up));
        }
        let note = "addresses that the dump has hidden; those of Services, Pods and Nodes are made up";
        self.original.left_out.extend((count > 0).then(|| note.to_owned()));
    }
}
