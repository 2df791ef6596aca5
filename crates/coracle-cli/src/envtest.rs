//! `coracle envtest`, and the binary standing in for `kube-apiserver` and `etcd` under those names.
//!
//! Start at `suite.rs`, which runs a test command with links to this binary, and `api_server.rs`, which is what envtest
//! then starts.

mod api_server;
mod assets;
mod cert_dir;
mod etcd;
mod go_flags;
mod other_flags;
mod storage;
mod suite;

use std::error::Error;
use std::ffi::OsString;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

pub use self::assets::Envtest;

type Failure = Box<dyn Error>;

const NAMES: [&str; 2] = ["kube-apiserver", "etcd"];

/// The process's arguments, with a call by one of [`NAMES`] spelt as the hidden `act-as` command.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let called = arguments.first().and_then(|program| Path::new(program).file_name());
    if let Some(name) = NAMES.into_iter().find(|name| called.is_some_and(|called| called == *name)) {
        arguments.splice(..1, ["coracle", "act-as", name, "--"].map(OsString::from));
    }
    arguments
}

/// Do what this binary does under another name
#[derive(Args)]
#[command(hide = true, after_help = "Example:\n  coracle act-as etcd -- --data-dir=data")]
pub struct ActAs {
    #[arg(value_parser = NAMES)]
    name: String,

    #[arg(last = true)]
    flags: Vec<String>,
}

impl ActAs {
    /// Runs until SIGTERM or SIGINT, or until the parent has gone: Ctrl-C misses a harness's children.
    pub async fn run(self) -> Result<(), Failure> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        crate::open_files::raise_limit();
        let flags = go_flags::split(self.flags)?;
        let serving = async { if self.name == "etcd" { etcd::run(flags).await } else { api_server::run(flags).await } };
        tokio::select! {
            outcome = serving => outcome,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
            () = orphaned_from(parent_id()) => Ok(()),
        }
    }
}

/// Linux's own notice comes when the parent's *thread* ends, which in Go or Java may be at any time.
async fn orphaned_from(parent: u32) {
    while parent_id() == parent {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
