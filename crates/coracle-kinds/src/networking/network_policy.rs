//! NetworkPolicy.

use coracle_object::ip::Cidr;
use coracle_object::{Value, names};

use super::API_VERSION;
use crate::Kind;
use crate::apps::workload::selector_cell;
use crate::check::{At, addresses, labels, metadata, ports};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};

/// Each list of rules, and what its peers are called.
const DIRECTIONS: [(&str, &str); 2] = [("ingress", "from"), ("egress", "to")];

pub(super) static KIND: Kind = Kind {
    api_version: API_VERSION,
    name: "NetworkPolicy",
    generation: &["spec"],
    generation_is_exact: true,
    validate_create: |policy, _| validate(policy),
    validate_update: |policy, _| {
        validate(policy);
        metadata::standard_update(policy);
        validate_spec(policy.field("spec"));
    },
    warn: |policy, _| {
        for (direction, peers) in DIRECTIONS {
            for peer in policy.field("spec").field(direction).items().flat_map(|rule| rule.field(peers).items()) {
                peer.down("ipBlock.cidr").optional().with(addresses::cidr_warnings);
                peer.down("ipBlock.except").each(addresses::cidr_warnings);
            }
        }
    },
    columns: &[
        NAME,
        Column::string("Pod-Selector", "The Pods that it applies to.", |policy, _| {
            selector_cell(policy.at("spec.podSelector"))
        }),
        AGE,
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("networking.v1.NetworkPolicyPort", |port| port.set_default("protocol", "TCP")),
    ("networking.v1.NetworkPolicySpec", |spec| {
        let types = std::iter::once("Ingress").chain((!spec["egress"].is_zero()).then_some("Egress"));
        if spec["policyTypes"].is_zero() {
            spec.set("policyTypes", types.collect::<Value>());
        }
    }),
];

fn validate(policy: At) {
    metadata::standard(policy, names::dns_subdomain);
    validate_spec(policy.field("spec"));
}

fn validate_spec(spec: At) {
    spec.field("podSelector").with(labels::selector);
    for (direction, peers) in DIRECTIONS {
        spec.field(direction).each(|rule| {
            rule.field("ports").each(validate_port);
            rule.field(peers).each(validate_peer);
        });
    }
    let types = spec.field("policyTypes");
    let few = types.items().len() <= 2;
    types.ensure(few, "may not specify more than two policyTypes");
    types.when(few).each(|kind| _ = kind.one_of(&["Ingress", "Egress"]));
}

fn validate_port(range: At) {
    range.field("protocol").one_of(&["TCP", "UDP", "SCTP"]);
    let (port, end) = (range.field("port"), range.field("endPort").if_set());
    match *port {
        Value::Null => end.invalid("may not be specified when `port` is not specified"),
        Value::Int(first) => {
            ports::number(port);
            end.when(end.int() < first).invalid_as(first, "must be greater than or equal to `port`");
            ports::number(end);
        }
        _ => {
            end.invalid("may not be specified when `port` is non-numeric");
            port.is(ports::name);
        }
    }
}

fn validate_peer(peer: At) {
    let selectors = ["podSelector", "namespaceSelector"].map(|name| peer.field(name).with(labels::selector));
    let selects = selectors.iter().any(|selector| selector.is_set());
    match (peer.field("ipBlock").if_set().with(validate_block).is_set(), selects) {
        (false, false) => peer.missing("must specify a peer"),
        (true, true) => peer.forbidden("may not specify both ipBlock and another peer"),
        _ => {}
    }
}

fn validate_block(block: At) {
    let Some(outer) = Cidr::parse(block.field("cidr").required().with(addresses::legacy_cidr).str()) else {
        return;
    };
    block.field("except").each(|hole| {
        if let Some(inner) = Cidr::parse(hole.with(addresses::legacy_cidr).str()) {
            hole.ensure(
                outer.contains(inner.address) && outer.length < inner.length,
                "must be a strict subset of `cidr`",
            );
        }
    });
}
