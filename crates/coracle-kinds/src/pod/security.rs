//! The security contexts of a Pod and of its containers.

use coracle_object::Value;
use coracle_release::Gate;
use rustc_hash::FxHashSet;

use super::{containers, os, profiles};
use crate::check::{At, syntax};

const IPC_SYSCTLS: [&str; 10] =
    ["sem", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "shm", "msgmax", "msgmnb", "msgmni", "msg"];

pub(super) fn identifier(id: At) {
    id.between(0, i32::MAX.into());
}

pub(super) fn of_pod(spec: At) {
    let context = spec.field("securityContext");
    for name in ["fsGroup", "runAsUser", "runAsGroup"] {
        context.field(name).with(identifier);
    }
    context.field("supplementalGroups").each(identifier);
    if spec["shareProcessNamespace"].bool() && spec["hostPID"].bool() {
        context
            .under("shareProcessNamespace")
            .invalid_as(true, "ShareProcessNamespace and HostPID cannot both be enabled");
    }
    context.field("sysctls").with(|list| sysctls(list, &spec));
    context.field("fsGroupChangePolicy").if_set().one_of(&["Always", "OnRootMismatch"]);
    context.field("seccompProfile").if_set().with(profiles::seccomp);
    context.field("windowsOptions").if_set().with(os::windows_options);
    context.field("appArmorProfile").if_set().with(profiles::app_armor);
    context.field("supplementalGroupsPolicy").if_set().one_of(&["Merge", "Strict"]);
    let relabelling = context.field("seLinuxChangePolicy").if_set();
    let may_mount = relabelling.has(Gate::SELinuxMount) || *relabelling.old() == "MountOption";
    relabelling.one_of(if may_mount { &["MountOption", "Recursive"] } else { &["Recursive"] });
}

pub(super) fn of_container(context: At, spec: &Value) {
    context.field("runAsUser").with(identifier);
    context.field("runAsGroup").with(identifier);
    let proc_mount = context.field("procMount").if_set().one_of(&["Default", "Unmasked"]);
    proc_mount
        .when(proc_mount.str() == "Unmasked")
        .ensure(has_own_users(spec), "`hostUsers` must be false to use `Unmasked`");
    context.field("seccompProfile").if_set().with(profiles::seccomp);
    let confined = context.when(context["allowPrivilegeEscalation"].as_bool() == Some(false));
    confined.ensure(
        !context["privileged"].bool(),
        "cannot set `allowPrivilegeEscalation` to false and `privileged` to true",
    );
    confined.ensure(
        !context["capabilities"]["add"].strings().any(|added| added == "CAP_SYS_ADMIN"),
        "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN",
    );
    context.field("windowsOptions").if_set().with(os::windows_options);
    context.field("appArmorProfile").if_set().with(profiles::app_armor);
}

fn has_own_users(spec: &Value) -> bool {
    spec["hostUsers"].as_bool() == Some(false)
}

/// A Pod with users of its own shares nothing else with its node.
pub(super) fn user_namespace(spec: At) {
    const DETAIL: &str = "when `hostUsers` is false";
    if has_own_users(&spec) {
        for (field, label) in [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")] {
            spec.field(field).optional().named(label).forbidden(DETAIL);
        }
        let checked = containers(spec).filter(|_| spec.has(Gate::NoDevicesInUserNamespaces));
        checked.for_each(|container| container.field("volumeDevices").optional().forbidden(DETAIL));
    }
}

fn sysctls(list: At, spec: &Value) {
    const SHAPE: &str = r"must have at most 253 characters and match regex ^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$";
    let mut seen = FxHashSet::default();
    list.each(|sysctl| {
        let name = sysctl.field("name");
        let well_formed = name.str().len() <= 253 && name.str().split(['.', '/']).all(syntax::is_lower_word);
        name.required().ensure(well_formed, SHAPE).when(well_formed).unique_in(&mut seen);
        if let Some(shared) = host_field_of(name.str()).filter(|field| spec[*field].bool()) {
            name.invalid(format_args!("may not be specified when '{shared}' is true"));
        }
    });
}

/// The field that shares a sysctl's kernel namespace with the node. The first separator is the one in use.
fn host_field_of(sysctl: &str) -> Option<&'static str> {
    let separator = sysctl.chars().find(|character| matches!(character, '.' | '/'))?;
    let before_wildcard = sysctl.split('*').next()?;
    match before_wildcard.split_once(separator)? {
        ("net", _) => Some("hostNetwork"),
        ("kernel", rest) if IPC_SYSCTLS.contains(&rest) => Some("hostIPC"),
        ("fs", rest) if rest.split_once(separator).is_some_and(|(group, _)| group == "mqueue") => Some("hostIPC"),
        _ => None,
    }
}
