//! PersistentVolumeClaim.

use coracle_object::{Value, names, value};
use coracle_release::Gate;

use super::claim_spec::{claim_spec, claim_spec_warnings, drop_gated_claim_fields};
use super::naming::CLASS_ANNOTATION;
use super::volume::{self, access_mode_letters, size};
use super::volume_spec::countable;
use crate::check::diff::diff;
use crate::check::{At, metadata, resources};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Part, Traits, Write};
use coracle_schema::semantic_eq;

const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.PersistentVolumeClaim", |claim| claim.edit("status", |status| status.set_default("phase", "Pending"))),
    ("core.v1.PersistentVolumeClaimStatus", |status| {
        resources::round_up_fields(status, &["capacity", "allocatedResources"])
    }),
];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "PersistentVolumeClaim",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    prepare,
    validate_create: |claim, _| validate(claim),
    validate_update: |claim, _| {
        validate(claim);
        metadata::standard_update(claim);
        validate(claim);
        changes(claim);
    },
    warn: |claim, _| {
        volume::warn_of_class_annotation(claim);
        claim.field("spec").with(claim_spec_warnings);
    },
    parts: &[Part { validate: |claim, _| status(claim), ..Part::STATUS }],
    columns: &[
        NAME,
        volume::STATUS,
        Column::string("Volume", "The volume that it is bound to.", |claim, _| {
            claim.at("spec.volumeName").str().into()
        }),
        Column::string("Capacity", "The size of that volume.", |claim, _| once_bound(claim, size)),
        Column::string("Access Modes", "How that volume can be mounted.", |claim, _| {
            once_bound(claim, access_mode_letters)
        }),
        volume::CLASS,
        volume::ATTRIBUTES_CLASS,
        AGE,
        volume::MODE,
    ],
    ..Kind::BASE
};

fn once_bound(claim: &Value, cell: fn(&Value) -> Value) -> Value {
    if claim.at("spec.volumeName").is_zero() { "".into() } else { cell(&claim["status"]) }
}

/// `dataSource` and `dataSourceRef` mirror each other; alone, the older field may name only a claim or a snapshot.
fn prepare(claim: &mut Value, write: &Write) {
    let old = &write.old["spec"];
    claim.edit("spec", |spec| {
        drop_gated_claim_fields(spec, old);
        let (source, reference) = (spec["dataSource"].clone(), spec["dataSourceRef"].clone());
        let clonable = matches!(
            (source["apiGroup"].str(), source["kind"].str()),
            ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
        );
        if reference.is_null() && !write.release.has(Gate::AnyVolumeDataSource) {
            spec.set("dataSource", (clonable || old["dataSource"].is_set()).then_some(source));
        } else if reference.is_null() {
            let kept = clonable || old["dataSource"].is_set() || old["dataSourceRef"].is_set();
            spec.set(if kept { "dataSourceRef" } else { "dataSource" }, kept.then_some(source));
        } else if reference["namespace"].is_zero() {
            let [group, kind, name] = ["apiGroup", "kind", "name"].map(|name| &reference[name]);
            spec.set_default("dataSource", value!({ "apiGroup": group, "kind": kind, "name": name }));
        }
    });
}

fn validate(claim: At) {
    metadata::standard(claim, names::dns_subdomain);
    claim.field("spec").with(claim_spec);
}

fn changes(claim: At) {
    let (spec, old_status) = (claim.field("spec"), &claim.old()["status"]);
    let (mut new, mut old) = (spec.value().clone(), spec.old().clone());
    old.set_default("volumeName", &new["volumeName"]);

    // A class may be named once, and then only as the annotation did.
    let annotation = claim.down("metadata.annotations").field(CLASS_ANNOTATION);
    let agrees = annotation.old().is_null() || *annotation.old() == new["storageClassName"];
    let first_named = old["storageClassName"].is_null() && agrees;
    let moved_to_field = first_named && annotation.old().is_set() && annotation.is_null();
    if annotation.str() != annotation.old().str() && !moved_to_field {
        annotation.invalid("field is immutable");
    }
    if first_named {
        new.remove("storageClassName");
    }
    if claim.at("status.phase") == "Bound" {
        if new.at("resources.requests").is_set() {
            new.set_at("resources.requests.storage", old.at("resources.requests.storage"));
        }
        new.set("volumeAttributesClassName", &old["volumeAttributesClassName"]);
    }
    if !semantic_eq(spec.shape(), &old, &new) {
        const FROZEN: &str =
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
        spec.forbidden(format_args!("{FROZEN}\n{}", diff(spec.shape(), &old, &new)));
    }

    let request = spec.down("resources.requests.storage");
    let [wanted, before, capacity] =
        [request.value(), request.old(), old_status.at("capacity.storage")].map(resources::amount);
    if claim.has(Gate::RecoverVolumeExpansionFailure) || old_status["allocatedResources"].is_set() {
        request.when(wanted < before && wanted <= capacity).forbidden("field can not be less than status.capacity");
    } else {
        request.when(wanted < before).forbidden("field can not be less than previous value");
    }
    spec.unnamed().field("volumeMode").immutable();
    let attributes = spec.field("volumeAttributesClassName").if_changed();
    attributes.when(attributes.is_zero() && old_status["currentVolumeAttributesClassName"].is_set()).forbidden(
        format_args!(
            "update to {} is forbidden when status.currentVolumeAttributesClassName is not nil",
            if attributes.is_null() { "nil" } else { "empty string" }
        ),
    );
}

fn status(claim: At) {
    metadata::standard_update(claim);
    let status = claim.field("status");
    status.field("capacity").entries().for_each(|(_, amount)| countable(amount));
    let label =
        if claim.has(Gate::ClaimStatusesPath) { "allocatedResourceStatuses" } else { "allocatedResourceStatus" };
    for (name, state) in status.field("allocatedResourceStatuses").named(label).entries() {
        let resource = Value::from(name);
        let resource = state.unnamed().holding(&resource).with(claimable);
        resource.when(!RESIZE_STATES.contains(&state.str())).unsupported(RESIZE_STATES);
    }
    for (name, amount) in status.field("allocatedResources").entries() {
        amount.passes(|amount| claimable(amount.unnamed().holding(&name.into()))).with(countable);
    }
}

/// Of Kubernetes' own resources, a claim holds only storage.
fn claimable(resource: At) {
    let well_formed = resource.passes(|resource| resource.is(names::qualified_name));
    well_formed.when(resources::is_native(resource.str())).one_of(&["storage"]);
}
