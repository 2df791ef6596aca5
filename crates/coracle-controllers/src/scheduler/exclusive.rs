//! What two Pods on one node cannot share: host ports, and some disks.

use coracle_object::{Str, Value};

use crate::cluster::Item;
use crate::pod::{Pod, is_sidecar};

/// A kind of volume, the fields that name one disk, and whether readers may share it.
const DISKS: [(&str, &[&str], bool); 4] = [
    ("awsElasticBlockStore", &["volumeID"], false),
    ("gcePersistentDisk", &["pdName"], true),
    ("iscsi", &["iqn"], true),
    ("rbd", &["pool", "image"], true),
];

#[derive(Clone, Debug, PartialEq)]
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

pub fn host_ports(pod: &Item) -> Vec<HostPort> {
    let sidecars = Pod(pod).init_containers().iter().filter(|container| is_sidecar(container));
    let ports = sidecars.chain(Pod(pod).containers()).flat_map(|container| container["ports"].items());
    let host_port = |port: &Value| HostPort {
        number: port["hostPort"].int(),
        protocol: port["protocol"].to_str(),
        address: if port["hostIP"] == "0.0.0.0" { Str::new() } else { port["hostIP"].to_str() },
    };
    ports.map(host_port).filter(|port| port.number > 0).collect()
}

pub fn is_disk(volume: &Value) -> bool {
    DISKS.iter().any(|(kind, ..)| volume[*kind].is_set())
}

pub fn disks_collide(one: &Value, other: &Value) -> bool {
    DISKS.iter().any(|&(kind, names, readers_share)| {
        let (one, other) = (&one[kind], &other[kind]);
        let same_cluster = || one["monitors"].items().iter().any(|own| other["monitors"].items().contains(own));
        one.is_set()
            && other.is_set()
            && names.iter().all(|&name| one[name] == other[name])
            && (kind != "rbd" || same_cluster())
            && !(readers_share && one["readOnly"].bool() && other["readOnly"].bool())
    })
}
