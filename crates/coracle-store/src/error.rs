//! What can go wrong in the store.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CommitError {
    /// The precondition does not hold. Memory already shows why, so reading again is enough.
    #[error("the object has changed")]
    Stale,
    #[error("the object is nested more than {0} levels deep")]
    TooDeep(usize),
    #[error("storage is unavailable: {0}")]
    Unavailable(String),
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
    #[error("it has format {found}, and this release reads only format {supported}")]
    Format { found: u64, supported: u64 },
    #[error("{0}")]
    Unreadable(String),
}
