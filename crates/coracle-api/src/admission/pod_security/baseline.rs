//! The baseline standard: no known way out of the container.

use std::collections::BTreeSet;

use coracle_object::Value;
use coracle_object::text::quote;

use super::subject::{Check, Subject, Violation, plural};

/// In the order in which upstream reports them.
pub(super) const CHECKS: &[Check] = &[
    app_armor,
    capabilities,
    host_namespaces,
    host_paths,
    host_ports,
    probe_hosts,
    |pod| {
        Some((
            "privileged",
            format!(
                "{} must not set securityContext.privileged=true",
                pod.in_setting("privileged", Value::bool).who()?
            ),
        ))
    },
    |pod| {
        let is_exempt = pod.has_own_users() && !pod.is_restricted;
        let found = pod.in_setting("procMount", |mount| mount != "Default" && !is_exempt);
        Some(("procMount", format!("{} must not set securityContext.procMount to {}", found.who()?, found.what())))
    },
    se_linux,
    |pod| if pod.minor < 19 { seccomp_annotations(pod) } else { seccomp(pod).filter(|_| !pod.is_restricted) },
    sysctls,
    |pod| {
        let who = pod.in_setting("windowsOptions.hostProcess", Value::bool).who()?;
        Some(("hostProcess", format!("{who} must not set securityContext.windowsOptions.hostProcess=true")))
    },
];

const CAPABILITIES: &str =
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";

/// Each with the release that first allowed it.
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

fn is_unconfined(profile_type: &Value) -> bool {
    !matches!(profile_type.str(), "RuntimeDefault" | "Localhost")
}

/// `key="value"` for each such annotation that names no default or local profile.
fn unconfined_annotations(pod: &Subject, is_about_profile: impl Fn(&str) -> bool) -> Vec<String> {
    let is_confined = |profile: &str| {
        matches!(profile, "" | "runtime/default" | "docker/default") || profile.starts_with("localhost/")
    };
    let found = pod
        .pod
        .meta()
        .annotations()
        .iter()
        .filter(|(key, profile)| is_about_profile(key) && !is_confined(profile.str()));
    found.map(|(key, profile)| format!("{key}={}", quote(profile.str()))).collect()
}

fn app_armor(pod: &Subject) -> Option<Violation> {
    let found = pod.in_setting("appArmorProfile.type", is_unconfined);
    let annotations =
        unconfined_annotations(pod, |key| key.starts_with("container.apparmor.security.beta.kubernetes.io/"));
    let noun = (!annotations.is_empty()).then(|| plural(annotations.len(), "annotation", "annotations").to_owned());
    let who = found.who().into_iter().chain(noun).reduce(|first, second| format!("{first} and {second}"))?;
    let values: Vec<_> = found.values.into_iter().chain(annotations.iter().map(|each| format!("\"{each}\""))).collect();
    let reason = plural(values.len(), "forbidden AppArmor profile", "forbidden AppArmor profiles");
    Some((reason, format!("{who} must not set AppArmor profile type to {}", values.join(", "))))
}

/// The detail for capabilities that are added beyond those in `allowed`, which has spaces between.
pub(super) fn added_capabilities(pod: &Subject, allowed: &str) -> Option<String> {
    let is_forbidden = |added: &&Value| !allowed.split(' ').any(|name| **added == name);
    let found = pod.in_containers(|container| {
        container.at("securityContext.capabilities.add").items().iter().filter(is_forbidden)
    });
    Some(format!("{} must not include {} in securityContext.capabilities.add", found.who()?, found.what()))
}

fn capabilities(pod: &Subject) -> Option<Violation> {
    Some((
        "non-default capabilities",
        added_capabilities(pod, CAPABILITIES).filter(|_| !(pod.is_restricted && pod.minor >= 22))?,
    ))
}

fn host_namespaces(pod: &Subject) -> Option<Violation> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|name| pod.spec()[*name].bool());
    Some(("host namespaces", shared.map(|name| format!("{name}=true")).reduce(|all, next| format!("{all}, {next}"))?))
}

