//! The choices about what is served, and where Services' numbers come from.

use coracle_api::{AuthorizationMode, RuntimeConfig, Settings};

use super::Builder;
use crate::Error;
use crate::bad_option::invalid;

#[derive(Clone, Debug, Default)]
pub(crate) struct Served {
    service_range: Option<String>,
    node_ports: Option<String>,
    runtime_config: Vec<String>,
}

impl Builder {
    /// The IPv4 block that Services' addresses come from, instead of `10.96.0.0/12`.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().service_cluster_ip_range("10.0.0.0/24");
    /// ```
    pub fn service_cluster_ip_range(mut self, block: impl Into<String>) -> Builder {
        self.served.service_range = Some(block.into());
        self
    }

    /// The ports that Services' node ports come from, instead of `30000-32767`.
    pub fn service_node_port_range(mut self, ports: impl Into<String>) -> Builder {
        self.served.node_ports = Some(ports.into());
        self
    }

    /// Switches a built-in API on or off. May be called again.
    ///
    /// ```
    /// let without_cron_jobs = coracle::Cluster::builder().runtime_config("batch/v1/cronjobs=false");
    /// ```
    pub fn runtime_config(mut self, entry: impl Into<String>) -> Builder {
        self.served.runtime_config.push(entry.into());
        self
    }

    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        if let modes @ [_, ..] = self.access.modes()?.as_slice() {
            settings.authorization = modes.to_vec();
        }
        // As upstream: otherwise anyone who can connect could do anything.
        settings.anonymous = !self.access.refuses_anonymous && !settings.authorizes_by(AuthorizationMode::AlwaysAllow);
        if let Some(block) = &self.served.service_range {
            settings.service_range = block.parse().map_err(invalid("--service-cluster-ip-range"))?;
        }
        if let Some(ports) = &self.served.node_ports {
            settings.node_ports = ports.parse().map_err(invalid("--service-node-port-range"))?;
        }
        settings.runtime_config =
            RuntimeConfig::parse(&self.served.runtime_config).map_err(invalid("--runtime-config"))?;
        for key in settings.runtime_config.unmet() {
            tracing::warn!(
                "--runtime-config switches on {key:?}, but Coracle has only the APIs that are on by default"
            );
        }
        Ok(settings)
    }
}
