//! ResourceClaim and ResourceClaimTemplate.

use coracle_object::{Value, names};

use super::{BETA_2, allocation, requests, v1beta1};
use crate::check::{At, metadata};
use crate::table::{AGE, Column, NAME, joined};
use crate::{Kind, Part, Write};

pub(super) static CLAIM: Kind = Kind {
    name: "ResourceClaim",
    aliases: &[BETA_2, v1beta1::CLAIM],
    prepare: |claim, write| requests::drop_gated_fields(claim, write.old, write.release),
    validate_create: |claim, write| create(claim, write, requests::spec),
    validate_update: |claim, _| update(claim, requests::spec),
    parts: &[Part {
        ignored_fields: &["spec"],
        prepare: allocation::prepare,
        validate: allocation::validate,
        ..Part::STATUS_ONLY
    }],
    columns: &[NAME, Column::string("State", "How far allocation has come.", |claim, _| state(claim)), AGE],
    ..super::BASE
};

pub(super) static TEMPLATE: Kind = Kind {
    name: "ResourceClaimTemplate",
    aliases: &[BETA_2, v1beta1::TEMPLATE],
    prepare: |template, write| {
        template.edit("spec", |claim| requests::drop_gated_fields(claim, &write.old["spec"], write.release))
    },
    validate_create: |template, write| create(template, write, template_spec),
    validate_update: |template, _| update(template, template_spec),
    columns: &[NAME, AGE],
    ..super::BASE
};

fn state(claim: &Value) -> Value {
    let (deleted, allocated) = (claim.meta().is_terminating(), claim.at("status.allocation").is_set());
    let states = [
        ("deleted", deleted),
        ("pending", !deleted && !allocated),
        ("allocated", allocated),
        ("reserved", !claim.at("status.reservedFor").is_zero()),
    ];
    joined(states.into_iter().filter(|(_, holds)| *holds).map(|(state, _)| state), ",").into()
}

fn template_spec(spec: At, stored: bool) {
    spec.field("metadata").with(metadata::template);
    requests::spec(spec.field("spec"), stored);
}

fn create(object: At, write: &Write, spec: fn(At, bool)) {
    let claim_spec = object["spec"].get("spec").unwrap_or(&object["spec"]);
    let wanted = claim_spec.at("devices.requests").items();
    if let Some(index) = wanted.iter().position(|request| request.at("exactly.adminAccess").bool()) {
        // Upstream gives a claim's path for a template too.
        let requests = object.field("spec").field_if_any("devices").field_if_any("requests");
        allocation::admin_access(requests.index(index), write);
    }
    metadata::standard(object, names::dns_subdomain);
    spec(object.field("spec"), false);
}

fn update(object: At, spec: fn(At, bool)) {
    metadata::standard(object, names::dns_subdomain);
    spec(object.field("spec"), false);
    metadata::standard_update(object);
    spec(object.field("spec").immutable(), true);
}
