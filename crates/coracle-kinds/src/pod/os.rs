//! What depends on a Pod's operating system.

use coracle_object::names;

use super::containers;
use crate::check::{At, syntax};

pub(super) fn validate(spec: At) {
    let name = spec.down("os.name").required().unnamed().one_of(&["linux", "windows"]);
    spec.when(name.str() == "linux").with(linux);
    spec.when(name.str() == "windows").with(windows);
}

fn linux(spec: At) {
    for holder in std::iter::once(spec).chain(containers(spec)) {
        holder.field("securityContext").forbids(&["windowsOptions"], "windows options cannot be set for a linux pod");
    }
}

fn windows(spec: At) {
    const DETAIL: &str = "cannot be set for a windows pod";
    const OF_CONTAINERS: [&str; 10] = [
        "appArmorProfile",
        "seLinuxOptions",
        "seccompProfile",
        "capabilities",
        "readOnlyRootFilesystem",
        "privileged",
        "allowPrivilegeEscalation",
        "procMount",
        "runAsUser",
        "runAsGroup",
    ];
    let context = spec.field("securityContext");
    context.forbids(&["appArmorProfile", "seLinuxOptions"], DETAIL);
    spec.forbids(&["hostUsers", "hostPID", "hostIPC"], DETAIL);
    context.forbids(&["seccompProfile", "fsGroup", "fsGroupChangePolicy"], DETAIL);
    context.field("sysctls").optional().forbidden(DETAIL);
    spec.forbids(&["shareProcessNamespace"], DETAIL);
    context.forbids(&["runAsUser", "runAsGroup", "supplementalGroups"], DETAIL);
    context.forbids(&["supplementalGroupsPolicy", "seLinuxChangePolicy"], DETAIL);
    containers(spec).for_each(|container| _ = container.field("securityContext").forbids(&OF_CONTAINERS, DETAIL));
}

/// Either every container runs as a process of its Windows node, or none does.
pub(super) fn host_processes(spec: At) {
    const SETTING: &str = "securityContext.windowsOptions.hostProcess";
    let inherited = spec.at(SETTING).as_bool();
    let (mut some, mut all) = (false, true);
    for container in containers(spec) {
        let own = container.at(SETTING).as_bool();
        if let Some((_, pods)) = own.zip(inherited).filter(|(own, pods)| own != pods) {
            let detail = format_args!("pod hostProcess value must be identical if both are specified, was {pods}");
            container.down(SETTING).invalid(detail);
        }
        let is_host_process = own.or(inherited).unwrap_or_default();
        (some, all) = (some || is_host_process, all && is_host_process);
    }
    spec.when(some && !all).invalid_as(
        "",
        "If pod contains any hostProcess containers then all containers must be HostProcess containers",
    );
    let network = spec.when(some).field("hostNetwork");
    network.ensure(network.bool(), "hostNetwork must be true if pod contains any hostProcess containers");
}

pub(super) fn windows_options(options: At) {
    options.field("gmsaCredentialSpecName").if_set().is(names::dns_subdomain);
    let credentials = options.field("gmsaCredentialSpec").if_set();
    credentials.ensure(!credentials.is_zero(), "gmsaCredentialSpec cannot be an empty string");
    credentials.ensure(credentials.str().len() <= 64 * 1024, "gmsaCredentialSpec size must be under 64 KiB");
    options.field("runAsUserName").if_set().with(account);
}

/// `USER` or `DOMAIN\USER`.
fn account(at: At) {
    const NOT_IN_USER: &str = r#""/\:;|=,+*?<>@[]"#;
    let text = at.str();
    let (domain, user) = text.split_once('\\').map_or((None, text), |(domain, user)| (Some(domain), user));
    at.passes(|at| at.ensure(!text.is_empty(), "runAsUserName cannot be an empty string"))
        .passes(|at| {
            at.ensure(!text.contains(|c: char| c.is_ascii_control()), "runAsUserName cannot contain control characters")
        })
        .passes(|at| at.ensure(!user.contains('\\'), "runAsUserName cannot contain more than one backslash"))
        .ensure(
            domain.is_none_or(|name| name.len() < 256),
            "runAsUserName's Domain length must be under 256 characters",
        )
        .ensure(domain.is_none_or(is_domain), "runAsUserName's Domain doesn't match the NetBios nor the DNS format")
        .ensure(!user.is_empty(), "runAsUserName's User cannot be empty")
        .ensure(user.len() <= 104, "runAsUserName's User length must not be longer than 104 characters")
        .ensure(
            user.is_empty() || user.contains(|c| c != '.' && c != ' '),
            "runAsUserName's User cannot contain only periods or spaces",
        )
        .ensure(
            !user.contains(|c| NOT_IN_USER.contains(c)),
            format_args!("runAsUserName's User cannot contain the following characters: {NOT_IN_USER}"),
        );
}

fn is_domain(name: &str) -> bool {
    let is_net_bios = (1..=15).contains(&name.chars().count())
        && !name.starts_with('.')
        && !name.contains(|c| r#"\/:*?"<>|"#.contains(c));
    is_net_bios || name.split('.').all(|label| label.len() <= 63 && syntax::is_host_label(label))
}
