//! A running cluster.

use std::fmt;
use std::sync::Arc;

use coracle_api::Api;
use coracle_programs::Programs;
use tokio::task::JoinSet;

use crate::Builder;
use crate::controls::Controls;
use crate::kubeconfig::KubeconfigFile;
use crate::snapshot::Snapshots;

/// A control plane that runs on the caller's Tokio runtime, and stops when dropped.
pub struct Cluster {
    pub(crate) api: Arc<Api>,
    pub(crate) controls: Arc<Controls>,
    pub(crate) tasks: JoinSet<()>,
    pub(crate) server: Option<Arc<coracle_http::Server>>,
    pub(crate) candidate: Option<coracle_controllers::Candidate>,
    pub(crate) url: String,
    pub(crate) kubeconfig: String,
    /// The kubeconfig file of a cluster that lives in memory, which goes with it.
    pub(crate) passing_file: Option<Arc<KubeconfigFile>>,
    pub(crate) snapshots: Arc<Snapshots>,
    pub(crate) programs: Option<Arc<Programs>>,
}

impl Cluster {
    /// Starts describing a cluster.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Where the API server listens, such as `https://127.0.0.1:6443`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The text of an administrator's kubeconfig. It holds its own keys, and reads as JSON or YAML.
    pub fn kubeconfig(&self) -> &str {
        &self.kubeconfig
    }

    /// For a copy of another cluster, a sentence about each thing that it was not given. None of it is taken for gone.
    pub fn left_out(&self) -> &[String] {
        self.api.settings().original.as_ref().map_or(&[], |original| &original.left_out)
    }

    /// Stops the cluster, and unlike dropping it, gives the requests that are under way up to five seconds, and waits
    /// until its port is free again.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// let address = cluster.url().replace("https://", "");
    /// cluster.stop().await;
    /// assert!(std::net::TcpStream::connect(address).is_err());
    /// # Ok(())
    /// # }
    /// ```
    pub async fn stop(mut self) {
        self.remove_kubeconfig();
        if let Some(server) = &self.server {
            server.drain().await;
        }
        self.tasks.shutdown().await;
        if let Some(candidate) = &self.candidate {
            candidate.resign().await;
        }
    }

    /// The runtime of the cluster's programs, if it has any.
    #[doc(hidden)]
    pub fn programs(&self) -> Option<&Arc<Programs>> {
        self.programs.as_ref()
    }

    fn remove_kubeconfig(&self) {
        if let Some(file) = &self.passing_file {
            file.remove();
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.tasks.abort_all();
        self.programs.iter().for_each(|programs| programs.close());
        self.remove_kubeconfig();
        // The tasks end a little later, and the data folder must be free at once.
        self.api.store().close();
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("url", &self.url).finish_non_exhaustive()
    }
}
