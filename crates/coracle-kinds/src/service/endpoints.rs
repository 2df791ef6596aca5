//! Endpoints.

use std::net::IpAddr;

use coracle_object::ip::parse_ip;
use coracle_object::{Value, names};

use super::columns::first_few;
use crate::check::{At, addresses, metadata, ports};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Traits};

const ADDRESS_LISTS: [&str; 2] = ["addresses", "notReadyAddresses"];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "Endpoints",
    traits: Traits { create_on_update: true, ..Traits::USUAL },
    validate_create: |endpoints, _| validate(endpoints),
    validate_update: |endpoints, _| {
        metadata::standard_update(endpoints);
        validate(endpoints);
    },
    warn: |endpoints, _| {
        let by_hand = endpoints.meta().label("endpoints.kubernetes.io/managed-by") != Some("endpoint-controller");
        endpoints.field("subsets").when(by_hand).each(|subset| {
            for list in ADDRESS_LISTS {
                subset.field(list).each(|address| addresses::ip_warnings(address.field("ip")));
            }
        });
    },
    columns: &[NAME, Column::string("Endpoints", "The ready addresses.", |endpoints, _| ready_cell(endpoints)), AGE],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] = &[("core.v1.EndpointPort", |port| port.set_default("protocol", "TCP"))];

fn validate(endpoints: At) {
    metadata::standard(endpoints, names::dns_subdomain);
    endpoints.field("subsets").each(|subset| {
        let empty = ADDRESS_LISTS.iter().all(|list| subset[*list].is_zero());
        subset.when(empty).missing("must specify `addresses` or `notReadyAddresses`");
        for address in ADDRESS_LISTS.into_iter().flat_map(|list| subset.field(list).items()) {
            address.field("ip").with(addresses::legacy_ip);
            address.field("hostname").optional().is(names::dns_label);
            address.field("nodeName").if_set().is(names::dns_subdomain);
            not_special(address.field("ip"));
        }
        let ports = subset.field("ports");
        ports.each(|port| {
            port.field("name").when(ports.items().len() > 1).required();
            port.field("name").optional().is(names::dns_label);
            port.field("port").with(ports::number);
            port.field("protocol").one_of(ports::PROTOCOLS);
            port.field("appProtocol").if_set().is(names::qualified_name);
        });
    });
}

/// An address that traffic can be sent to from any node.
pub(super) fn routable_ip(address: At) {
    let errors = address.error_count();
    address.with(addresses::legacy_ip);
    address.when(address.error_count() == errors).with(not_special);
}

pub(super) fn not_special(address: At) {
    let Some(ip) = parse_ip(address.str()).map(|ip| ip.to_canonical()) else {
        return address.invalid("must be a valid IP address");
    };
    let (link_local, local_multicast) = match ip {
        IpAddr::V4(ip) => (ip.is_link_local(), matches!(ip.octets(), [224, 0, 0, _])),
        IpAddr::V6(ip) => (ip.is_unicast_link_local(), ip.segments()[0] & 0xff0f == 0xff02),
    };
    address.ensure(!ip.is_unspecified(), format_args!("may not be unspecified ({})", address.str()));
    address.ensure(!ip.is_loopback(), "may not be in the loopback range (127.0.0.0/8, ::1/128)");
    address.ensure(!link_local, "may not be in the link-local range (169.254.0.0/16, fe80::/10)");
    address.ensure(!local_multicast, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)");
}

fn ready_cell(endpoints: &Value) -> Value {
    let subsets = endpoints["subsets"].items();
    if subsets.is_empty() {
        return "<none>".into();
    }
    // A subset without ports is listed once, by its addresses alone.
    let ports = |subset: &Value| subset["ports"].items().len().max(1);
    let count = subsets.iter().map(|subset| ports(subset) * subset["addresses"].items().len()).sum();
    let targets = subsets.iter().flat_map(|subset| {
        (0..ports(subset)).flat_map(move |index| {
            let hosts = subset["addresses"].items().iter().map(|address| address["ip"].str());
            hosts.map(move |host| match subset["ports"][index]["port"].as_int() {
                None => host.to_owned(),
                Some(port) if host.contains(':') => format!("[{host}]:{port}"),
                Some(port) => format!("{host}:{port}"),
            })
        })
    });
    first_few(targets, count).into()
}
