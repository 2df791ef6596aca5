//! IPAddress and ServiceCIDR: the cluster IPs that are taken, and the ranges that they come from.

use coracle_object::{Value, names};
use coracle_release::Gate;

use super::API_VERSION;
use crate::check::{At, addresses, metadata};
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind, Part};

const BETA: &[Alias] = &[Alias::same_fields("networking.k8s.io/v1beta1")];

pub(super) static IP_ADDRESS: Kind = Kind {
    api_version: API_VERSION,
    name: "IPAddress",
    aliases: BETA,
    validate_create: |address, _| validate_address(address),
    validate_update: |address, _| {
        validate_address(address);
        metadata::standard_update(address);
        address.down("spec.parentRef").immutable();
    },
    columns: &[
        NAME,
        Column::string("ParentRef", "What holds the address.", |address, _| parent_cell(address)),
        Column { name: "", ..AGE },
    ],
    ..Kind::BASE
};

pub(super) static SERVICE_CIDR: Kind = Kind {
    api_version: API_VERSION,
    name: "ServiceCIDR",
    aliases: BETA,
    status_always: |release| !release.has(Gate::ServiceCIDRStatusFieldWiping),
    validate_create: |range, _| {
        metadata::standard(range, names::dns_subdomain);
        validate_ranges(range.field("spec"));
    },
    validate_update: |range, _| {
        metadata::standard_update(range);
        validate_change(range.field("spec"));
    },
    parts: &[Part {
        // Upstream resets the spec, but still records who tried to change it.
        ignored_fields: &[],
        prepare: |range, write| {
            for path in ["metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences"] {
                range.set_at(path, write.old.at(path));
            }
        },
        ..Part::STATUS
    }],
    columns: &[
        NAME,
        Column::string("CIDRs", "The ranges.", |range, _| {
            Vec::from_iter(range.at("spec.cidrs").strings()).join(",").into()
        }),
        AGE,
    ],
    ..Kind::BASE
};

fn parent_cell(address: &Value) -> Value {
    let parent = address.at("spec.parentRef");
    let resource = coracle_object::GroupResource::new(parent["group"].str(), parent["resource"].str());
    let key = coracle_object::Key::new(parent["namespace"].str(), parent["name"].str());
    format!("{}/{key}", resource.to_string().to_lowercase()).into()
}

fn validate_address(address: At) {
    metadata::standard(address, addresses::strict_ip);
    let parent = address.down("spec.parentRef").required_pointer("");
    parent.field("group").optional().is(names::dns_subdomain);
    parent.field("resource").required().is(names::path_segment);
    parent.field("name").required().is(names::path_segment);
    parent.field("namespace").optional().is(names::path_segment);
}

fn validate_ranges(spec: At) {
    let ranges = spec.field("cidrs").required_because("at least one CIDR required");
    if ranges.items().len() > 2 {
        return spec.under("cidrs").invalid("may only hold up to 2 values");
    }
    let errors = ranges.error_count();
    ranges.each(|range| _ = range.is(addresses::strict_cidr));
    let one_family = ranges[1].is_set() && ranges[0].str().contains(':') == ranges[1].str().contains(':');
    ranges
        .when(one_family && ranges.error_count() == errors)
        .invalid("may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64");
}

/// The only change allowed is to add the second family.
fn validate_change(spec: At) {
    let ranges = spec.field("cidrs");
    match (ranges.old().items().len(), ranges.items().len()) {
        (before, after) if before == after => _ = ranges.each(|range| _ = range.immutable()),
        (1, 2) => {
            ranges.index(0).immutable();
            validate_ranges(spec);
        }
        _ => ranges.invalid("field is immutable"),
    }
}
