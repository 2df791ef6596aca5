//! Probes and hooks that name a port which their container lacks.

use coracle_object::Value;
use coracle_object::text::quote;

use crate::Refusal;

#[derive(Clone, Copy, PartialEq)]
pub enum Probe {
    /// The container is killed as soon as it has started.
    PostStart,
    /// The container never counts as started.
    Startup,
    /// The container is never ready.
    Readiness,
    /// A kubelet only complains.
    Liveness,
}

pub fn unknown_port(container: &Value, probe: Probe) -> Option<Refusal> {
    let (handler, title) = match probe {
        Probe::PostStart => (&container["lifecycle"]["postStart"], "PostStartHook"),
        Probe::Startup => (&container["startupProbe"], "Startup"),
        Probe::Readiness => (&container["readinessProbe"], "Readiness"),
        Probe::Liveness => (&container["livenessProbe"], "Liveness"),
    };
    let name = handler.get("httpGet").or(handler.get("tcpSocket"))?["port"].as_str()?;
    if container["ports"].items().iter().any(|port| port["name"] == name) {
        return None;
    }
    let problem = format!("strconv.Atoi: parsing {}: invalid syntax", quote(name));
    Some(match probe {
        Probe::PostStart => Refusal::new("FailedPostStartHook", format!("{title} failed: {problem}")),
        _ => Refusal::new("Unhealthy", format!("{title} probe errored and resulted in unknown state: {problem}")),
    })
}

/// A handler's `port`, which is a number or the name of one of the container's ports.
pub fn port_number(container: &Value, port: &Value) -> Option<u16> {
    let named = |name: &str| container["ports"].items().iter().find(|declared| declared["name"] == name);
    let number = match port.as_str() {
        Some(name) => &named(name)?["containerPort"],
        None => port,
    };
    number.int().try_into().ok()
}
