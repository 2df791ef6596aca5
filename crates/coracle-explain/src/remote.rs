//! The part that talks to a cluster, whether Coracle or any release of Kubernetes.
//!
//! Start at `Source` below. `discovery` finds the kinds, `scan` lists them into a model, and `live` keeps that up to
//! date.

mod deleting;
mod discovery;
mod inquiry;
mod listing;
mod live;
mod naming;
mod preflight;
mod previewing;
mod probing;
mod questions;
mod reap;
mod records;
mod refresh;
mod releases;
mod requests;
mod scan;
mod stopping;

use std::sync::Arc;

pub use self::listing::Listing;
pub use self::live::Live;
pub use self::naming::Named;
pub use self::reap::Reaped;
pub use self::records::Record;
pub use self::requests::Error;
use crate::{Catalog, ClusterFlags};

const CONCURRENT_REQUESTS: usize = 8;

/// A cluster, and what it served when it was asked.
#[derive(Clone)]
pub struct Source {
    pub client: kube::Client,
    pub catalog: Arc<Catalog>,
    /// For the commands that an answer suggests.
    pub flags: Arc<ClusterFlags>,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

/// How much of each object a scan reads. No choice reads a Secret's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Metadata,
    /// Whole objects only of the kinds whose spec or status the analyses read.
    Least,
    /// Also of the kinds that may report readiness or endpoints.
    Status,
}

/// How far a scan has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub kinds: usize,
    pub kinds_done: usize,
    pub objects: usize,
}

impl Source {
    pub async fn discover(client: kube::Client) -> Result<Source, Error> {
        let catalog = Arc::new(discovery::discover(&client).await?);
        Ok(Source { client, catalog, flags: Arc::default(), progress: Arc::new(drop) })
    }

    pub fn with_flags(self, flags: ClusterFlags) -> Source {
        Source { flags: Arc::new(flags), ..self }
    }

    pub fn with_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Source {
        Source { progress: Arc::new(report), ..self }
    }
}
