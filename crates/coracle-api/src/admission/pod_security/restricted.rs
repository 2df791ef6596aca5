//! The restricted standard: what baseline asks, and no privilege that a Pod does not need.

use std::collections::BTreeSet;

use coracle_object::Value;
use coracle_object::text::quote;

use super::baseline::{added_capabilities, name_volumes, seccomp};
use super::subject::{Check, Subject, Violation, plural};

/// In the order in which upstream reports them.
pub(super) const CHECKS: &[Check] = &[
    |pod| privilege_escalation(pod).filter(|_| applies_on_linux_since(pod, 8)),
    |pod| capabilities(pod).filter(|_| applies_on_linux_since(pod, 22)),
    volume_types,
    |pod| non_root(pod).filter(|_| !pod.has_own_users()),
    |pod| {
        let who =
            pod.in_setting("runAsUser", Value::is_zero).who().filter(|_| pod.minor >= 23 && !pod.has_own_users())?;
        Some(("runAsUser=0", format!("{who} must not set runAsUser=0")))
    },
    |pod| seccomp(pod).or_else(|| seccomp_unset(pod)).filter(|_| applies_on_linux_since(pod, 19)),
];

const VOLUME_FIELDS: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn applies_on_linux_since(pod: &Subject, minor: u32) -> bool {
    pod.minor >= minor && !(pod.minor >= 25 && pod.spec().at("os.name") == "windows")
}

/// The containers whose security context fails a test.
fn lacking(pod: &Subject, holds: impl Fn(&Value) -> bool) -> Option<String> {
    pod.in_containers(|container| (!holds(&container["securityContext"])).then(Value::null)).who()
}

/// The containers that have a setting neither of their own nor from the Pod.
fn unset(pod: &Subject, setting: &str) -> Option<String> {
    lacking(pod, |context| context[setting].is_set() || pod.spec()["securityContext"][setting].is_set())
}

fn privilege_escalation(pod: &Subject) -> Option<Violation> {
    let who = lacking(pod, |context| context["allowPrivilegeEscalation"].as_bool() == Some(false))?;
    Some((
        "allowPrivilegeEscalation != false",
        format!("{who} must set securityContext.allowPrivilegeEscalation=false"),
    ))
}

fn capabilities(pod: &Subject) -> Option<Violation> {
    let keeping = lacking(pod, |context| context.at("capabilities.drop").strings().any(|name| name == "ALL"));
    let keeping = keeping.map(|who| format!(r#"{who} must set securityContext.capabilities.drop=["ALL"]"#));
    let details = keeping.into_iter().chain(added_capabilities(pod, "NET_BIND_SERVICE"));
    Some(("unrestricted capabilities", details.reduce(|first, second| format!("{first}; {second}"))?))
}

fn volume_types(pod: &Subject) -> Option<Violation> {
    let forbidden =
        |volume: &Value| volume.map().keys().find(|key| !VOLUME_FIELDS.contains(&key.as_str())).map(|key| quote(key));
    let volumes: Vec<_> = pod.spec()["volumes"].items().iter().filter(|volume| forbidden(volume).is_some()).collect();
    let types = Vec::from_iter(volumes.iter().filter_map(|volume| forbidden(volume)).collect::<BTreeSet<_>>());
    let (verb, noun) = (plural(volumes.len(), "uses", "use"), plural(types.len(), "type", "types"));
    Some((
        "restricted volume types",
        format!("{} {verb} restricted volume {noun} {}", name_volumes(&volumes)?, types.join(", ")),
    ))
}

fn non_root(pod: &Subject) -> Option<Violation> {
    let refusing = pod
        .in_setting("runAsNonRoot", Value::is_zero)
        .who()
        .map(|who| format!("{who} must not set securityContext.runAsNonRoot=false"));
    let silent = || Some(format!("pod or {} must set securityContext.runAsNonRoot=true", unset(pod, "runAsNonRoot")?));
    Some(("runAsNonRoot != true", refusing.or_else(silent)?))
}

fn seccomp_unset(pod: &Subject) -> Option<Violation> {
    let who = unset(pod, "seccompProfile")?;
    Some((
        "seccompProfile",
        format!(r#"pod or {who} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#),
    ))
}
