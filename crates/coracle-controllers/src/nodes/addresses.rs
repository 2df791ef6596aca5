//! Pod addresses, from one pool for all simulated nodes, so that no node runs out before the others.

use std::net::Ipv4Addr;

use rustc_hash::FxHashSet;

/// 10.128.0.0/9, which leaves the usual Service ranges alone.
const POOL: u32 = Ipv4Addr::new(10, 128, 0, 0).to_bits();
const POOL_SIZE: u32 = 1 << 23;
/// Where people are used to seeing Pods.
const FIRST: u32 = Ipv4Addr::new(10, 244, 0, 1).to_bits();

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
            let address = Ipv4Addr::from_bits(POOL + (FIRST - POOL + self.cursor) % POOL_SIZE);
            if !matches!(address.octets()[3], 0 | 255) && !self.taken.contains(&address) {
                return address;
            }
        }
    }
}
