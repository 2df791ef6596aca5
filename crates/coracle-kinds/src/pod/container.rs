//! Regular, init and ephemeral containers.

pub(super) mod downward;
mod env;
mod mounts;
mod probes;

use std::collections::BTreeSet;

use coracle_object::{Value, names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{is_sidecar, names_in, resources, restart, security};
use crate::check::{At, ports};

/// What a container's checks need to know of its Pod.
pub(super) struct Surroundings<'a> {
    pub spec: &'a Value,
    /// The volumes that are valid.
    pub volumes: FxHashMap<&'a str, &'a Value>,
    pub claims: BTreeSet<&'a str>,
}

pub(super) fn all<'a>(spec: At<'a>, pod: &Surroundings<'a>) {
    let mut names = FxHashSet::default();
    let regular = spec.field("containers").required().each(|container| {
        common(container, pod);
        container.field("name").unique_in(&mut names);
        probes::validate(container, pod.spec);
        restart::of_regular(container);
    });
    let mut host_ports = FxHashSet::default();
    regular.each(|container| unique_host_ports(container, &mut host_ports));

    spec.field("initContainers").each(|container| {
        common(container, pod);
        restart::of_init(container);
        let name = container.field("name");
        name.when(!name.is_zero() || names.contains("")).unique_in(&mut names);
        unique_host_ports(container.named("[0]"), &mut FxHashSet::default());
        if is_sidecar(&container) {
            probes::validate(container, pod.spec);
        } else {
            let fields = ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];
            container.forbids(&fields, "may not be set for init containers without restartPolicy=Always");
        }
    });

    spec.field("ephemeralContainers").optional().with(|list| {
        names.extend(names_in(&pod.spec["initContainers"]));
        let targets = names.clone();
        list.each(|container| {
            common(container, pod);
            trimmed_image(container);
            container.field("name").unique_in(&mut names);
            let target = container.field("targetContainerName").optional();
            target.when(!targets.contains(target.str())).not_found();
            only_for_debugging(container);
        });
    });
}

/// Templates may pad an image, which some tools use as a placeholder.
pub(super) fn trimmed_image(container: At) {
    let image = container.field("image");
    image.ensure(image.str().trim() == image.str(), "must not have leading or trailing whitespace");
}

fn common(container: At, pod: &Surroundings) {
    container.field("name").required().is(names::dns_label);
    container.field("image").required();
    container.field("terminationMessagePolicy").required().one_of(&["File", "FallbackToLogsOnError"]);
    container.field("ports").with(container_ports);
    container.field("env").each(|variable| env::variable(variable, &pod.spec["volumes"]));
    container.field("envFrom").each(env::source);
    mounts::validate(container, &pod.volumes);
    container.field("imagePullPolicy").required().one_of(&["Always", "IfNotPresent", "Never"]);
    container.field("resources").optional().with(|at| resources::of_container(at, &pod.claims));
    resize_policy(container.field("resizePolicy"), pod.spec["restartPolicy"] == "Never");
    container.field("securityContext").if_set().with(|at| security::of_container(at, pod.spec));
}

fn container_ports(list: At) {
    let mut names = FxHashSet::default();
    list.each(|port| {
        port.field("name").optional().passes(|name| name.is(ports::name)).unique_in(&mut names);
        port.field("containerPort").required().with(ports::number);
        port.field("hostPort").optional().with(ports::number);
        port.field("protocol").required().one_of(ports::PROTOCOLS);
    });
}

fn unique_host_ports(container: At, taken: &mut FxHashSet<String>) {
    container.field("ports").each(|port| {
        port.field("hostPort").optional().with(|number| {
            let binding = format!("{}/{}/{}", port["protocol"].str(), port["hostIP"].str(), number.int());
            number.when(!taken.insert(binding.clone())).duplicate_as(&binding);
        });
    });
}

fn resize_policy(list: At, never_restarts: bool) {
    let mut seen = FxHashSet::default();
    list.each(|rule| {
        let resource = rule.field("resourceName").unnamed().unique_in(&mut seen);
        resource.unnamed().required().one_of(&["cpu", "memory"]);
        let restart = rule.field("restartPolicy").unnamed().unnamed();
        restart.required().one_of(&["NotRequired", "RestartContainer"]);
        restart
            .when(never_restarts)
            .ensure(restart.str() == "NotRequired", "must be 'NotRequired' when `restartPolicy` is 'Never'");
    });
}

/// An ephemeral container takes no part in serving, and holds no resources.
fn only_for_debugging(container: At) {
    const DETAIL: &str = "cannot be set for an Ephemeral Container";
    container.forbids(&["ports"], DETAIL).field("resources").optional().forbidden(DETAIL);
    let fields = [
        "resizePolicy",
        "restartPolicy",
        "restartPolicyRules",
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
        "lifecycle",
    ];
    container.forbids(&fields, DETAIL);
    container.field("volumeMounts").each(|mount| mount.forbids(&["subPath", "subPathExpr"], DETAIL));
}
