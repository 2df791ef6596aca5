//! What kube-apiserver's flags vary. The defaults are kubeadm's.

mod runtime_config;
mod service_ranges;

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::Original;
use coracle_release::Release;

pub use self::runtime_config::RuntimeConfig;
pub use self::service_ranges::{NodePorts, ServiceRange};

#[derive(Clone, Debug)]
pub struct Settings {
    pub release: Release,
    /// A request is allowed if any of these allows it.
    pub authorization: Vec<AuthorizationMode>,
    /// Whether a request without credentials is `system:anonymous`, or is refused.
    pub anonymous: bool,
    pub service_range: ServiceRange,
    pub node_ports: NodePorts,
    pub runtime_config: RuntimeConfig,
    /// Of one resource, in all namespaces together.
    pub max_objects: usize,
    /// Whether what only a running image could tell fails, instead of being taken to go well.
    pub assume_nothing: bool,
    /// How long each request on a resource waits before it is served.
    pub latency: Duration,
    /// How long a Pod that goes at once stays marked as terminating.
    pub pod_removal_pause: Duration,
    /// If this is a copy of another cluster.
    pub original: Option<Arc<Original>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            release: Release::default(),
            authorization: vec![AuthorizationMode::Node, AuthorizationMode::Rbac],
            anonymous: true,
            service_range: ServiceRange::default(),
            node_ports: NodePorts::default(),
            runtime_config: RuntimeConfig::default(),
            max_objects: 200_000,
            assume_nothing: false,
            latency: Duration::ZERO,
            pod_removal_pause: Duration::ZERO,
            original: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AuthorizationMode {
    AlwaysAllow,
    AlwaysDeny,
    Node,
    Rbac,
}

impl FromStr for AuthorizationMode {
    type Err = String;

    fn from_str(name: &str) -> Result<AuthorizationMode, String> {
        match name {
            "AlwaysAllow" => Ok(AuthorizationMode::AlwaysAllow),
            "AlwaysDeny" => Ok(AuthorizationMode::AlwaysDeny),
            "Node" => Ok(AuthorizationMode::Node),
            "RBAC" => Ok(AuthorizationMode::Rbac),
            _ => Err(format!("Coracle has no mode {name:?}; use any of RBAC, Node, AlwaysAllow and AlwaysDeny")),
        }
    }
}
