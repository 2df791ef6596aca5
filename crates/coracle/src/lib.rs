//! The Kubernetes control plane as a library: start a cluster in milliseconds.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), coracle::Error> {
//! let cluster = coracle::Cluster::builder().nodes(1).start().await?;
//! assert!(cluster.url().starts_with("https://127.0.0.1:"));
//! // Hand `cluster.kubeconfig()` to any Kubernetes client. Dropping the cluster stops it.
//! # Ok(())
//! # }
//! ```

mod builder;
mod clock;
mod cluster;
mod controls;
mod data_folder;
mod error;
#[cfg(feature = "etcd")]
mod etcd;
mod host_address;
mod kubeconfig;
mod leadership;
mod manifests;
mod options;
mod records;
mod renewal;
mod snapshot;
mod start;
mod wait;

pub use builder::Builder;
pub use cluster::Cluster;
pub use controls::{Fault, FaultReport, Settle};
pub use error::Error;
pub use snapshot::Snapshot;
