//! The ranges of the Pods on real nodes. Their families are those of all Pods and simulated nodes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::str::FromStr;

use coracle_object::ip::Cidr;
use coracle_object::text::quote;

const USUAL_V4: Cidr = Cidr { address: IpAddr::V4(Ipv4Addr::new(10, 244, 0, 0)), length: 16 };
const USUAL_V6: Cidr = Cidr { address: IpAddr::V6(Ipv6Addr::new(0xfd00, 0x10, 0x244, 0, 0, 0, 0, 0)), length: 56 };

/// One range, or one of each family. The first is the primary.
#[derive(Clone, Debug)]
pub struct ClusterCidr {
    pub(crate) ranges: Vec<PodRange>,
    /// What no node gets any of.
    pub(super) excluded: Vec<Cidr>,
}

/// A range of one family, cut into a block for each node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PodRange(Cidr);

pub(crate) fn to_number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// The address that comes `offset` after `first`.
pub(crate) fn after(first: IpAddr, offset: u128) -> IpAddr {
    let number = to_number(first).wrapping_add(offset);
    if first.is_ipv4() { Ipv4Addr::from_bits(number as u32).into() } else { Ipv6Addr::from_bits(number).into() }
}

impl PodRange {
    pub fn is_ipv4(self) -> bool {
        self.0.address.is_ipv4()
    }

    fn node_prefix(self) -> u8 {
        if self.is_ipv4() { 24 } else { 64 }
    }

    fn host_bits(self) -> u8 {
        self.0.bits() - self.node_prefix()
    }

    pub(super) fn block_count(self) -> usize {
        1 << (self.node_prefix() - self.0.length)
    }

    pub(super) fn block(self, place: usize) -> Cidr {
        Cidr { address: after(self.0.address, (place as u128) << self.host_bits()), length: self.node_prefix() }
    }

    /// The blocks that `cidr` touches, counted from the range's first.
    pub(super) fn places_of(self, cidr: Cidr) -> Range<usize> {
        if cidr.length <= self.0.length && cidr.contains(self.0.address) {
            return 0..self.block_count();
        }
        if !self.0.contains(cidr.address) {
            return 0..0;
        }
        let first = ((to_number(cidr.network().address) - to_number(self.0.address)) >> self.host_bits()) as usize;
        first..first + (1 << self.node_prefix().saturating_sub(cidr.length))
    }
}

impl ClusterCidr {
    /// The usual range of each family that the Services have.
    pub fn in_families_of(services: impl Iterator<Item = Cidr>) -> ClusterCidr {
        let usual = |block: Cidr| PodRange(if block.address.is_ipv4() { USUAL_V4 } else { USUAL_V6 });
        ClusterCidr { ranges: services.map(usual).collect(), excluded: Vec::new() }
    }

    pub fn without(self, services: impl Iterator<Item = Cidr>) -> ClusterCidr {
        ClusterCidr { excluded: services.collect(), ..self }
    }

    pub fn overlaps(&self, cidr: Cidr) -> bool {
        self.ranges.iter().any(|range| !range.places_of(cidr).is_empty())
    }
}

impl Default for ClusterCidr {
    fn default() -> ClusterCidr {
        ClusterCidr { ranges: vec![PodRange(USUAL_V4)], excluded: Vec::new() }
    }
}

/// One range, or two with a comma between them.
impl FromStr for ClusterCidr {
    type Err = String;

    fn from_str(text: &str) -> Result<ClusterCidr, String> {
        let refusal = |text: &str, problem: &str| {
            format!("{} {problem}; give a range such as {USUAL_V4}, {USUAL_V6} or both", quote(text))
        };
        let mut ranges: Vec<PodRange> = Vec::new();
        for part in text.split(',') {
            let cidr = Cidr::parse(part.trim()).ok_or_else(|| refusal(part, "is not an IP range"))?;
            let range = PodRange(cidr.network());
            let (shortest, longest) = (range.node_prefix() - 16, range.node_prefix());
            if !(shortest..=longest).contains(&cidr.length) {
                let problem =
                    format!("must have a prefix from /{shortest} to /{longest}, since each node gets a /{longest}");
                return Err(refusal(part, &problem));
            }
            if ranges.iter().any(|earlier| earlier.is_ipv4() == range.is_ipv4()) {
                return Err(refusal(text, "has two ranges of one family"));
            }
            ranges.push(range);
        }
        Ok(ClusterCidr { ranges, excluded: Vec::new() })
    }
}
