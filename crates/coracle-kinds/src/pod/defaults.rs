//! The defaults of a Pod and of the types in its spec.

use coracle_object::Value;
use coracle_release::{Gate, Release};

use super::amounts::{is_pod_level, of_containers};
use super::image::default_pull_policy;
use crate::check::resources::{HUGE_PAGES, add_missing, round_up_fields};
use crate::defaults::first_of_list;
use crate::group::{GatedDefault, TypeDefault};

/// Init containers were annotations once. Old clients may still send them.
const RETIRED_ANNOTATIONS: [&str; 4] = [
    "pod.alpha.kubernetes.io/init-container-statuses",
    "pod.alpha.kubernetes.io/init-containers",
    "pod.beta.kubernetes.io/init-container-statuses",
    "pod.beta.kubernetes.io/init-containers",
];

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.Pod", pod),
    ("core.v1.PodTemplateSpec", drop_retired_annotations),
    ("core.v1.PodSpec", spec),
    ("core.v1.PodStatus", |status| first_of_list(status, "podIP", "podIPs", Some("ip"))),
    ("core.v1.ContainerStatus", |status| round_up_fields(status, &["allocatedResources"])),
    ("core.v1.Container", container),
    ("core.v1.EphemeralContainer", container),
    ("core.v1.ContainerPort", |port| port.set_default("protocol", "TCP")),
    ("core.v1.ResourceRequirements", |resources| round_up_fields(resources, &["limits", "requests"])),
    ("core.v1.ObjectFieldSelector", |selector| selector.set_default("apiVersion", "v1")),
    ("core.v1.FileKeySelector", |selector| selector.set_default("optional", false)),
    ("core.v1.GRPCAction", |action| action.set_default("service", "")),
    ("core.v1.HTTPGetAction", |action| {
        action.set_default("path", "/");
        action.set_default("scheme", "HTTP");
    }),
    ("core.v1.Probe", |probe| {
        probe.set_default("timeoutSeconds", 1);
        probe.set_default("periodSeconds", 10);
        probe.set_default("successThreshold", 1);
        probe.set_default("failureThreshold", 3);
    }),
];

pub(crate) const GATED_DEFAULTS: &[GatedDefault] = &[
    ("core.v1.Pod", |pod, release| {
        // With the fix, it waits for admission, which may add containers.
        if !release.has(Gate::PodLevelResourcesFixDefaulting) {
            pod.edit("spec", |spec| pod_level_resources(spec, release));
        }
    }),
    ("core.v1.ImageVolumeSource", |source, release| {
        if release.has(Gate::ImageVolume) && source["pullPolicy"].is_null() {
            source.set("pullPolicy", default_pull_policy(source["reference"].str()));
        }
    }),
];

fn spec(spec: &mut Value) {
    spec.set_default("dnsPolicy", "ClusterFirst");
    spec.set_default("restartPolicy", "Always");
    spec.set_default("securityContext", Value::empty_map());
    spec.set_default("terminationGracePeriodSeconds", 30);
    spec.set_default("schedulerName", "default-scheduler");
    round_up_fields(spec, &["overhead"]);
    align_service_account(spec);
}

/// `serviceAccount` is an old name for `serviceAccountName`, which wins.
pub(super) fn align_service_account(spec: &mut Value) {
    spec.set_default("serviceAccountName", spec["serviceAccount"].clone());
    spec.set("serviceAccount", spec["serviceAccountName"].clone());
}

fn container(container: &mut Value) {
    if container["imagePullPolicy"].is_null() {
        container.set("imagePullPolicy", default_pull_policy(container["image"].str()));
    }
    container.set_default("terminationMessagePath", "/dev/termination-log");
    container.set_default("terminationMessagePolicy", "File");
}

fn drop_retired_annotations(holder: &mut Value) {
    holder.edit("metadata", |metadata| {
        metadata.edit("annotations", |annotations| {
            RETIRED_ANNOTATIONS.iter().for_each(|key| drop(annotations.remove(key)))
        });
    });
}

/// These stay out of templates, where they would go stale when what they derive from changes.
fn pod(pod: &mut Value) {
    drop_retired_annotations(pod);
    pod.edit("spec", |spec| {
        let on_host_network = spec["hostNetwork"].bool();
        for list in ["containers", "initContainers"] {
            spec.edit(list, |list| list.edit_items(|container| derive_in_container(container, on_host_network)));
        }
        spec.set_default("enableServiceLinks", true);
        if spec["terminationGracePeriodSeconds"].int() < 0 {
            spec.set("terminationGracePeriodSeconds", 1);
        }
    });
}

fn derive_in_container(container: &mut Value, on_host_network: bool) {
    container.edit("resources", |resources| request_the_limits(resources, |_| true));
    if on_host_network {
        container.edit("ports", |ports| {
            ports.edit_items(|port| port.set_default("hostPort", port["containerPort"].clone()))
        });
    }
}

fn request_the_limits(resources: &mut Value, applies: fn(&str) -> bool) {
    for (name, limit) in resources["limits"].map().clone().iter().filter(|(name, _)| applies(name)) {
        add_missing(resources, "requests", name, limit);
    }
}

pub(super) fn pod_level_resources(spec: &mut Value, release: &Release) {
    let names_none = spec["resources"]["limits"].is_zero() && spec["resources"]["requests"].is_zero();
    if names_none || !release.has(Gate::PodLevelResources) {
        return;
    }
    let [limits, requests] = ["limits", "requests"].map(|list| of_containers(spec, list));
    spec.edit("resources", |resources| {
        for (name, total) in limits.iter().filter(|(name, _)| name.starts_with(HUGE_PAGES)) {
            if resources["requests"][name].is_null() {
                add_missing(resources, "limits", name, *total);
            }
        }
        if !resources["limits"].is_zero() {
            let shared = requests.iter().filter(|(name, _)| is_pod_level(name) && !name.starts_with(HUGE_PAGES));
            shared.for_each(|(name, total)| add_missing(resources, "requests", name, *total));
            request_the_limits(resources, is_pod_level);
        }
    });
}
