//! Lease.

use coracle_object::names;

use crate::check::{At, metadata};
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Traits};

pub(super) static KIND: Kind = Kind {
    api_version: "coordination.k8s.io/v1",
    name: "Lease",
    traits: Traits { create_on_update: true, unconditional_update: false, ..Traits::USUAL },
    validate_create: |lease, _| {
        metadata::with_any_finalizers(lease, names::dns_subdomain);
        spec(lease.field("spec"));
    },
    validate_update: |lease, _| spec(lease.with(metadata::update).field("spec")),
    columns: &[
        NAME,
        Column::string("Holder", "Who holds the lease.", |lease, _| lease.at("spec.holderIdentity").str().into()),
        AGE,
    ],
    ..Kind::BASE
};

fn spec(spec: At) {
    let seconds = spec.field("leaseDurationSeconds").if_set();
    seconds.ensure(seconds.int() > 0, "must be greater than 0");
    spec.field("leaseTransitions").non_negative();
}
