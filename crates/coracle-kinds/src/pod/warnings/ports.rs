//! Container ports that repeat or shadow one another.

use coracle_object::Value;
use coracle_object::text::quote;
use rustc_hash::FxHashMap;

use crate::check::At;
use crate::pod::containers;

/// Bounds the warnings for one port.
const MOST_COMPARED: usize = 8;

pub(super) fn warn(spec: At) {
    let ports: Vec<_> = containers(spec).flat_map(|container| container.field("ports").items()).collect();
    let mut by_number: FxHashMap<_, Vec<At>> = FxHashMap::default();
    for port in &ports {
        let (number, protocol, (address, host_port)) =
            (port["containerPort"].int(), port["protocol"].str(), binding(port));
        port.when(!address.is_empty() && host_port == 0).warn(format_args!(
            "hostIP set without hostPort: {{Name:{} HostPort:0 ContainerPort:{number} Protocol:{protocol} HostIP:{address}}}",
            port["name"].str()
        ));
        let earlier = by_number.entry((number, protocol)).or_default();
        for other in earlier.iter().take(MOST_COMPARED) {
            clash(port, other).inspect(|how| port.warn(format_args!("{how} port definition with {}", other.path())));
        }
        earlier.push(*port);
    }
    let mut by_name = FxHashMap::default();
    for port in ports.iter().filter(|port| port["name"].is_set()) {
        let name = port["name"].str();
        let first = *by_name.entry(name).or_insert(port);
        if !std::ptr::eq(first, port) {
            let (name, first) = (quote(name), first.path());
            port.warn(format_args!(
                "duplicate port name {name} with {first}, services and probes that select ports by name will use {first}"
            ));
        }
    }
}

fn binding(port: &Value) -> (&str, i64) {
    (port["hostIP"].str(), port["hostPort"].int())
}

fn clash(port: &Value, other: &Value) -> Option<&'static str> {
    match (binding(port), binding(other)) {
        (one, other) if one == other => Some("duplicate"),
        ((_, 0), _) | (_, (_, 0)) => Some("overlapping"),
        (("", one), (_, other)) | ((_, one), ("", other)) if one == other => Some("dangerously ambiguous"),
        _ => None,
    }
}
