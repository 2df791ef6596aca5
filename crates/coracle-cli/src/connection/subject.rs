//! The cluster that an ownership command is about: one that runs, or a copy that is started from a dump.

use std::path::{Path, PathBuf};

use clap::Args;
use coracle::Cluster;
use coracle::internals::{self, Origin};
use coracle_explain::ClusterFlags;
use coracle_object::text::unless_empty;
use tokio::sync::OnceCell;

use super::{Connection, Failure, Remote, absolute};

#[derive(Args)]
pub struct Subject {
    #[command(flatten)]
    connection: Connection,

    /// Use no cluster, but a copy in memory of a dump, a snapshot or a file of `coracle copy`
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    from: Option<PathBuf>,

    /// With the namespace of the original's context.
    #[arg(skip)]
    copy: OnceCell<(Cluster, String)>,
}

impl Subject {
    pub async fn open(&self) -> Result<Remote, Failure> {
        let Some(path) = &self.from else { return self.connection.open().await };
        let (cluster, namespace) = self.copy.get_or_try_init(|| start(path)).await?;
        let flags = ClusterFlags { from: Some(absolute(path)), ..ClusterFlags::default() };
        Ok(Remote {
            flags: flags.clone(),
            flags_for_any_shell: flags,
            ..Remote::to(cluster, unless_empty(namespace)).await?
        })
    }
}

async fn start(path: &Path) -> Result<(Cluster, String), Failure> {
    let origin = Origin::read(path)?;
    let namespace = origin.contexts().first().map(|context| context.namespace.clone()).unwrap_or_default();
    let cluster = internals::start_from(Cluster::builder(), origin).start().await?;
    crate::copy::name_what_was_left_out(cluster.left_out());
    Ok((cluster, namespace))
}
