//! What the test binaries that use the blocking client have in common.

use coracle::{Builder, Cluster};
use coracle_parity::Client;
use tokio::runtime::Runtime;

/// Drop the cluster before its runtime.
pub fn start(builder: Builder) -> (Client, Cluster, Runtime) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let cluster = runtime.block_on(builder.start()).unwrap();
    (Client::from_kubeconfig(cluster.kubeconfig()).unwrap(), cluster, runtime)
}
