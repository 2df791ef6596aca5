//! PodSecurity: a namespace's labels hold its Pods to one of the Pod Security Standards.
//!
//! Start at `PLUGIN` below. `policy` reads the labels, and `baseline` and `restricted` hold each standard's checks.

mod baseline;
mod config;
mod policy;
mod restricted;
mod subject;

use std::collections::BTreeMap;

use coracle_object::resources::{NAMESPACES, PODS};
use coracle_object::text::quote;
use coracle_object::{Status, Value};

pub(super) use self::config::Config;
use self::policy::{Policies, Standard};
use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

const MOST_PODS_CHECKED: usize = 3000;

pub(super) static PLUGIN: Plugin = Plugin {
    name: "PodSecurity",
    handles: |attempt| {
        let request = attempt.request;
        attempt.operation != Operation::Delete
            && !request.resource.is_custom
            && matches!(request.subresource.as_str(), "" | "ephemeralcontainers" | "resize")
    },
    mutate: Mutate::Nothing,
    validate: Validate::Now(judge),
};

fn judge(attempt: &Attempt, object: &Value) -> Verdict {
    let is_pod = object["kind"] == "Pod";
    let template = match object["kind"].str() {
        "Namespace" => return judge_namespace(attempt, object),
        "Pod" if attempt.old.is_null() || changes_containers(&object["spec"], &attempt.old["spec"]) => object,
        "PodTemplate" => &object["template"],
        "CronJob" => object.at("spec.jobTemplate.spec.template"),
        "ReplicationController" | "ReplicaSet" | "Deployment" | "StatefulSet" | "DaemonSet" | "Job" => {
            object.at("spec.template")
        }
        _ => return Ok(()),
    };
    let Some(namespace) = attempt.api.stored(&NAMESPACES, "", &attempt.request.namespace) else { return Ok(()) };
    let (config, request) = (&attempt.config().pod_security, attempt.request);
    if let Some(exemption) = config.exemption(attempt, template) {
        request.annotate("pod-security.kubernetes.io/exempt", exemption);
        return Ok(());
    }
    let Policies { enforce, audit, warn, .. } = Policies::of(&namespace.value, &config.defaults);
    let breach = |standard: Standard| {
        let found: Vec<_> = standard
            .violations(template, attempt.api.release().version())
            .iter()
            .map(|(reason, detail)| format!("{reason} ({detail})"))
            .collect();
        (!found.is_empty()).then(|| format!("PodSecurity \"{standard}\": {}", found.join(", ")))
    };
    if is_pod {
        request.annotate("pod-security.kubernetes.io/enforce-policy", enforce);
    }
    if request.audit.is_some()
        && let Some(breach) = breach(audit)
    {
        request.annotate("pod-security.kubernetes.io/audit-violations", format_args!("would violate {breach}"));
    }
    if is_pod && let Some(breach) = breach(enforce) {
        return Err(attempt.forbid(object, format!("violates {breach}")));
    }
    if let Some(breach) = breach(warn) {
        attempt.request.warn(format!("would violate {breach}"));
    }
    Ok(())
}

/// A Pod that was let in before the standard was raised may still be relabelled and finalized.
fn changes_containers(spec: &Value, old: &Value) -> bool {
    ["containers", "initContainers", "ephemeralContainers"].into_iter().any(|list| {
        let images =
            |spec: &Value| spec[list].items().iter().map(|container| container["image"].clone()).collect::<Vec<_>>();
        images(spec) != images(old)
    })
}

fn warn_of_exemption(attempt: &Attempt, namespace: &Value, policies: &Policies) {
    let is_labelled = |mode: &str| {
        ["", "-version"]
            .iter()
            .any(|suffix| namespace.meta().label(&format!("pod-security.kubernetes.io/{mode}{suffix}")).is_some())
    };
    let ignored =
        policies.by_mode().into_iter().filter(|(mode, standard)| !standard.is_privileged() && is_labelled(mode));
    let ignored: Vec<_> = ignored.map(|(mode, standard)| format!("{mode}={standard}")).collect();
    if !ignored.is_empty() && policies.by_mode() != attempt.config().pod_security.defaults.by_mode() {
        let (name, ignored) = (quote(namespace.meta().name()), ignored.join(", "));
        attempt
            .request
            .warn(format!("namespace {name} is exempt from Pod Security, and the policy ({ignored}) will be ignored"));
    }
}

fn judge_namespace(attempt: &Attempt, namespace: &Value) -> Verdict {
    let (config, name) = (&attempt.config().pod_security, namespace.meta().name());
    let (new, old) = (Policies::of(namespace, &config.defaults), Policies::of(attempt.old, &config.defaults));
    if !new.errors.is_empty() && new.errors != old.errors {
        return Err(Status::invalid("", "Namespace", name, &new.errors));
    }
    let is_tightened = attempt.old.is_set() && new.enforce.may_refuse_more_than(old.enforce);
    if config.exempts_namespace(name) && (is_tightened || attempt.old.is_null()) {
        warn_of_exemption(attempt, namespace, &new);
        return Ok(());
    } else if !is_tightened {
        return Ok(());
    }
    let mut pods = attempt.api.store.collection(&PODS).all(name);
    pods.retain(|pod| !config.exempts_runtime_class(&pod.value));
    if pods.len() > MOST_PODS_CHECKED {
        let total = pods.len();
        attempt.request.warn(format!(
            "new PodSecurity enforce level only checked against the first {MOST_PODS_CHECKED} of {total} existing pods"
        ));
    }
    let mut by_reasons: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for pod in pods.iter().take(MOST_PODS_CHECKED) {
        let reasons: Vec<_> = new
            .enforce
            .violations(&pod.value, attempt.api.release().version())
            .into_iter()
            .map(|(reason, _)| reason)
            .collect();
        if !reasons.is_empty() {
            by_reasons.entry(reasons.join(", ")).or_default().push(pod.meta().name());
        }
    }
    let line = |(reasons, pods): (String, Vec<&str>)| match pods.len() {
        1 => format!("{}: {reasons}", pods[0]),
        2 => format!("{} (and 1 other pod): {reasons}", pods[0]),
        count => format!("{} (and {} other pods): {reasons}", pods[0], count - 1),
    };
    let mut lines: Vec<_> = by_reasons.into_iter().map(line).collect();
    lines.sort();
    if !lines.is_empty() {
        let heading = format!(
            "existing pods in namespace {} violate the new PodSecurity enforce level \"{}\"",
            quote(name),
            new.enforce
        );
        [heading].into_iter().chain(lines).for_each(|line| attempt.request.warn(line));
    }
    Ok(())
}
