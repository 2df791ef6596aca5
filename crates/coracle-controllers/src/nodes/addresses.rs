//! Pod addresses, from one pool for all simulated nodes, so that no node runs out before the others.

use std::net::Ipv4Addr;

use rustc_hash::FxHashSet;

/// 10.128.0.0/10, which leaves the usual ranges of Services and of real nodes' Pods alone.
const POOL: u32 = Ipv4Addr::new(10, 128, 0, 0).to_bits();
const POOL_SIZE: u32 = 1 << 22;

#[derive(Default)]
pub struct Addresses {
    taken: FxHashSet<Ipv4Addr>,
    cursor: u32,
}

impl Addresses {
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
            let address = Ipv4Addr::from_bits(POOL + self.cursor);
            if !matches!(address.octets()[3], 0 | 255) && !self.taken.contains(&address) {
                return address;
            }
        }
    }
}
