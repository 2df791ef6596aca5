//! Pod addresses, from one pool for all simulated nodes, so that no node runs out before the others.

use std::net::Ipv4Addr;

use coracle_object::ip::Cidr;
use rustc_hash::FxHashSet;

use super::pod_ranges::ClusterCidr;

/// It leaves the usual ranges of Services and of real nodes' Pods alone.
const POOL: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);
const SPARE_POOL: Ipv4Addr = Ipv4Addr::new(100, 64, 0, 0);
const PREFIX: u8 = 10;
const POOL_SIZE: u32 = 1 << (32 - PREFIX);

#[derive(Default)]
pub struct Addresses {
    first: u32,
    taken: FxHashSet<Ipv4Addr>,
    cursor: u32,
}

impl Addresses {
    /// A Service must never send a simulated Pod's traffic to a real one.
    pub fn outside(real: &ClusterCidr) -> Addresses {
        let pool = if real.overlaps(Cidr { address: POOL.into(), length: PREFIX }) { SPARE_POOL } else { POOL };
        Addresses { first: pool.to_bits(), ..Addresses::default() }
    }

    pub fn mark(&mut self, address: &str, taken: bool) {
        if let Ok(address) = address.parse() {
            if taken {
                self.taken.insert(address)
            } else {
                self.taken.remove(&address)
            };
        }
    }

    /// The cursor only moves on, so an address is not handed out again before the view shows it taken.
    pub fn next(&mut self) -> Ipv4Addr {
        loop {
            self.cursor = (self.cursor + 1) % POOL_SIZE;
            let address = Ipv4Addr::from_bits(self.first + self.cursor);
            if !matches!(address.octets()[3], 0 | 255) && !self.taken.contains(&address) {
                return address;
            }
        }
    }
}
