//! What a claim asks for, in a PersistentVolumeClaim and in the templates of Pods and StatefulSets.

use coracle_object::{Value, names};
use coracle_release::Gate;

use crate::check::resources::{fractional_bytes, positive_quantity, round_up_fields};
use crate::check::{At, labels};
use crate::group::TypeDefault;

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.PersistentVolumeClaimSpec", |spec| spec.set_default("volumeMode", "Filesystem")),
    ("core.v1.VolumeResourceRequirements", |resources| round_up_fields(resources, &["limits", "requests"])),
];

pub(super) const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];
const ACCESS_MODES: &[&str] = &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
const SOURCES: [&str; 2] = ["dataSource", "dataSourceRef"];

/// A `PersistentVolumeClaimSpec`.
pub(crate) fn claim_spec(spec: At) {
    spec.field("accessModes").required_because("at least 1 access mode is required");
    spec.field("selector").with(labels::selector);
    spec.field("accessModes").with(access_modes);
    spec.down("resources.requests")
        .key("storage")
        .unnamed()
        .named("[storage]")
        .required_pointer("")
        .with(positive_quantity);
    spec.field("storageClassName").optional().is(names::dns_subdomain);
    spec.field("volumeMode").if_set().one_of(VOLUME_MODES);
    let had_group = SOURCES.iter().any(|name| spec.old()[*name]["apiGroup"].is_set());
    for source in SOURCES.map(|name| spec.field(name).if_set()) {
        source.field("name").required();
        source.field("kind").required();
        source
            .when(source["apiGroup"].is_zero() && source["kind"] != "PersistentVolumeClaim")
            .invalid_as(&source["kind"], "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
        source.field("apiGroup").optional().when(!had_group).is(names::dns_subdomain);
        source.field_if_any("namespace").optional().is(names::dns_label);
    }
    let [source, reference] = SOURCES.map(|name| &spec.value()[name]);
    let both = spec.when(source.is_set() && reference.is_set());
    if !reference["namespace"].is_zero() {
        both.invalid_as(Value::empty_map(), "may not be specified when dataSourceRef.namespace is specified");
    } else if ["apiGroup", "kind", "name"].iter().any(|name| source[*name] != reference[*name]) {
        both.invalid_as(Value::empty_map(), "must match dataSourceRef");
    }
    let attributes = spec.field("volumeAttributesClassName");
    attributes
        .when(spec.has(Gate::VolumeAttributesClass) || attributes.old().is_set())
        .optional()
        .is(names::dns_subdomain);
}

/// The warnings about a `PersistentVolumeClaimSpec`.
pub(crate) fn claim_spec_warnings(spec: At) {
    spec.down("resources.requests").key("storage").with(fractional_bytes);
    spec.down("resources.limits").key("storage").with(fractional_bytes);
}

/// Drops a reference to another namespace, which needs a feature that is off. `old` is null on create.
pub(super) fn drop_gated_claim_fields(spec: &mut Value, old: &Value) {
    if !spec.at("dataSourceRef.namespace").is_zero() && old["dataSourceRef"].is_null() {
        spec.remove("dataSourceRef");
    }
}

pub(super) fn access_modes(modes: At) {
    modes.each(|mode| mode.unnamed().one_of(ACCESS_MODES));
    let one_pod = modes.strings().any(|mode| mode == "ReadWriteOncePod");
    let others = modes.strings().any(|mode| mode != "ReadWriteOncePod" && ACCESS_MODES.contains(&mode));
    modes.when(one_pod && others).forbidden("may not use ReadWriteOncePod with other access modes");
}