/// `volumes "a", "b"`, or `None` if there are none.
pub(super) fn name_volumes(volumes: &[&Value]) -> Option<String> {
    let names: Vec<_> = volumes.iter().map(|volume| quote(volume["name"].str())).collect();
    (!names.is_empty()).then(|| format!("{} {}", plural(names.len(), "volume", "volumes"), names.join(", ")))
}

fn host_paths(pod: &Subject) -> Option<Violation> {
    let volumes =
        pod.spec()["volumes"].items().iter().filter(|volume| volume["hostPath"].is_set() && !pod.is_restricted);
    Some(("hostPath volumes", name_volumes(&volumes.collect::<Vec<_>>())?))
}

fn host_ports(pod: &Subject) -> Option<Violation> {
    let found =
        pod.in_containers(|container| container["ports"].items().iter().filter_map(|port| port.get("hostPort")));
    Some(("hostPort", format!("{} {}", found.who()?, found.uses("hostPort", "hostPorts"))))
}

fn probe_hosts(pod: &Subject) -> Option<Violation> {
    const HANDLERS: [&str; 5] =
        ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
    let mut found = pod.in_containers(|container| {
        let actions = HANDLERS
            .into_iter()
            .flat_map(|handler| ["httpGet", "tcpSocket"].map(|action| &container.at(handler)[action]));
        actions.filter_map(|action| action.get("host"))
    });
    found.containers.sort();
    let who = found.who().filter(|_| pod.minor >= 34)?;
    Some((
        "probe or lifecycle host",
        format!("{who} {}", found.uses("probe or lifecycle host", "probe or lifecycle hosts")),
    ))
}

fn se_linux(pod: &Subject) -> Option<Violation> {
    let is_forbidden_type = |name: &Value| match name.str() {
        "" | "container_t" | "container_init_t" | "container_kvm_t" => false,
        name => name != "container_engine_t" || pod.minor < 31,
    };
    let is_forbidden =
        |options: &Value| is_forbidden_type(&options["type"]) || options["user"].is_set() || options["role"].is_set();
    let who = pod.in_setting("seLinuxOptions", is_forbidden).who()?;
    let types = pod.in_setting("seLinuxOptions.type", is_forbidden_type);
    let types = types.who().map(|_| format!("{} {}", plural(types.values.len(), "type", "types"), types.what()));
    let set = ["user", "role"].map(|part| {
        pod.in_setting(&format!("seLinuxOptions.{part}"), |_| true).who().map(|_| format!("{part} may not be set"))
    });
    let parts: Vec<_> = [types].into_iter().chain(set).flatten().collect();
    Some(("seLinuxOptions", format!("{who} set forbidden securityContext.seLinuxOptions: {}", parts.join("; "))))
}

pub(super) fn seccomp(pod: &Subject) -> Option<Violation> {
    let found = pod.in_setting("seccompProfile.type", is_unconfined);
    Some((
        "seccompProfile",
        format!("{} must not set securityContext.seccompProfile.type to {}", found.who()?, found.what()),
    ))
}

fn seccomp_annotations(pod: &Subject) -> Option<Violation> {
    let found =
        unconfined_annotations(pod, |key| match key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/") {
            Some(name) => pod.containers().any(|container| container["name"] == name),
            None => key == "seccomp.security.alpha.kubernetes.io/pod",
        });
    (!found.is_empty()).then(|| {
        (
            "seccompProfile",
            format!("forbidden {} {}", plural(found.len(), "annotation", "annotations"), found.join(", ")),
        )
    })
}

fn sysctls(pod: &Subject) -> Option<Violation> {
    let safe: BTreeSet<_> =
        SAFE_SYSCTLS.iter().filter(|(_, since)| *since <= pod.minor).map(|(name, _)| *name).collect();
    let names = pod.spec().at("securityContext.sysctls").items().iter().map(|sysctl| sysctl["name"].str());
    let forbidden: Vec<_> = names.filter(|name| !safe.contains(name)).collect();
    (!forbidden.is_empty()).then(|| ("forbidden sysctls", forbidden.join(", ")))
}
