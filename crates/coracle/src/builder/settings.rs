//! The choices about what is served, and where Services' numbers come from.

use coracle_api::{AuthorizationMode, Settings};
use coracle_controllers::NodeGroups;
use coracle_store::Codec;

use super::Builder;
use crate::Error;
use crate::bad_option::{invalid, read};
use crate::shape::{self, Parsed, Shape};

impl Builder {
    /// The IPv4 or IPv6 block that Services' addresses come from, instead of `10.96.0.0/12`. For dual-stack, give one of
    /// each with a comma, the primary first.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().service_cluster_ip_range("10.0.0.0/24");
    /// let dual_stack = coracle::Cluster::builder().service_cluster_ip_range("10.96.0.0/12,fd00:10:96::/112");
    /// ```
    pub fn service_cluster_ip_range(self, block: impl Into<String>) -> Builder {
        self.shaped(shape::SERVICE_RANGE, block.into())
    }

    /// The ports that Services' node ports come from, instead of `30000-32767`.
    pub fn service_node_port_range(self, ports: impl Into<String>) -> Builder {
        self.shaped(shape::NODE_PORTS, ports.into())
    }

    /// Switches a built-in API on or off. May be called again. The entries replace all that a stored cluster
    /// remembers, so an empty one alone brings the defaults back.
    ///
    /// ```
    /// let without_cron_jobs = coracle::Cluster::builder().runtime_config("batch/v1/cronjobs=false");
    /// ```
    pub fn runtime_config(self, entry: impl Into<String>) -> Builder {
        let mut entries = self.shape.get(shape::RUNTIME_CONFIG).items().to_vec();
        entries.push(entry.into().into());
        self.shaped(shape::RUNTIME_CONFIG, entries)
    }

    /// The most objects of one resource, instead of 200,000. Past it, a create is refused as by a quota.
    /// Events may be five times as many.
    pub fn max_objects(self, count: usize) -> Builder {
        Builder { max_objects: Some(count), ..self }
    }

    /// The options of the shape that were given, checked.
    pub(crate) fn given_shape(&self, codec: &Codec) -> Result<Shape, Error> {
        let mut given = self.shape.clone();
        if let Some(file) = &self.nodes_file {
            let checked = |text: &str| NodeGroups::parse(text.as_bytes()).map(|_| text.to_owned());
            given.set(shape::NODES, read("--nodes-file", file, checked)?);
        }
        if self.storage.has_encryption_file() {
            given.set(shape::ENCRYPTED, codec.encrypts_any());
        }
        for key in given.parse()?.runtime_config.unmet() {
            tracing::warn!(
                "--runtime-config switches on {key:?}, but Coracle has only the APIs that are on by default"
            );
        }
        Ok(given)
    }

    pub(crate) fn settings(&self, shape: &Parsed) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        if let modes @ [_, ..] = self.access.modes()?.as_slice() {
            settings.authorization = modes.to_vec();
        }
        // As upstream: otherwise anyone who can connect could do anything.
        settings.anonymous =
            !self.access.refuses_anonymous && !settings.authorization.contains(&AuthorizationMode::AlwaysAllow);
        settings.latency = self.controls.latency;
        settings.pod_removal_pause = self.controls.pod_removal_pause;
        settings.assume_nothing = self.controls.assume_nothing;
        settings.service_range = shape.service_range;
        settings.node_ports = shape.node_ports.clone();
        settings.runtime_config = shape.runtime_config.clone();
        if self.max_objects == Some(0) {
            return Err(invalid("--max-objects")("it must be at least 1"));
        }
        settings.max_objects = self.max_objects.unwrap_or(settings.max_objects);
        Ok(settings)
    }
}
