//! Pods, and the template of a Pod that every workload embeds.
//!
//! Start at `kind.rs` for the hooks, and `spec.rs` for the validation of a PodSpec, which calls most other modules
//! here.

mod affinity;
mod amounts;
mod annotations;
mod columns;
mod container;
mod defaults;
mod dns;
mod ephemeral;
mod gates;
mod image;
mod kind;
mod matching;
mod os;
mod prepare;
mod profiles;
mod resize;
mod resources;
mod restart;
mod security;
mod spec;
mod spread;
mod status;
mod update;
pub(crate) mod volume;
mod warnings;

pub use amounts::{Amounts, limits, qos_class, requests};
pub(crate) use annotations::validate as validate_annotations;
pub use image::image_problem;
pub use matching::node_selector_matches;
pub use resources::overhead;
pub use restart::{Restart, restart_after};

use coracle_object::Value;
use coracle_object::pods::CONTAINER_LISTS;
use coracle_release::Release;

use crate::check::{At, labels};
use crate::group::Group;
pub(crate) use defaults::GATED_DEFAULTS;

pub(crate) static GROUP: Group =
    Group { kinds: &[&kind::POD, &kind::TEMPLATE], defaults: &[defaults::DEFAULTS, volume::DEFAULTS] };

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Checks a `PodTemplateSpec`.
pub fn template(template: At) {
    let (metadata, spec) = (template.field("metadata").unnamed(), template.field("spec"));
    metadata.field("labels").with(labels::labels);
    let annotations = metadata.field("annotations").with(labels::annotations);
    annotations::validate(annotations, spec);
    spec::validate(spec, None);
    profiles::agree_with_annotations(spec, &annotations);
    spec.field("ephemeralContainers").optional().forbidden("ephemeral containers not allowed in pod template");
}

/// What is dubious in a valid `PodTemplateSpec`.
pub(crate) fn template_warnings(template: At) {
    warnings::warn(template, true);
}

/// Drops from a Pod or a `PodTemplateSpec` what the type table cannot. `old` is what it replaces, or null.
pub(crate) fn prepare_template(template: &mut Value, old: &Value, release: &Release) {
    template.edit("spec", |spec| gates::drop_from_spec(spec, &old["spec"], release));
}

/// Init, regular and ephemeral containers, in that order.
fn containers(spec: At<'_>) -> impl Iterator<Item = At<'_>> {
    CONTAINER_LISTS.into_iter().flat_map(move |list| spec.field(list).items())
}

/// Whether an init container keeps running beside the others.
pub fn is_sidecar(container: &Value) -> bool {
    container["restartPolicy"] == "Always"
}

fn is_windows(spec: &Value) -> bool {
    spec["os"]["name"] == "windows"
}

/// The `name` of each item.
fn names_in(list: &Value) -> impl Iterator<Item = &str> {
    list.items().iter().map(|item| item["name"].str())
}
