//! This machine's main address, for a server that listens on all of them.

use std::net::IpAddr;

/// The IPv4 address of the interface with the default route, or else of any that is not loopback.
pub(crate) fn main() -> Option<IpAddr> {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap_or_default();
    let interfaces = if_addrs::get_if_addrs().ok()?;
    let usable = interfaces
        .iter()
        .filter(|interface| interface.ip().is_ipv4() && !interface.is_loopback() && !interface.is_link_local());
    let preferred = default_interface(&routes);
    usable.min_by_key(|interface| Some(interface.name.as_str()) != preferred).map(if_addrs::Interface::ip)
}

fn default_interface(routes: &str) -> Option<&str> {
    let defaults = routes.lines().filter_map(|route| match Vec::from_iter(route.split_whitespace())[..] {
        [name, "00000000", _, _, _, _, metric, "00000000", ..] => Some((metric.parse::<u32>().ok()?, name)),
        _ => None,
    });
    defaults.min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cheapest_default_route_names_the_interface() {
        let routes = "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU\n\
                      cni0 0000F40A 00000000 0001 0 0 0 00FFFFFF 0\n\
                      wlan0 00000000 010200C0 0003 0 0 600 00000000 0\n\
                      eth0 00000000 010200C0 0003 0 0 100 00000000 0\n";
        assert_eq!(super::default_interface(routes), Some("eth0"));
    }
}
