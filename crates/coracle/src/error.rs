//! Why a cluster did not start, or did not do as it was told.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Each prints as one line that says what to do, which [`Error::Unsettled`] follows with a list.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address could not be listened on.
    #[error("cannot listen on {address}: {source}; {}", listen_advice(source))]
    #[non_exhaustive]
    Listen { address: SocketAddr, source: io::Error },

    /// Another cluster has the data folder.
    #[error("the data folder {} is in use by another Coracle; stop that one, or choose another with --data-dir, or use --ephemeral", path.display())]
    #[non_exhaustive]
    DataFolderLocked { path: PathBuf },

    /// The data folder could not be written or read.
    #[error("cannot use the data folder {}: {problem}; mend that, or choose another with --data-dir, or use --ephemeral", path.display())]
    #[non_exhaustive]
    DataFolder { path: PathBuf, problem: String },

    /// etcd could not be reached, or what it holds under the prefix cannot be used.
    #[error("cannot use the prefix {prefix:?} in etcd: {problem}")]
    #[non_exhaustive]
    Etcd { prefix: String, problem: String },

    /// A snapshot could not be taken.
    #[error("cannot take a snapshot: {problem}")]
    #[non_exhaustive]
    Snapshot { problem: String },

    /// A snapshot could not be written.
    #[error("cannot save the snapshot {}: {problem}; mend that, or choose another file", path.display())]
    #[non_exhaustive]
    Save { path: PathBuf, problem: String },

    /// A snapshot or a dump could not be read, or a key to decrypt it is missing.
    #[error("cannot use the snapshot or dump{}: {problem}; mend that, or use another", path.as_ref().map(|path| format!(" {}", path.display())).unwrap_or_default())]
    #[non_exhaustive]
    Restore { path: Option<PathBuf>, problem: String },

    /// The kubeconfig file could not be written.
    #[error("cannot write the kubeconfig {}: {source}; mend that, or choose another place with --kubeconfig", path.display())]
    #[non_exhaustive]
    Kubeconfig { path: PathBuf, source: io::Error },

    /// A file to apply could not be read, or the API refused an object in it.
    #[error("cannot apply {}{}: {problem}; mend it, or leave it out of --apply", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
    #[non_exhaustive]
    Manifest { path: PathBuf, line: Option<usize>, problem: String },

    /// An option has a value that means nothing.
    #[error("invalid {option}: {problem}")]
    #[non_exhaustive]
    Option { option: &'static str, problem: String },

    /// A test control was refused, or could not finish.
    #[error("{problem}")]
    #[non_exhaustive]
    Control { problem: String },

    /// The cluster did not settle in time. The report names what keeps changing, and who writes it.
    #[error("{report}")]
    #[non_exhaustive]
    Unsettled { report: String },

    /// Something failed that no option can mend.
    #[error("cannot start: {problem}")]
    #[non_exhaustive]
    Start { problem: String },
}

fn listen_advice(source: &io::Error) -> &'static str {
    match source.kind() {
        io::ErrorKind::AddrInUse => "stop what is using it, or choose another port with --port (0 picks a free one)",
        io::ErrorKind::AddrNotAvailable => "give --bind-address one of this machine's addresses",
        _ => "choose another port with --port (0 picks a free one)",
    }
}

impl Error {
    pub(crate) fn start(problem: impl ToString) -> Error {
        Error::Start { problem: problem.to_string() }
    }
}
