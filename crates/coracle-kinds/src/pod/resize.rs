//! The subresource that changes a running Pod's CPU and memory.

use coracle_object::Value;
use coracle_object::pods::is_mirror;
use coracle_release::Gate;
use coracle_schema::semantic_eq;

use super::kind::metadata_and_spec;
use super::prepare::{keep_all_but_spec, qos_class_in};
use super::{is_sidecar, is_windows, names_in, prepare_template};
use crate::check::{At, metadata};
use crate::{Part, Write};

const LISTS: [&str; 2] = ["containers", "initContainers"];

pub(super) const PART: Part =
    Part { name: "resize", ignored_fields: &[], prepare, validate: |pod, _| validate(pod), ..Part::STATUS };

/// Changes to the lists themselves are let through, so that validation can name them.
fn prepare(pod: &mut Value, write: &Write) {
    let (sent, mut spec) = (&pod["spec"], write.old["spec"].clone());
    if LISTS.iter().any(|list| sent[*list].items().len() != spec[*list].items().len()) {
        return prepare_template(pod, write.old, write.release);
    }
    for list in LISTS {
        if !names_in(&sent[list]).eq(names_in(&spec[list])) {
            spec.set(list, &sent[list]);
        }
        let mut sent = sent[list].items().iter();
        spec.edit(list, |containers| {
            containers.edit_items(|container| {
                let sent = sent.next().unwrap_or(Value::null());
                ["resources", "resizePolicy"].iter().for_each(|field| container.set(field, &sent[*field]));
            });
        });
    }
    if write.release.has(Gate::InPlacePodLevelResourcesVerticalScaling) {
        spec.set("resources", &sent["resources"]);
    }
    if write.release.has(Gate::InPlacePodVerticalScalingMemoryBackedVolumes) {
        spec.edit("volumes", |volumes| volumes.edit_items(|volume| resize_in_memory(volume, &sent["volumes"])));
    }
    keep_all_but_spec(pod, write.old, spec);
    prepare_template(pod, write.old, write.release);
}

fn resize_in_memory(volume: &mut Value, sent: &Value) {
    let same = sent.items().iter().find(|sent| sent["name"] == volume["name"] && sent["emptyDir"].is_set());
    if let Some(same) = same.filter(|_| volume["emptyDir"]["medium"] == "Memory") {
        volume["emptyDir"].set("sizeLimit", &same["emptyDir"]["sizeLimit"]);
    }
}

fn validate(pod: At) {
    let (spec, old) = (pod.field("spec"), pod.old());
    let has_own_resources =
        |spec: &Value| !spec["resources"]["requests"].is_zero() || !spec["resources"]["limits"].is_zero();
    let is_pod_level = has_own_resources(&spec) || has_own_resources(spec.old());
    let unsupported = [
        (is_pod_level && !pod.has(Gate::InPlacePodLevelResourcesVerticalScaling), "pods with pod-level resources"),
        (is_mirror(old), "static pods"),
        (is_windows(spec.old()), "windows pods"),
    ];
    if let Some((_, pods)) = unsupported.iter().find(|(applies, _)| *applies) {
        return pod.under("").forbidden(format_args!("{pods} cannot be resized"));
    }
    pod.with(metadata::standard_update).with(metadata_and_spec);
    spec.when(old["status"]["qosClass"] != qos_class_in(spec.release(), &spec))
        .invalid_as(pod["status"]["qosClass"].str(), "Pod QOS Class may not change as a result of resizing");
    let running = old["status"]["containerStatuses"].items().iter().find(|status| status["state"]["running"].is_set());
    spec.when(running.is_some_and(|status| status["resources"].is_null()))
        .forbidden("Pod running on node without support for resize");
    spec.passes(same_containers).with(|spec| {
        let (regular, init) = (spec.field("containers"), spec.field("initContainers"));
        let can_resize = |init: &Value| is_sidecar(init) || spec.has(Gate::InPlacePodVerticalScalingInitContainers);
        init.items().filter(|container| can_resize(container.old())).chain(regular.items()).for_each(nothing_removed);
        spec.with(nothing_removed)
            .when(changes_other_resources(spec))
            .forbidden("only cpu and memory resources are mutable at pod-level");
        regular.each(|container| {
            spec.when(changes_more(container)).forbidden("only cpu and memory resources are mutable")
        });
        init.each(|container| match can_resize(&container) {
            true => spec
                .when(changes_more(container))
                .forbidden("only cpu and memory resources for sidecar containers are mutable"),
            false => {
                spec.when(container.changed()).forbidden("resources for non-sidecar init containers are immutable")
            }
        });
    });
}

fn same_containers(spec: At) {
    for name in LISTS {
        let list = spec.field(name);
        let same_count = list.len() == list.old().items().len();
        list.when(!same_count).forbidden(format_args!("{name} may not be added or removed on resize"));
        list.when(same_count).each(|container| {
            container
                .field("name")
                .if_changed()
                .forbidden(format_args!("{name} may not be renamed or reordered on resize"));
        });
    }
}

fn nothing_removed(container: At) {
    for name in ["requests", "limits"] {
        let list = container.field("resources").field(name);
        let removed = list.old().map().keys().any(|resource| list[resource].is_null());
        list.when(removed).forbidden(format_args!("resource {name} cannot be removed"));
    }
}

/// Whether anything changes beside CPU and memory.
fn changes_more(container: At) -> bool {
    container.field("resizePolicy").changed() || changes_other_resources(container)
}

/// For a container or a whole Pod.
fn changes_other_resources(container: At) -> bool {
    let resources = container.field("resources");
    let (old, mut rest) = (resources.old(), Value::empty_map());
    for name in ["requests", "limits"].into_iter().filter(|name| old[*name].is_set()) {
        let mut list = resources[name].clone();
        ["cpu", "memory"].iter().for_each(|resource| list.set(resource, &old[name][*resource]));
        rest.set(name, list);
    }
    // Upstream leaves the claims out of what it compares, so a container that has any can never be resized.
    (resources.changed() || !old["claims"].is_zero()) && !semantic_eq(resources.shape(), &rest, old)
}
