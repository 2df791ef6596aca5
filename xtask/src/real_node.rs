//! `cargo xtask real-node`: Coracle, containerd, a stock kubelet and kube-proxy, in private namespaces.

mod machine;
mod programs;

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail, ensure};
pub use machine::Machine;
use programs::Programs;

use crate::cluster::{Coracle, Processes, Profile};
use crate::tally::Skipped;
use crate::{interop, shell};

/// How `enter.sh` says that it may not make namespaces or cgroups.
const UNPRIVILEGED: i32 = 77;

#[derive(clap::Args)]
pub struct Options {
    /// What to run once the node is ready, with KUBECONFIG set and kubectl on the path
    #[arg(last = true, default_value = "bash")]
    command: Vec<OsString>,

    /// This process is in the namespaces already, and was started from this folder
    #[arg(long, hide = true)]
    inside: Option<OsString>,

    /// Run this scenario instead of the command
    #[arg(long, hide = true)]
    scenario: Option<String>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let coracle = Coracle::find(Profile::Debug)?;
    let Some(origin) = &options.inside else {
        let arguments = [OsString::from("--")].into_iter().chain(options.command.iter().cloned());
        return isolate(&coracle, arguments).map(|()| ExitCode::SUCCESS);
    };
    ensure!(is_inside(), "--inside is only for xtask's own use");
    let mut machine = Machine::start(coracle, Programs::install()?)?;
    if let Some(name) = &options.scenario {
        let outcome = interop::real_node::scenario(name).context("no such scenario")?(&mut machine);
        return outcome.with_context(|| machine.last_words()).map(|()| ExitCode::SUCCESS);
    }
    eprintln!("node-1 is ready; the logs are in {}", machine.folder().display());
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]).current_dir(origin);
    let status = command.env("KUBECONFIG", &machine.cluster().kubeconfig).env("PATH", machine.path()?).status();
    Ok(if status.context("cannot run the command")?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether this process is in the node's namespaces.
pub fn is_inside() -> bool {
    std::fs::read_to_string("/proc/1/cmdline").is_ok_and(|first| first.contains("enter.sh"))
}

/// Runs this command again, inside namespaces of its own.
pub fn isolate(coracle: &Coracle, arguments: impl IntoIterator<Item = OsString>) -> Result<()> {
    let skip = |why: &str| {
        Err(Skipped(format!("a kubelet needs root on Linux, with the right to make namespaces and cgroups: {why}"))
            .into())
    };
    let trial = shell::attempt(Command::new("unshare").args(["--net", "--mount", "--cgroup", "true"]));
    match trial {
        Err(error) if !cfg!(target_os = "linux") => return skip(&error.to_string()),
        Ok(refused) if !refused.status.success() => return skip(String::from_utf8_lossy(&refused.stderr).trim()),
        other => drop(other?),
    }
    let (programs, scratch) = (Programs::install()?, Processes::new()?);
    let mut enter = Command::new("bash");
    enter.arg(programs::file("enter.sh")).arg(&programs.packages).arg(std::env::current_exe()?);
    enter.args(["real-node", "--inside"]).arg(std::env::current_dir()?).args(arguments);
    enter.env("CORACLE", coracle.path()).env("TMPDIR", scratch.file("")).current_dir(scratch.file(""));
    // Ctrl-C ends what is inside, and this process stays to remove the files.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::new(AtomicBool::new(false)))?;
    match enter.status()?.code() {
        Some(0) => Ok(()),
        Some(UNPRIVILEGED) => skip("the message above says which is lacking"),
        _ => bail!("it failed on the real node, as shown above"),
    }
}
