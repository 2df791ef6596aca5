//! PersistentVolume.

use coracle_object::{Value, names, value};

use super::naming::{CLASS_ANNOTATION, class_of};
use super::{volume_sources, volume_spec};
use crate::check::{At, metadata, resources, retired};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, or_unset};
use crate::{Kind, Part, Traits, Write};

const MOUNT_ANNOTATION: &str = "volume.beta.kubernetes.io/mount-options";

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.PersistentVolume", |volume| {
        volume.edit("status", |status| status.set_default("phase", "Pending"));
        volume.edit("spec", |spec| {
            spec.set_default("persistentVolumeReclaimPolicy", "Retain");
            spec.set_default("volumeMode", "Filesystem");
        });
    }),
    ("core.v1.PersistentVolumeSpec", |spec| resources::round_up_fields(spec, &["capacity"])),
];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "PersistentVolume",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    prepare: |volume, write| {
        if write.is_create() {
            volume.set("status", value!({ "phase": "Pending", "lastPhaseTransitionTime": write.now }));
        }
    },
    validate_create: |volume, _| {
        validate(volume);
        mount_options(volume);
    },
    validate_update: |volume, _| {
        validate(volume);
        mount_options(volume);
        validate(volume);
        changes(volume.field("spec"));
    },
    warn: |volume, _| warn(volume),
    parts: &[Part { prepare: date_the_phase, ..Part::STATUS }],
    columns: &[
        NAME,
        Column::string("Capacity", "The volume's size.", |volume, _| size(&volume["spec"])),
        Column::string("Access Modes", "How it can be mounted.", |volume, _| access_mode_letters(&volume["spec"])),
        Column::string("Reclaim Policy", "What becomes of it after its claim.", |volume, _| {
            volume.at("spec.persistentVolumeReclaimPolicy").str().into()
        }),
        STATUS,
        Column::string("Claim", "The claim that it is bound to.", |volume, _| match volume.at("spec.claimRef") {
            Value::Null => "".into(),
            claim => format!("{}/{}", claim["namespace"].str(), claim["name"].str()).into(),
        }),
        CLASS,
        ATTRIBUTES_CLASS,
        Column::string("Reason", "Why it failed.", |volume, _| volume.at("status.reason").str().into()),
        AGE,
        MODE,
    ],
    ..Kind::BASE
};

pub(super) const STATUS: Column = Column::string("Status", "Its phase.", |object, _| {
    if object.meta().is_terminating() { "Terminating" } else { object.at("status.phase").str() }.into()
});
pub(super) const CLASS: Column =
    Column::string("StorageClass", "Its storage class.", |object, _| class_of(object).unwrap_or_default().into());
pub(super) const ATTRIBUTES_CLASS: Column = Column::string("VolumeAttributesClass", "Its attributes.", |object, _| {
    or_unset(object.at("spec.volumeAttributesClassName"))
});
pub(super) const MODE: Column =
    Column::string("VolumeMode", "File system or block device.", |object, _| or_unset(object.at("spec.volumeMode")))
        .wide();

pub(super) fn size(holder: &Value) -> Value {
    holder.at("capacity.storage").as_str().unwrap_or("0").into()
}

pub(super) fn access_mode_letters(holder: &Value) -> Value {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    let held = all.into_iter().filter(|(mode, _)| holder["accessModes"].strings().any(|own| own == *mode));
    held.map(|(_, letters)| letters).collect::<Vec<_>>().join(",").into()
}

fn date_the_phase(volume: &mut Value, write: &Write) {
    const SINCE: &str = "status.lastPhaseTransitionTime";
    let (sent, before) = (volume.at(SINCE), write.old.at(SINCE));
    if volume.at("status.phase") != write.old.at("status.phase") && (sent.is_null() || sent == before) {
        volume.set_at(SINCE, write.now);
    } else if sent.is_null() {
        volume.set_at(SINCE, before);
    }
}

fn validate(volume: At) {
    metadata::standard(volume, names::dns_subdomain);
    volume_spec::standalone(volume.field("spec"), volume.value().meta().name());
}

fn mount_options(volume: At) {
    let annotation = volume.down("metadata.annotations").field(MOUNT_ANNOTATION).if_set();
    annotation
        .when(!volume_sources::takes_mount_annotation(&volume["spec"]))
        .forbidden("may not specify mount options for this volume type");
}

fn changes(spec: At) {
    volume_sources::unchanged(spec);
    spec.unnamed().field("volumeMode").immutable();
    let affinity = spec.unnamed().field("nodeAffinity");
    affinity.when(affinity.old().is_set()).ensure(
        same_but_for_stable_labels(affinity.old(), &affinity),
        "field is immutable, except for updating from beta label to GA",
    );
    let attributes = spec.field("volumeAttributesClassName");
    attributes.if_changed().when(attributes.is_null()).forbidden("update from non-nil value to nil is forbidden");
}

fn same_but_for_stable_labels(old: &Value, new: &Value) -> bool {
    let renamed =
        |key: &str, old: &Value| key == "key" && retired::node_label_successor(old.str()) == new[key].as_str();
    match (old, new) {
        (Value::List(old), Value::List(new)) => {
            old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| same_but_for_stable_labels(old, new))
        }
        (Value::Map(entries), Value::Map(others)) => {
            let is_same = |key: &str| renamed(key, &old[key]) || same_but_for_stable_labels(&old[key], &new[key]);
            entries.keys().chain(others.keys().filter(|key| !entries.contains_key(key))).all(|key| is_same(key))
        }
        (Value::Null, Value::List(items)) => items.is_empty(),
        _ => old == new,
    }
}

pub(super) fn warn_of_class_annotation(object: At) {
    let annotation = object.down("metadata.annotations").key(CLASS_ANNOTATION);
    annotation.if_set().warn(r#"deprecated since v1.8; use "storageClassName" attribute instead"#);
}

fn warn(volume: At) {
    warn_of_class_annotation(volume);
    let annotation = volume.down("metadata.annotations").key(MOUNT_ANNOTATION);
    annotation.if_set().warn(r#"deprecated since v1.31; use "mountOptions" attribute instead"#);
    let spec = volume.field("spec");
    let policy = spec.field("persistentVolumeReclaimPolicy");
    policy.when(*policy == "Recycle").warn(
        "The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.",
    );
    spec.down("nodeAffinity.required.nodeSelectorTerms").each(retired::node_selector_term);
    volume_sources::warn(spec);
}
