//! Making a Pod's sandbox, which comes after its volumes and gives it its address.

use coracle_kinds::pod::limits;
use coracle_object::Value;

use crate::{Refusal, containers_with_resources};

const LONGEST_HOSTNAME: usize = 64;
/// No process starts in less. A limit below it is a mistaken unit, such as `512m` or `512` for `512Mi`.
const LEAST_MEMORY: i64 = 64 << 10;

pub fn sandbox_refusal(pod: &Value) -> Option<Refusal> {
    let problem = long_hostname(pod).or_else(|| starved_pod(pod))?;
    Some(Refusal::new("FailedCreatePodSandBox", format!("Failed to create pod sandbox: {problem}")))
}

/// Whether a container's memory limit leaves no room for any process.
pub fn is_starved(container: &Value) -> bool {
    container.at("resources.limits.memory").quantity().is_some_and(|limit| (1..LEAST_MEMORY).contains(&limit.value()))
}

/// The Pod's own name for itself, and its full name if it has a subdomain.
pub fn host_names(pod: &Value) -> (&str, Option<String>) {
    let (spec, name) = (&pod["spec"], pod.meta().name());
    let shortened = name[..name.floor_char_boundary(LONGEST_HOSTNAME - 1)].trim_end_matches(['-', '.']);
    let host = spec["hostname"].as_str().unwrap_or(shortened);
    let full = |subdomain| format!("{host}.{subdomain}.{}.svc.cluster.local", pod.meta().namespace());
    (host, spec["subdomain"].as_str().map(full))
}

fn long_hostname(pod: &Value) -> Option<String> {
    if !pod["spec"]["setHostnameAsFQDN"].bool() {
        return None;
    }
    let name = host_names(pod).1?;
    (name.len() > LONGEST_HOSTNAME).then(|| {
        format!(
            "failed to construct FQDN from pod hostname and cluster domain, FQDN {name} is too long \
             ({LONGEST_HOSTNAME} characters is the max, {} characters requested)",
            name.len()
        )
    })
}

/// The sandbox has a limit only if every container has one.
fn starved_pod(pod: &Value) -> Option<String> {
    let spec = &pod["spec"];
    if spec["containers"].is_zero() || !containers_with_resources(spec).all(is_starved) {
        return None;
    }
    let (_, limit) = limits(spec).into_iter().find(|(name, _)| name == "memory")?;
    Some(format!(
        "unable to apply cgroup configuration: cannot allocate memory (the Pod's memory limit is {} bytes)",
        limit.value()
    ))
}
