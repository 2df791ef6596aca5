//! The choices about what is served, and where Services' numbers come from.

use coracle_api::{AuthorizationMode, Settings};
use coracle_controllers::NodeGroups;
use coracle_release::Version;
use coracle_store::Codec;

use super::Builder;
use crate::Error;
use crate::bad_option::{invalid, read};
use crate::shape::{self, Parsed, Shape};

/// Names the release of every cluster that is not given one.
const VERSION_VARIABLE: &str = "CORACLE_KUBERNETES_VERSION";

impl Builder {
    /// The Kubernetes release to answer as, such as `1.36`, `v1.36.2` or `1.36.x`. Without it, that is
    /// `CORACLE_KUBERNETES_VERSION`, or else what a stored cluster was, or else 1.34. A later one upgrades a stored cluster.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().kubernetes_version("1.36");
    /// ```
    pub fn kubernetes_version(self, version: impl Into<String>) -> Builder {
        self.shaped(shape::KUBERNETES_VERSION, version.into())
    }

    /// Sets feature gates. May be called again. The entries replace all that a stored cluster remembers, so an empty
    /// one alone brings the defaults back.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().feature_gates("ImageVolume=true,WatchList=false");
    /// ```
    pub fn feature_gates(self, entries: impl Into<String>) -> Builder {
        self.listed(shape::FEATURE_GATES, entries.into())
    }

    fn listed(self, option: &str, list: String) -> Builder {
        let mut entries = self.shape.get(option).items().to_vec();
        entries.extend(list.split(',').map(Into::into));
        self.shaped(option, entries)
    }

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
        self.listed(shape::RUNTIME_CONFIG, entry.into())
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
        let variable = std::env::var(VERSION_VARIABLE).ok().filter(|text| !text.is_empty());
        let version = match given.get(shape::KUBERNETES_VERSION).as_str() {
            Some(text) => Some(text.parse::<Version>().map_err(invalid("--kubernetes-version"))?),
            None => variable.map(|text| text.parse()).transpose().map_err(invalid(VERSION_VARIABLE))?,
        };
        version.inspect(|version| given.set(shape::KUBERNETES_VERSION, version.to_string()));
        Ok(given)
    }

    pub(crate) fn settings(&self, shape: &Parsed) -> Result<Settings, Error> {
        let mut settings = Settings { release: shape.release, ..Settings::default() };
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
