//! How to reach etcd, and why that can fail.

use std::time::Duration;

#[derive(Clone, Default)]
pub struct EtcdConfig {
    /// The members' client URLs, in order of preference.
    pub endpoints: Vec<String>,
    /// Every key is this, a slash, and more.
    pub prefix: String,
    /// PEM certificates that the members' must lead to.
    pub authority: Option<Vec<u8>>,
    /// A PEM certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// How often etcd's history is compacted, and how much of it is kept. Zero leaves that to others.
    pub compaction_interval: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum EtcdError {
    #[error("{url:?} {problem}")]
    Endpoint { url: String, problem: String },
    #[error("no member answers: {0}")]
    Unreachable(String),
    #[error("{url} is etcd {version}, and 3.5 or later is needed")]
    TooOld { url: String, version: String },
    #[error("its data has format {found}, and this release reads only format {supported}")]
    Format { found: i64, supported: i64 },
    #[error("the prefix holds keys that are not a Coracle cluster's")]
    Foreign,
    #[error("the prefix already holds a cluster")]
    Occupied,
    #[error("a restore into the prefix is under way, or was cut short")]
    Restoring,
    #[error("the cluster was made with other keys")]
    OtherKeys,
    #[error("etcd lets only root compact, and without compaction it grows until it refuses every write")]
    MayNotCompact,
    #[error("{0}")]
    Failed(String),
}

impl EtcdError {
    pub(super) fn failed(problem: impl ToString) -> EtcdError {
        EtcdError::Failed(problem.to_string())
    }
}

impl From<tonic::Status> for EtcdError {
    fn from(status: tonic::Status) -> EtcdError {
        EtcdError::Failed(super::member::explain(&status))
    }
}
