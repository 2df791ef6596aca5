//! IP addresses and CIDR blocks, as Go reads and classes them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A byte in digits alone, which may have leading zeros.
pub fn decimal(text: &str) -> Option<u8> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok()).flatten()
}

/// Allows leading zeros.
pub fn lenient_v4(text: &str) -> Option<Ipv4Addr> {
    let mut parts = text.split('.').map(decimal);
    let address = Ipv4Addr::new(parts.next()??, parts.next()??, parts.next()??, parts.next()??);
    parts.next().is_none().then_some(address)
}

fn without_leading_zeros(group: &str) -> String {
    let digits = group.trim_start_matches('0');
    match lenient_v4(group) {
        Some(tail) => tail.to_string(),
        None if group.len() > 4 && !group.contains('.') => format!("{digits:0>1}"),
        None => group.to_owned(),
    }
}

/// Allows leading zeros, and leaves an IPv4-mapped address in IPv6.
fn lenient(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| lenient_v4(text).map(IpAddr::V4)).or_else(|| {
        let groups: Vec<_> = text.split(':').map(without_leading_zeros).collect();
        groups.join(":").parse().ok().map(IpAddr::V6)
    })
}

/// Reads any form that an old field accepts. An IPv4-mapped address counts as IPv4.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    lenient(text).map(|address| address.to_canonical())
}

pub fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// Private addresses count, as they do in Go.
pub fn is_global_unicast(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let is_local = is_link_local(address) || address.is_loopback() || address == Ipv4Addr::BROADCAST;
    !(is_local || address.is_unspecified() || address.is_multicast())
}

/// An address with the length of its network's prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cidr {
    pub address: IpAddr,
    pub length: u8,
}

impl Cidr {
    /// Reads any form that an old field accepts, and keeps the bits beyond the prefix.
    pub fn parse(text: &str) -> Option<Cidr> {
        let (address, length) = text.split_once('/')?;
        let written = Cidr { address: lenient(address)?, length: decimal(length)? };
        match written.address.to_canonical() {
            _ if written.length > written.bits() => None,
            address if address != written.address && written.length >= 96 => {
                Some(Cidr { address, length: written.length - 96 })
            }
            _ => Some(written),
        }
    }

    /// The length of an address of this family.
    pub fn bits(self) -> u8 {
        if self.address.is_ipv4() { 32 } else { 128 }
    }

    /// The same block, with the bits beyond the prefix cleared.
    pub fn network(self) -> Cidr {
        let host_bits = u32::from(self.bits().saturating_sub(self.length));
        let address = match self.address {
            IpAddr::V4(v4) => Ipv4Addr::from_bits(v4.to_bits() & u32::MAX.unbounded_shl(host_bits)).into(),
            IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() & u128::MAX.unbounded_shl(host_bits)).into(),
        };
        Cidr { address, ..self }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        Cidr { address, ..self }.network() == self.network()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address.to_canonical(), self.length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_knows_its_network_and_its_members() {
        let block = Cidr::parse("::ffff:10.1.2.3/112").unwrap();
        assert_eq!(block.network().to_string(), "10.1.0.0/16");
        assert!(block.contains([10, 1, 9, 9].into()) && !block.contains([10, 2, 0, 0].into()));
        assert_eq!(Cidr::parse("1.2.3.4/0").unwrap().network().to_string(), "0.0.0.0/0");
        assert_eq!(Cidr::parse("1.2.3.4/33"), None);
    }
}
