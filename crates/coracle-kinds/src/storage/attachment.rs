//! VolumeAttachment.

use coracle_object::names;

use super::class::{MOST_MAP_BYTES, small_map};
use super::{csi, volume_spec};
use crate::check::{At, metadata};
use crate::pod::volume::disks::csi_driver_name;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Part, Write};

const ERRORS: [&str; 2] = ["attachError", "detachError"];

pub(super) static KIND: Kind = Kind {
    api_version: "storage.k8s.io/v1",
    name: "VolumeAttachment",
    traits: csi::TRAITS,
    validate_create: |attachment, _| {
        validate(attachment);
        attachment.down("spec.attacher").with(csi_driver_name);
        attachment.down("spec.source.persistentVolumeName").if_set().is(names::dns_subdomain);
    },
    validate_update,
    parts: &[Part { validate: validate_update, ..Part::STATUS_ONLY }],
    columns: &[
        NAME,
        Column {
            format: "name",
            ..Column::string("Attacher", "The driver that attaches it.", |object, _| object.at("spec.attacher").clone())
        },
        Column::string("PV", "The volume.", |object, _| object.at("spec.source.persistentVolumeName").str().into()),
        Column::string("Node", "Where it is attached.", |object, _| object.at("spec.nodeName").clone()),
        Column::boolean("Attached", "Whether that is done.", |object, _| object.at("status.attached").bool().into()),
        AGE,
    ],
    ..Kind::BASE
};

fn validate_update(attachment: At, _: &Write) {
    validate(attachment);
    validate(attachment);
    attachment.field("spec").immutable();
}

fn validate(attachment: At) {
    const ONE_SOURCE: &str = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    metadata::standard(attachment, names::dns_subdomain);
    attachment.down("spec.attacher").required();
    let source = attachment.down("spec.source");
    let (name, inline) = (source.field("persistentVolumeName"), source.field("inlineVolumeSpec"));
    match (name.is_set(), inline.is_set()) {
        (false, false) => source.missing(ONE_SOURCE),
        (true, true) => source.forbidden(ONE_SOURCE),
        (true, false) => _ = name.required_because("must specify non empty persistentVolumeName"),
        (false, true) => volume_spec::inline(inline),
    }
    attachment.down("spec.nodeName").is(names::dns_subdomain);
    let status = attachment.field("status");
    status.field("attachmentMetadata").with(small_map);
    for message in ERRORS.map(|name| status.field(name).field("message")) {
        // Upstream names another limit than the one that it applies.
        message.when(message.str().len() > 1024).too_long(MOST_MAP_BYTES);
    }
    for code in ERRORS.map(|name| status.field(name).field("errorCode")) {
        code.between(0, i32::MAX.into());
    }
}
