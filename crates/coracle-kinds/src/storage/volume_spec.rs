//! A `PersistentVolumeSpec`, as a PersistentVolume's own and inline in a VolumeAttachment.

use coracle_object::names;

use super::claim_spec::{VOLUME_MODES, access_modes};
use super::volume_sources;
use crate::check::At;
use crate::check::placement::node_selector;
use crate::check::resources::positive_quantity;

const NOT_INLINE: &str = "may not be specified in the context of inline volumes";

pub(super) fn standalone(spec: At, volume_name: &str) {
    spec.field("accessModes").required().with(access_modes);
    let capacity = spec.field("capacity");
    capacity.required();
    capacity.when(!capacity.map().keys().eq(["storage"].iter())).unsupported(&["storage"]);
    capacity.entries().for_each(|(_, amount)| _ = amount.with(countable).with(positive_quantity));
    spec.field("persistentVolumeReclaimPolicy").optional().one_of(&["Delete", "Recycle", "Retain"]);
    let affinity = spec.field("nodeAffinity").if_set();
    affinity.field("required").required_pointer("must specify required node constraints").with(node_selector);
    volume_sources::exactly_one(spec, volume_name, affinity.is_set());
    spec.field("storageClassName").optional().is(names::dns_subdomain);
    spec.field("volumeMode").if_set().one_of(VOLUME_MODES);
    let attributes = spec.field("volumeAttributesClassName").if_set();
    attributes.required_because("an empty string is disallowed").is(names::dns_subdomain);
    spec.field("csi")
        .when(attributes.is_set())
        .required_pointer("has to be specified when using volumeAttributesClassName");
}

pub(super) fn inline(spec: At) {
    spec.field("claimRef").if_set().forbidden(NOT_INLINE);
    spec.field("capacity").optional().forbidden(NOT_INLINE);
    spec.field("csi").required_pointer("has to be specified in the context of inline volumes");
    spec.field("accessModes").required().with(access_modes);
    let policy = spec.field("persistentVolumeReclaimPolicy").optional();
    policy.when(*policy != "Retain").forbidden("may only be Retain in the context of inline volumes");
    spec.field("nodeAffinity").if_set().forbidden(NOT_INLINE);
    volume_sources::exactly_one(spec, "", false);
    spec.field("storageClassName").optional().forbidden(NOT_INLINE);
    let mode = spec.field("volumeMode").if_set();
    mode.when(*mode != "Filesystem")
        .forbidden("may not specify volumeMode other than Filesystem in the context of inline volumes");
}

pub(super) fn countable(amount: At) {
    let units = amount.quantity().unwrap_or_default().value();
    amount.when(units < 0).invalid_as(units, "must be a valid resource quantity");
}
