//! Where Services' addresses and node ports come from.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::str::FromStr;

use coracle_object::ip::Cidr;

/// The block of the ServiceCIDR named `kubernetes`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServiceRange {
    network: Ipv4Addr,
    length: u8,
}

impl Default for ServiceRange {
    fn default() -> ServiceRange {
        ServiceRange { network: Ipv4Addr::new(10, 96, 0, 0), length: 12 }
    }
}

impl ServiceRange {
    /// The address of the `kubernetes` Service.
    pub fn first_host(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.network.to_bits() + 1)
    }

    pub(crate) fn cidr(self) -> Cidr {
        Cidr { address: self.network.into(), length: self.length }
    }
}

impl FromStr for ServiceRange {
    type Err = String;

    fn from_str(text: &str) -> Result<ServiceRange, String> {
        match Cidr::parse(text).map(Cidr::network) {
            Some(Cidr { address: IpAddr::V4(network), length: length @ ..=29 }) => Ok(ServiceRange { network, length }),
            _ => Err(format!("{text:?} is not one IPv4 block of 8 addresses or more, such as 10.96.0.0/12")),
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
        assert_eq!("10.0.0.77/24".parse::<ServiceRange>().unwrap().first_host(), Ipv4Addr::new(10, 0, 0, 1));
        for wrong in ["10.0.0.0", "10.0.0.0/30", "fd00::/108", "10.0.0.0/24,fd00::/108"] {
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
