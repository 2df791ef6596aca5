//! Pod addresses, from one pool of each family for all simulated nodes, so that no node runs out before the others.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use coracle_object::Value;
use coracle_object::ip::Cidr;
use rustc_hash::FxHashSet;

use super::cluster_cidr::{ClusterCidr, after, to_number};

/// The first of each leaves the usual ranges of Services and of real nodes' Pods alone, and the second is a spare.
const V4_POOLS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::new(10, 128, 0, 0)), IpAddr::V4(Ipv4Addr::new(100, 64, 0, 0))];
const V6_POOLS: [IpAddr; 2] = [
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0x10, 0x128, 0, 0, 0, 0, 0)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0x100, 0x64, 0, 0, 0, 0, 0)),
];
const HOST_BITS: u8 = 22;

#[derive(Default)]
pub struct Addresses {
    /// The first address of each family's pool, with the primary first.
    pools: Vec<IpAddr>,
    taken: FxHashSet<IpAddr>,
    cursor: u128,
}

impl Addresses {
    /// A Service must never send a simulated Pod's traffic to a real one.
    pub fn outside(real: &ClusterCidr) -> Addresses {
        let pools = real.ranges.iter().map(|range| {
            let ([usual, spare], bits) = if range.is_ipv4() { (V4_POOLS, 32) } else { (V6_POOLS, 128) };
            if real.overlaps(Cidr { address: usual, length: bits - HOST_BITS }) { spare } else { usual }
        });
        Addresses { pools: pools.collect(), ..Addresses::default() }
    }

    pub fn mark(&mut self, pod: &Value, taken: bool) {
        for address in pod["status"]["podIPs"].items().iter().filter_map(|entry| entry["ip"].str().parse().ok()) {
            if taken {
                self.taken.insert(address)
            } else {
                self.taken.remove(&address)
            };
        }
    }

    /// One of each family. The cursor only moves on, so none is handed out again before the view shows it taken.
    pub fn next(&mut self) -> Vec<String> {
        loop {
            self.cursor = (self.cursor + 1) % (1 << HOST_BITS);
            let addresses = self.pools.iter().map(|first| after(*first, self.cursor));
            let is_free =
                |address: IpAddr| !matches!(to_number(address) as u8, 0 | 255) && !self.taken.contains(&address);
            if addresses.clone().all(is_free) {
                return addresses.map(|address| address.to_string()).collect();
            }
        }
    }

    /// A node's first internal address of each family that Pods have, or else its first of any.
    pub fn of_node(&self, node: &Value) -> Vec<String> {
        let internal = node["status"]["addresses"].items().iter().filter(|address| address["type"] == "InternalIP");
        let mut internal = internal.map(|address| address["address"].str());
        let in_family = |pool: &IpAddr| internal.clone().find(|address| address.contains(':') == pool.is_ipv6());
        let found: Vec<_> = self.pools.iter().filter_map(in_family).map(str::to_owned).collect();
        if found.is_empty() { vec![internal.next().unwrap_or("127.0.0.1").to_owned()] } else { found }
    }
}
