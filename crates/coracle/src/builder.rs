//! The choices that a cluster starts with.
//!
//! Start at `Builder` below. Each module adds the methods of one subject to it.

mod access;
mod controls;
mod outbound;
mod programs;
mod settings;
mod storage;

#[cfg(feature = "etcd")]
mod etcd;
mod names;
mod nodes;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use coracle_object::Value;
use coracle_openapi::Descriptions;

pub(crate) use self::access::OwnTls;
pub(crate) use self::names::Names;
pub use self::programs::Isolation;
use crate::shape::{self, Shape};

/// Made by [`Cluster::builder`](crate::Cluster::builder). Unless told otherwise, a cluster lives in memory,
/// listens on a free loopback port, runs every controller and has three simulated nodes.
///
/// A cluster in a data folder, in etcd or in a snapshot remembers its release and gates, its nodes, its controllers, its ranges and which APIs it
/// serves. For those, a method that is not called leaves things as they were.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), coracle::Error> {
/// let only_collects_garbage = coracle::Cluster::builder().controllers("ownership").nodes(0).start().await?;
///
/// let refused = coracle::Cluster::builder().apply("no/such/folder").start().await;
/// assert!(matches!(refused, Err(coracle::Error::Manifest { .. })));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(crate) bind_address: IpAddr,
    pub(crate) port: u16,
    pub(crate) data_dir: Option<PathBuf>,
    pub(crate) storage: storage::StorageOptions,
    #[cfg(feature = "etcd")]
    pub(crate) etcd: etcd::EtcdOptions,
    pub(crate) kubeconfig_file: Option<PathBuf>,
    /// Those of its options that were given.
    shape: Shape,
    nodes_file: Option<PathBuf>,
    pub(crate) name_options: names::NameOptions,
    pub(crate) controls: controls::Controls,
    pub(crate) programs: programs::ProgramOptions,
    pub(crate) manifests: Vec<PathBuf>,
    pub(crate) access: access::Access,
    pub(crate) enabled_plugins: Vec<String>,
    pub(crate) disabled_plugins: Vec<String>,
    pub(crate) audit_log: Option<PathBuf>,
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) signing_key_file: Option<PathBuf>,
    max_objects: Option<usize>,
    pub(crate) service_routes: Vec<String>,
    pub(crate) outbound: outbound::Outbound,
    pub(crate) descriptions: Option<Descriptions>,
    pub(crate) hooks: crate::internals::Hooks,
}

impl Default for Builder {
    fn default() -> Builder {
        Builder {
            bind_address: Ipv4Addr::LOCALHOST.into(),
            port: 0,
            data_dir: None,
            storage: storage::StorageOptions::default(),
            #[cfg(feature = "etcd")]
            etcd: etcd::EtcdOptions::default(),
            kubeconfig_file: None,
            shape: Shape::default(),
            nodes_file: None,
            name_options: names::NameOptions::default(),
            controls: controls::Controls::default(),
            programs: programs::ProgramOptions::default(),
            manifests: Vec::new(),
            access: access::Access::default(),
            enabled_plugins: Vec::new(),
            disabled_plugins: Vec::new(),
            audit_log: None,
            token_file: None,
            signing_key_file: None,
            max_objects: None,
            service_routes: Vec::new(),
            outbound: outbound::Outbound::default(),
            descriptions: None,
            hooks: Default::default(),
        }
    }
}

impl Builder {
    fn shaped(mut self, option: &str, value: impl Into<Value>) -> Builder {
        self.shape.set(option, value);
        self
    }

    /// The address to listen on.
    pub fn bind_address(self, bind_address: IpAddr) -> Builder {
        Builder { bind_address, ..self }
    }

    /// The port to listen on; 0 picks a free one.
    pub fn port(self, port: u16) -> Builder {
        Builder { port, ..self }
    }

    /// Keeps keys and objects in this folder, which is created if need be. One cluster may use it at a time.
    pub fn data_dir(self, folder: impl Into<PathBuf>) -> Builder {
        Builder { data_dir: Some(folder.into()), ..self }
    }

    /// Also writes the administrator's kubeconfig to this file, with mode 0600, once the cluster is usable. A file that
    /// holds anything else is refused. If the cluster lives in memory, the file is removed when it stops.
    pub fn kubeconfig_file(self, file: impl Into<PathBuf>) -> Builder {
        Builder { kubeconfig_file: Some(file.into()), ..self }
    }

    /// How many simulated nodes to run.
    pub fn nodes(self, nodes: usize) -> Builder {
        self.shaped(shape::NODES, i64::try_from(nodes).unwrap_or(i64::MAX))
    }

    /// Which controllers to run: `all`, `ownership`, `none`, or a list such as `all,-scheduler`.
    pub fn controllers(self, controllers: impl Into<String>) -> Builder {
        self.shaped(shape::CONTROLLERS, controllers.into())
    }

    /// Applies a YAML or JSON file, or all those under a folder, at start. May be called again.
    pub fn apply(mut self, path: impl Into<PathBuf>) -> Builder {
        self.manifests.push(path.into());
        self
    }

    /// Switches on an admission plugin that is off by default. May be called again.
    pub fn enable_admission_plugin(mut self, name: impl Into<String>) -> Builder {
        self.enabled_plugins.push(name.into());
        self
    }

    /// Switches off an admission plugin, or with `*` all that are not switched on by name. May be called again.
    pub fn disable_admission_plugin(mut self, name: impl Into<String>) -> Builder {
        self.disabled_plugins.push(name.into());
        self
    }

    /// Appends an audit event for each request to this file.
    pub fn audit_log_path(self, file: impl Into<PathBuf>) -> Builder {
        Builder { audit_log: Some(file.into()), ..self }
    }

    /// Accepts the bearer tokens in a CSV file, whose lines are `token,user,uid,"group1,group2"`.
    pub fn token_auth_file(self, file: impl Into<PathBuf>) -> Builder {
        Builder { token_file: Some(file.into()), ..self }
    }

    /// Signs ServiceAccount tokens with this PEM key, RSA or P-256, instead of the cluster's own P-256 one.
    pub fn service_account_signing_key_file(self, file: impl Into<PathBuf>) -> Builder {
        Builder { signing_key_file: Some(file.into()), ..self }
    }

    /// Sends the webhook, aggregated API and proxy calls for a Service to a local process: `NAMESPACE/NAME=HOST:PORT`. May be called again.
    ///
    /// The process must show a certificate for `NAME.NAMESPACE.svc`, as in production.
    pub fn route_service(mut self, route: impl Into<String>) -> Builder {
        self.service_routes.push(route.into());
        self
    }

    /// Also serves the workload kinds in `extensions/v1beta1`, `apps/v1beta1` and `apps/v1beta2`.
    pub fn legacy_apis(self, legacy_apis: bool) -> Builder {
        self.shaped(shape::LEGACY_APIS, legacy_apis)
    }

    /// The prose that `kubectl explain` shows. Only the binary has it, so that the library needs no k8s-openapi.
    #[doc(hidden)]
    pub fn descriptions(self, descriptions: Option<Descriptions>) -> Builder {
        Builder { descriptions, ..self }
    }
}
