//! IP addresses and ranges.

use std::net::IpAddr;

use coracle_object::ip::{Cidr, is_global_unicast, is_link_local};
use coracle_object::text::quote;

use super::ONE;
use crate::cost::Cost;
use crate::go;
use crate::value::Val::{self, Ip, Text};

functions! {
    "ip(string) IP", Cost::Parse(1), [Text(text)] => Ip(address(text)?);
    "isIP(string) bool", Cost::Parse(1), [Text(text)] => address(text).is_ok();
    "ip::isCanonical(string) bool", Cost::Parse(2), [Text(text)] => address(text)?.to_string() == text.as_str();
    "IP.family() int", ONE, [Ip(ip)] => if ip.is_ipv4() { 4_i64 } else { 6 };
    "IP.isUnspecified() bool", ONE, [Ip(ip)] => ip.is_unspecified();
    "IP.isLoopback() bool", ONE, [Ip(ip)] => ip.is_loopback();
    "IP.isLinkLocalUnicast() bool", ONE, [Ip(ip)] => is_link_local(*ip);
    "IP.isLinkLocalMulticast() bool", ONE, [Ip(ip)] => match ip {
        IpAddr::V4(ip) => matches!(ip.octets(), [224, 0, 0, _]),
        IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
    };
    "IP.isGlobalUnicast() bool", ONE, [Ip(ip)] => is_global_unicast(*ip);

    "cidr(string) CIDR", Cost::Parse(1), [Text(text)] => Val::Cidr(range(text)?);
    "isCIDR(string) bool", Cost::Parse(1), [Text(text)] => range(text).is_ok();
    "CIDR.ip() IP", ONE, [Val::Cidr(cidr)] => Ip(cidr.address);
    "CIDR.prefixLength() int", ONE, [Val::Cidr(cidr)] => i64::from(cidr.length);
    "CIDR.masked() CIDR", ONE, [Val::Cidr(cidr)] => Val::Cidr(cidr.network());
    "CIDR.containsIP(string) bool", Cost::Within { base: 4, text: true }, [Val::Cidr(cidr), Text(text)] =>
        cidr.contains(address(text).map_err(|_| "no such overload")?);
    "CIDR.containsIP(IP) bool", Cost::Within { base: 4, text: false }, [Val::Cidr(cidr), Ip(ip)] => cidr.contains(*ip);
    "CIDR.containsCIDR(string) bool", Cost::Within { base: 7, text: true }, [Val::Cidr(cidr), Text(text)] =>
        covers(*cidr, range(text)?);
    "CIDR.containsCIDR(CIDR) bool", Cost::Within { base: 7, text: false }, [Val::Cidr(a), Val::Cidr(b)] => covers(*a, *b);
}

fn covers(outer: Cidr, inner: Cidr) -> bool {
    outer.length <= inner.length && outer.contains(inner.address)
}

fn unmapped(address: IpAddr, text: &str) -> Result<IpAddr, String> {
    let refusal = || format!("IPv4-mapped IPv6 address {} is not allowed", quote(text));
    if address.to_canonical() == address { Ok(address) } else { Err(refusal()) }
}

fn address(text: &str) -> Result<IpAddr, String> {
    if text.split_once('%').is_some_and(|(ip, zone)| !zone.is_empty() && ip.parse::<std::net::Ipv6Addr>().is_ok()) {
        return Err(format!("IP address {} with zone value is not allowed", quote(text)));
    }
    let unreadable = |why| format!("IP Address {} parse error during conversion from string: {why}", quote(text));
    unmapped(go::ip_address(text).map_err(unreadable)?, text)
}

fn range(text: &str) -> Result<Cidr, String> {
    const UNREADABLE: &str = "network address parse error during conversion from string";
    let unreadable = |why: String| format!("{UNREADABLE}: {UNREADABLE}: netip.ParsePrefix({}): {why}", quote(text));
    let (address, bits) = text.rsplit_once('/').ok_or_else(|| unreadable("no '/'".into()))?;
    let address = go::ip_address(address).map_err(unreadable)?;
    let prefix = bits.parse::<u32>().ok().filter(|prefix| prefix.to_string() == bits);
    let prefix = prefix.ok_or_else(|| unreadable(format!("bad bits after slash: {}", quote(bits))))?;
    if prefix > if address.is_ipv4() { 32 } else { 128 } {
        return Err(unreadable("prefix length out of range".into()));
    }
    Ok(Cidr { address: unmapped(address, text).map_err(|why| format!("{UNREADABLE}: {why}"))?, length: prefix as u8 })
}
