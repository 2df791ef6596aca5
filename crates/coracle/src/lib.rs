//! The Kubernetes control plane as a library: start a cluster in milliseconds.
//!
//! A cluster runs on the caller's Tokio runtime, stops when dropped, and shares nothing with any other. So each
//! `#[tokio::test]` can have its own. Any client can use its kubeconfig; with kube-rs that is three lines:
//!
//! ```
//! use k8s_openapi::api::core::v1::Node;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let cluster = coracle::Cluster::builder().nodes(1).start().await?;
//! let kubeconfig = kube::config::Kubeconfig::from_yaml(cluster.kubeconfig())?;
//! let client = kube::Client::try_from(kubeconfig)?;
//!
//! let nodes = kube::Api::<Node>::all(client).list(&Default::default()).await?;
//! assert_eq!(nodes.items.len(), 1);
//! # Ok(())
//! # }
//! ```
//!
//! `Builder` has the options, and `Cluster` the test controls. In the source, start at `start.rs`, which wires the
//! store, the API server and the controllers together.

mod bad_option;
mod builder;
mod clock;
mod cluster;
mod controls;
mod data_folder;
mod error;
#[cfg(feature = "etcd")]
mod etcd;
mod host_address;
#[doc(hidden)]
pub mod internals;
mod kubeconfig;
mod leadership;
mod manifests;
mod named_file;
mod options;
mod origin;
mod records;
mod renewal;
mod shape;
mod snapshot;
mod start;
mod wait;

pub use builder::{Builder, Isolation};
pub use cluster::Cluster;
pub use controls::{Assumption, Fault, FaultReport, PodRule, Refusal, Settle};
pub use error::Error;
pub use snapshot::Snapshot;
