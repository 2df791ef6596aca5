//! Fields that hold addresses. Old ones take the lenient forms, with a warning; new ones only canonical text.

use std::fmt;
use std::net::IpAddr;

use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::names::Problems;
use coracle_object::text::quote;

use super::At;

const NOT_AN_IP: &str = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";
const NOT_A_CIDR: &str = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";

/// Whether these are two addresses, one of each family.
pub(crate) fn is_dual_stack(addresses: impl Iterator<Item = Option<IpAddr>>) -> bool {
    matches!(addresses.take(3).collect::<Vec<_>>()[..], [Some(one), Some(other)] if one.is_ipv4() != other.is_ipv4())
}

/// The two ways in which text that parses leniently may be read differently by other programs.
#[derive(Clone, Copy)]
enum Ambiguity {
    LeadingZeros,
    Mapped,
}

fn ambiguity(text: &str) -> Option<Ambiguity> {
    let (address, length) = text.split_once('/').unwrap_or((text, ""));
    match address.parse::<IpAddr>() {
        Ok(_) if length.len() > 1 && length.starts_with('0') => Some(Ambiguity::LeadingZeros),
        Ok(address) => (address.to_canonical() != address).then_some(Ambiguity::Mapped),
        Err(_) => Some(Ambiguity::LeadingZeros),
    }
}

fn canonical(text: &str, wanted: impl ToString) -> Problems {
    let wanted = wanted.to_string();
    (text != wanted).then(|| format!("must be in canonical form ({})", quote(&wanted))).into_iter().collect()
}

pub(crate) fn legacy_ip(text: &str) -> Problems {
    parse_ip(text).map_or_else(|| vec![NOT_AN_IP.to_owned()], |_| Problems::new())
}

pub(crate) fn strict_ip(text: &str) -> Problems {
    let problem = match (parse_ip(text), ambiguity(text)) {
        (None, _) => NOT_AN_IP,
        (_, Some(Ambiguity::LeadingZeros)) => "must not have leading 0s",
        (_, Some(Ambiguity::Mapped)) => "must not be an IPv4-mapped IPv6 address",
        (Some(address), None) => return canonical(text, address),
    };
    vec![problem.to_owned()]
}

pub(crate) fn legacy_cidr(text: &str) -> Problems {
    Cidr::parse(text).map_or_else(|| vec![NOT_A_CIDR.to_owned()], |_| Problems::new())
}

pub(crate) fn strict_cidr(text: &str) -> Problems {
    let problem = match (Cidr::parse(text), ambiguity(text)) {
        (None, _) => NOT_A_CIDR,
        (_, Some(Ambiguity::LeadingZeros)) => "must not have leading 0s in IP or prefix length",
        (_, Some(Ambiguity::Mapped)) => "must not have an IPv4-mapped IPv6 address",
        (Some(block), None) if block != block.network() => "must not have bits set beyond the prefix length",
        (Some(block), None) => return canonical(text, block),
    };
    vec![problem.to_owned()]
}

/// An address with its prefix length, such as `10.9.8.7/24`.
pub(crate) fn interface_address(text: &str) -> Problems {
    const SHAPE: &str = "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)";
    Cidr::parse(text).map_or_else(|| vec![SHAPE.to_owned()], |address| canonical(text, address))
}

/// For a field that [`legacy_ip`] has passed.
pub(crate) fn ip_warnings(at: At) {
    if let Some(address) = parse_ip(at.str()) {
        form_warning(at, ("IP address", "IPv6 address"), address, address.is_ipv6());
    }
}

/// For a field that [`legacy_cidr`] has passed.
pub(crate) fn cidr_warnings(at: At) {
    let Some(block) = Cidr::parse(at.str()) else { return };
    let (network, single) = (block.network(), Cidr { length: block.bits(), ..block });
    if block != network {
        let text = quote(at.str());
        at.warn(format_args!(
            r#"CIDR value {text} is ambiguous in this context (should be "{network}" or "{single}"?)"#
        ));
    }
    form_warning(at, ("CIDR value", "IPv6 CIDR value"), network, block == network && block.address.is_ipv6());
}

fn form_warning(at: At, (noun, ipv6_noun): (&str, &str), better: impl fmt::Display, check_spelling: bool) {
    let text = at.str();
    if ambiguity(text).is_some() {
        let text = quote(text);
        at.warn(format_args!(
            r#"non-standard {noun} {text} will be considered invalid in a future Kubernetes release: use "{better}""#
        ));
    } else if check_spelling && better.to_string() != text {
        at.warn(format_args!(r#"{ipv6_noun} {} should be in RFC 5952 canonical format ("{better}")"#, quote(text)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_fields_read_forms_that_new_fields_refuse() {
        for (text, meaning) in [("010.0.0.1", "10.0.0.1"), ("::ffff:1.2.3.04", "1.2.3.4"), ("00001::A", "1::a")] {
            assert_eq!(parse_ip(text), meaning.parse().ok());
            assert_eq!((legacy_ip(text).len(), strict_ip(text).len(), strict_ip(meaning).len()), (0, 1, 0));
        }
        for text in ["", "1.2.3", "1.2.3.256", "+1.2.3.4", "fe80::1%eth0", "1.2.3.4/8"] {
            assert_eq!(parse_ip(text), None, "{text}");
        }
    }
}
