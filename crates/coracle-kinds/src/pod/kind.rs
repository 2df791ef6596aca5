//! Pod and PodTemplate as kinds.

use coracle_object::names;
use coracle_release::Gate;

use super::{annotations, columns, container, ephemeral, prepare, profiles, resize, spec, status, update, warnings};
use crate::check::{At, metadata};
use crate::{Kind, Selectable, Traits};

pub(super) static POD: Kind = Kind {
    api_version: "v1",
    name: "Pod",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    generation: &["spec"],
    generation_gate: Some(Gate::PodGeneration),
    status_on_create: true,
    prepare: prepare::prepare,
    validate_create: |pod, _| create(pod),
    validate_update: |pod, _| update::validate(pod),
    warn: |pod, write| _ = pod.when(write.is_create()).with(warn),
    warn_as_sent: prepare::warn_of_app_armor_annotations,
    parts: &[status::PART, ephemeral::PART, resize::PART],
    selectable: &[
        Selectable::Path("spec.nodeName"),
        Selectable::Computed("spec.host", |pod| pod["spec"]["nodeName"].to_str()),
        Selectable::Path("spec.restartPolicy"),
        Selectable::Path("spec.schedulerName"),
        Selectable::Path("spec.serviceAccountName"),
        Selectable::Path("spec.hostNetwork"),
        Selectable::Path("status.phase"),
        Selectable::Path("status.podIP"),
        // Upstream accepts this name, and gives it no value.
        Selectable::Computed("status.podIPs", |_| "".into()),
        Selectable::Path("status.nominatedNodeName"),
    ],
    columns: columns::OF_POD,
    row_conditions: columns::row_conditions,
    ..Kind::BASE
};

pub(super) static TEMPLATE: Kind = Kind {
    api_version: "v1",
    name: "PodTemplate",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    generation: &["template"],
    prepare: |object, write| {
        object.edit("template", |template| super::prepare_template(template, &write.old["template"], write.release))
    },
    validate_create: |object, _| {
        metadata::standard(object, names::dns_subdomain);
        super::template(object.field("template"));
    },
    validate_update: |object, _| {
        metadata::standard_update(object);
        super::template(object.field("template"));
    },
    warn: |object, _| _ = object.field("template").if_changed().with(super::template_warnings),
    columns: columns::OF_TEMPLATE,
    ..Kind::BASE
};

/// What holds for every version of a Pod, beyond what holds for a template.
pub(super) fn metadata_and_spec(pod: At) {
    let spec = pod.field("spec");
    metadata::standard(pod, names::dns_subdomain);
    annotations::validate(pod.down("metadata.annotations"), spec);
    spec::validate(spec, Some(pod));
    spec.field("volumes").when(spec["serviceAccountName"].is_zero()).each(|volume| {
        volume.down("projected.sources").each(|source| {
            source.forbids(&["serviceAccountToken"], "must not be specified when serviceAccountName is not set")
        })
    });
    spec.field("containers").each(container::trimmed_image);
    spec.field("initContainers").each(container::trimmed_image);
}

fn create(pod: At) {
    let spec = pod.with(metadata_and_spec).field("spec");
    spec.field("ephemeralContainers").optional().forbidden("cannot be set on create");
    spec.when(!spec["schedulingGates"].is_zero())
        .forbids(&["nodeName"], "cannot be set until all schedulingGates have been cleared");
    profiles::agree_with_annotations(spec, pod.at("metadata.annotations"));
}

fn warn(pod: At) {
    let problems = names::dns_label(pod.meta().name());
    pod.down("metadata.name").when(!problems.is_empty()).warn(format_args!(
        "this is used in the Pod's hostname, which can result in surprising behavior; a DNS label is recommended: [{}]",
        problems.join(" ")
    ));
    warnings::warn(pod, false);
}
