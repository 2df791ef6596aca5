//! EndpointSlice.

use coracle_object::ip::parse_ip;
use coracle_object::well_known::SLICE_MANAGER;
use coracle_object::{Value, names};
use coracle_release::Gate;
use rustc_hash::FxHashSet;

use super::columns::first_few;
use super::endpoints::not_special;
use crate::Kind;
use crate::check::{At, addresses, metadata, ports, syntax};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};

const OWN_CONTROLLERS: [&str; 2] = ["endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"];

pub(super) static KIND: Kind = Kind {
    api_version: "discovery.k8s.io/v1",
    name: "EndpointSlice",
    generation: &["addressType", "endpoints", "ports", "metadata.labels"],
    // Only now, since sending it begins a generation all the same.
    canonicalize: |slice| {
        slice.edit("endpoints", |all| all.edit_items(|endpoint| endpoint.set("deprecatedTopology", Value::Null)));
    },
    validate_create: |slice, _| validate(slice),
    validate_update: |slice, _| {
        validate(slice);
        slice.field("addressType").immutable();
    },
    warn: |slice, write| {
        let is_new_by_name = write.is_create() && slice["addressType"] == "FQDN";
        slice.when(is_new_by_name).warn_plainly("spec.addressType: FQDN endpoints are deprecated");
        let manager = slice.meta().label(SLICE_MANAGER).unwrap_or_default();
        let by_hand = slice.field("endpoints").when(!OWN_CONTROLLERS.contains(&manager));
        by_hand.each(|endpoint| _ = endpoint.field("addresses").each(addresses::ip_warnings));
    },
    columns: &[
        NAME,
        Column::string("AddressType", "The kind of its addresses.", |slice, _| slice["addressType"].clone()),
        Column::string("Ports", "The ports of every endpoint.", |slice, _| {
            let label = |port: &Value| port["port"].as_int().map_or(port["name"].str().to_owned(), |n| n.to_string());
            listed(slice["ports"].items().iter().map(label))
        }),
        Column::string("Endpoints", "The addresses.", |slice, _| {
            listed(slice["endpoints"].items().iter().flat_map(|at| at["addresses"].strings()).map(str::to_owned))
        }),
        AGE,
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] = &[("discovery.v1.EndpointPort", |port| {
    port.set_default("name", "");
    port.set_default("protocol", "TCP");
})];

fn listed(items: impl Iterator<Item = String> + Clone) -> Value {
    let text = first_few(items.clone(), items.count());
    if text.is_empty() { "<unset>".into() } else { text.into() }
}

/// Reports a list that is too long, and otherwise goes on.
fn within(list: At, most: usize) -> At {
    list.at_most_items(most).when(list.items().len() <= most)
}

fn validate(slice: At) {
    metadata::standard(slice, names::dns_subdomain);
    let address_type = slice.field("addressType").required().one_of(&["FQDN", "IPv4", "IPv6"]).str();
    let mut port_names = FxHashSet::default();
    within(slice.field("ports"), 20_000).each(|port| {
        port.field("name").optional().is(names::dns_label);
        port.field("name").unique_in(&mut port_names);
        port.field("protocol").one_of(ports::PROTOCOLS);
        port.field("appProtocol").if_set().is(names::qualified_name);
    });
    let endpoints = slice.field("endpoints");
    within(if slice.has(Gate::CommonAddressValidation) { endpoints.if_changed() } else { endpoints }, 1000).each(
        |endpoint| {
            let addresses = endpoint.field("addresses").required_because("must contain at least 1 address");
            addresses.at_most_items(100).each(|address| validate_address(address, address_type));
            endpoint.field("nodeName").if_set().is(names::dns_subdomain);
            endpoint.field("hostname").if_set().is(names::dns_label);
            endpoint.field("hints").if_set().with(|hints| {
                let zones = validate_hints(hints.field("forZones"), names::label_value);
                validate_hints(hints.field("forNodes").when(zones.items().len() <= MOST_HINTS), names::dns_subdomain);
            });
        },
    );
}

const MOST_HINTS: usize = 8;

fn validate_hints(hints: At, rule: metadata::NameRule) -> At {
    let mut seen = FxHashSet::default();
    within(hints, MOST_HINTS).each(|hint| _ = hint.field("name").unique_in(&mut seen).is(rule))
}

fn validate_address(address: At, address_type: &str) {
    let errors = address.error_count();
    match address_type {
        "IPv4" => address.with(addresses::legacy_ip),
        "IPv6" => address.is(addresses::strict_ip),
        "FQDN" => return syntax::fully_qualified_domain(address),
        _ => return,
    };
    if let Some(ip) = parse_ip(address.str()).filter(|_| address.error_count() == errors) {
        let right_family = super::IpFamily::of(ip).name() == address_type;
        match address.has(Gate::CommonAddressValidation) {
            true => address.unnamed().ensure(right_family, format_args!("must be an {address_type} address")),
            false => address.ensure(right_family, format_args!("must be a valid {address_type} address")),
        };
        not_special(address);
    }
}
