//! What can go wrong in the store.

use std::io::ErrorKind;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CommitError {
    /// The precondition does not hold. Memory already shows why, so reading again is enough.
    #[error("the object has changed")]
    Stale,
    #[error("the object is nested more than {0} levels deep")]
    TooDeep(usize),
    #[error("storage is unavailable: {0}")]
    Unavailable(String),
    /// It may have been stored, or may be yet.
    #[error("storage did not confirm the write, which may still have been stored: {0}")]
    Uncertain(String),
    /// In etcd's words, which clients know.
    #[error("etcdserver: request is too large")]
    TooLarge,
    /// The writer's [`Premise`](crate::Premise) does not hold. Memory already shows why.
    #[error("what the write was based on has changed")]
    Superseded,
}

/// The changes since a revision are no longer all held.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("too old resource version: {asked} ({oldest})")]
pub struct Expired {
    pub asked: u64,
    pub oldest: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another process has it open")]
    Locked,
    #[error("it has format {found}, which this release does not read: it writes format {supported}")]
    Format { found: u64, supported: u64 },
    #[error("it is damaged ({0}), and must be restored from a snapshot or a copy")]
    Damaged(String),
    #[error(
        "it is damaged or is an old copy: it ends at revision {found}, and {reached} was acknowledged \
         (remove {} to go on without the later writes)",
        revision_file.display()
    )]
    Behind { found: u64, reached: u64, revision_file: PathBuf },
    #[error("{0}")]
    Unreadable(String),
}

impl OpenError {
    pub(crate) fn unreadable(error: impl ToString) -> OpenError {
        OpenError::Unreadable(error.to_string())
    }

    pub(crate) fn from_redb(error: impl Into<redb::Error>) -> OpenError {
        match error.into() {
            redb::Error::DatabaseAlreadyOpen => OpenError::Locked,
            redb::Error::Corrupted(cause) => OpenError::Damaged(cause),
            redb::Error::Io(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) => {
                OpenError::Damaged(error.to_string())
            }
            other => OpenError::unreadable(other),
        }
    }
}
