//! Where Services' addresses and node ports come from.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;
use std::str::FromStr;

use coracle_object::ip::Cidr;

/// The blocks of the ServiceCIDR named `kubernetes`: one, or one of each family. The first is the primary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServiceRange {
    primary: Cidr,
    secondary: Option<Cidr>,
}

impl Default for ServiceRange {
    fn default() -> ServiceRange {
        ServiceRange { primary: Cidr { address: Ipv4Addr::new(10, 96, 0, 0).into(), length: 12 }, secondary: None }
    }
}

impl ServiceRange {
    /// The address of the `kubernetes` Service.
    pub fn first_host(self) -> IpAddr {
        match self.primary.address {
            IpAddr::V4(network) => Ipv4Addr::from_bits(network.to_bits() + 1).into(),
            IpAddr::V6(network) => Ipv6Addr::from_bits(network.to_bits() + 1).into(),
        }
    }

    pub fn blocks(self) -> impl Iterator<Item = Cidr> {
        std::iter::once(self.primary).chain(self.secondary)
    }

    /// Whether the two differ at most in that one has a second family.
    pub fn agrees_with(self, other: ServiceRange) -> bool {
        self.blocks().zip(other.blocks()).all(|(own, others)| own == others)
    }
}

/// One block, or two with a comma between them.
impl FromStr for ServiceRange {
    type Err = String;

    fn from_str(text: &str) -> Result<ServiceRange, String> {
        let block = |text: &str| match Cidr::parse(text.trim()).map(Cidr::network) {
            Some(block @ Cidr { address: IpAddr::V4(_), length: ..=29 }) => Ok(block),
            Some(block @ Cidr { address: IpAddr::V6(_), length: 64..=125 }) => Ok(block),
            _ => Err(format!(
                "{text:?} is not an IPv4 block up to /29 or an IPv6 block from /64 to /125, such as 10.96.0.0/12 or fd00:10:96::/112"
            )),
        };
        match text.split(',').map(block).collect::<Result<Vec<_>, _>>()?[..] {
            [primary] => Ok(ServiceRange { primary, secondary: None }),
            [primary, second] if primary.bits() != second.bits() => {
                Ok(ServiceRange { primary, secondary: Some(second) })
            }
            _ => Err(format!("{text:?} has more than one block of a family; give one, or one each of IPv4 and IPv6")),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodePorts(pub(crate) RangeInclusive<i64>);

impl Default for NodePorts {
    fn default() -> NodePorts {
        NodePorts(30000..=32767)
    }
}

/// `FIRST-LAST`, `FIRST+MORE`, or one port.
impl FromStr for NodePorts {
    type Err = String;

    fn from_str(text: &str) -> Result<NodePorts, String> {
        let read = || {
            let (first, rest) = text.split_once(['-', '+']).unwrap_or((text, text));
            let (first, rest): (u16, u16) = (first.parse().ok()?, rest.parse().ok()?);
            let last = if text.contains('+') { first.checked_add(rest)? } else { rest };
            (0 < first && first <= last).then(|| NodePorts(first.into()..=last.into()))
        };
        read().ok_or_else(|| format!("{text:?} is not a range of ports, such as 30000-32767"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_read_in_each_of_upstreams_forms_and_in_no_other() {
        for (text, first) in
            [("10.0.0.77/24", "10.0.0.1"), ("fd00::/64", "fd00::1"), ("fd00::/108,10.0.0.0/24", "fd00::1")]
        {
            assert_eq!(text.parse::<ServiceRange>().unwrap().first_host().to_string(), first);
        }
        for wrong in ["10.0.0.0", "10.0.0.0/30", "fd00::/48", "fd00::/126", "10.0.0.0/24,10.1.0.0/24", "10.0.0.0/24,"] {
            assert!(wrong.parse::<ServiceRange>().is_err(), "{wrong}");
        }
        for (text, ports) in [("80-90", 80..=90), ("80+5", 80..=85), ("80", 80..=80)] {
            assert_eq!(text.parse(), Ok(NodePorts(ports)));
        }
        for wrong in ["", "90-80", "0-9", "65535+1", "1-70000"] {
            assert!(wrong.parse::<NodePorts>().is_err(), "{wrong}");
        }
    }
}
