//! Fields that hold addresses. New ones take only canonical text. Old ones take the lenient forms with a warning, until
//! StrictIPCIDRValidation refuses those that programs read differently.

use std::fmt;
use std::net::IpAddr;

use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::names::Problems;
use coracle_object::text::quote;
use coracle_release::Gate;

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

fn ip_problem(text: &str, is_strict: bool) -> Option<&'static str> {
    match (parse_ip(text), ambiguity(text).filter(|_| is_strict)) {
        (None, _) => Some(NOT_AN_IP),
        (_, Some(Ambiguity::LeadingZeros)) => Some("must not have leading 0s"),
        (_, Some(Ambiguity::Mapped)) => Some("must not be an IPv4-mapped IPv6 address"),
        (_, None) => None,
    }
}

fn cidr_problem(text: &str, is_strict: bool) -> Option<&'static str> {
    match (Cidr::parse(text), ambiguity(text)) {
        (None, _) => Some(NOT_A_CIDR),
        _ if !is_strict => None,
        (_, Some(Ambiguity::LeadingZeros)) => Some("must not have leading 0s in IP or prefix length"),
        (_, Some(Ambiguity::Mapped)) => Some("must not have an IPv4-mapped IPv6 address"),
        (Some(block), None) => (block != block.network()).then_some("must not have bits set beyond the prefix length"),
    }
}

/// What the object already had may stay.
fn legacy(at: At, problem_of: fn(&str, bool) -> Option<&'static str>) {
    let strict = || problem_of(at.str(), at.has(Gate::StrictIPCIDRValidation)).filter(|_| !at.was_there());
    problem_of(at.str(), false).or_else(strict).inspect(|problem| at.invalid(problem));
}

pub(crate) fn legacy_ip(at: At) {
    legacy(at, ip_problem);
}

pub(crate) fn legacy_cidr(at: At) {
    legacy(at, cidr_problem);
}

pub(crate) fn strict_ip(text: &str) -> Problems {
    match (ip_problem(text, true), parse_ip(text)) {
        (None, Some(address)) => canonical(text, address),
        (problem, _) => problem.into_iter().map(str::to_owned).collect(),
    }
}

pub(crate) fn strict_cidr(text: &str) -> Problems {
    match (cidr_problem(text, true), Cidr::parse(text)) {
        (None, Some(block)) => canonical(text, block),
        (problem, _) => problem.into_iter().map(str::to_owned).collect(),
    }
}

/// An address with its prefix length, such as `10.9.8.7/24`.
pub(crate) fn interface_address(text: &str) -> Problems {
    const SHAPE: &str = "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)";
    Cidr::parse(text).map_or_else(|| vec![SHAPE.to_owned()], |address| canonical(text, address))
}

/// For a field that [`legacy_ip`] has passed.
pub(crate) fn ip_warnings(at: At) {
    if let Some(address) = parse_ip(at.str()).filter(|_| at.has(Gate::AmbiguousAddressWarnings)) {
        form_warning(at, ("IP address", "IPv6 address"), address, address.is_ipv6());
    }
}

/// For a field that [`legacy_cidr`] has passed.
pub(crate) fn cidr_warnings(at: At) {
    let Some(block) = Cidr::parse(at.str()).filter(|_| at.has(Gate::AmbiguousAddressWarnings)) else { return };
    let (network, single) = (block.network(), Cidr { length: block.bits(), ..block });
    if block != network {
        let text = quote(at.str());
        at.warn(format_args!(
            r#"CIDR value {text} is ambiguous in this context (should be "{network}" or "{single}"?)"#
        ));
    }
    form_warning(at, ("CIDR value", "IPv6 CIDR value"), network, block == network && block.address.is_ipv6());
}

/// What only a Service gets, for an address or a block, in a release without the two above.
pub(crate) fn parser_warnings(at: At) {
    let (text, noun) = (at.str(), if at.str().contains('/') { "prefix" } else { "address" });
    let Some(usual) = parse_ip(text).map(|ip| ip.to_string()).or(Cidr::parse(text).map(|it| it.to_string())) else {
        return;
    };
    match ambiguity(text) {
        Some(Ambiguity::LeadingZeros) => at.warn(format_args!(
            "IP {noun} was accepted, but will be invalid in a future Kubernetes release: ParseAddr({}): IPv4 field has octet with leading zero",
            quote(text)
        )),
        None if usual != text => at.warn(format_args!(
            r#"IPv6 {noun} {} is not in RFC 5952 canonical format ("{usual}"), which may cause controller apply-loops"#,
            quote(text)
        )),
        _ => {}
    }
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
            assert_eq!((ip_problem(text, false), strict_ip(text).len(), strict_ip(meaning).len()), (None, 1, 0));
        }
        for text in ["", "1.2.3", "1.2.3.256", "+1.2.3.4", "fe80::1%eth0", "1.2.3.4/8"] {
            assert_eq!(parse_ip(text), None, "{text}");
        }
    }
}
