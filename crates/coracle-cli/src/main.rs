//! The `coracle` command: flags and output, on top of the library and the other crates.
//!
//! Start at `Command` below: each variant is a subcommand, with a module of its own. `up` and `run` turn
//! `cluster_flags` into the library's builder. The commands that talk to a running cluster go through `connection`.

mod api_server_flags;
mod cluster_flags;
mod completions;
mod connection;
mod controls;
mod copy;
mod descriptions;
mod envtest;
mod etcd_flags;
mod explain;
mod explore;
#[cfg(test)]
mod help_tests;
mod kill_cleanup;
mod name_flags;
mod node_flags;
mod open_files;
mod program_flags;
mod rehearse;
mod releases;
mod run;
mod snapshot;
mod stdout;
mod storage_flags;
mod tips;
mod token;
mod ui;
mod up;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{CommandFactory as _, Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "Examples:
  coracle up
  coracle run -- kubectl get nodes
  coracle why namespace/shop";

/// The Kubernetes control plane as one small binary.
#[derive(Parser)]
#[command(name = "coracle", version, long_version = releases::long_version(), after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The least severe messages to print: error, warn, info, debug or trace
    #[arg(long, global = true, env = "CORACLE_LOG", default_value = "warn", value_name = "LEVEL")]
    #[arg(help_heading = "Logs")]
    log_level: tracing::Level,

    /// Print each message as a line of JSON
    #[arg(long, global = true, help_heading = "Logs")]
    log_json: bool,
}

#[derive(Subcommand)]
enum Command {
    Up(Box<up::Up>),
    #[command(subcommand)]
    Snapshot(snapshot::Snapshot),
    #[command(flatten)]
    Control(controls::Control),
    #[command(flatten)]
    Explain(explain::Explain),
    Ui(ui::Ui),
    Completions(completions::Completions),
    Token(token::Token),
    Run(Box<run::Run>),
    Explore(Box<explore::Explore>),
    Rehearse(Box<rehearse::Rehearse>),
    Copy(copy::Copy),
    Envtest(envtest::Envtest),
    ActAs(envtest::ActAs),
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    // The libraries' own messages may quote headers, so only ours are printed.
    let ours = Targets::new().with_target("coracle", arguments.log_level);
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
    let lines = if arguments.log_json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines).with(ours).init();
    // A write beyond `ulimit -f` then fails as on a full disk, and does not end the process.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::new(AtomicBool::new(false)))?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = match arguments.command {
        Command::Up(up) => runtime.block_on(up.run()),
        Command::Snapshot(snapshot) => runtime.block_on(snapshot.run()),
        Command::Explain(explain) => runtime.block_on(explain.run()),
        Command::Ui(ui) => runtime.block_on(ui.run()),
        Command::Completions(completions) => Ok(completions.run(Arguments::command())?),
        Command::Control(control) => runtime.block_on(control.run()),
        Command::Token(token) => runtime.block_on(token.run()),
        Command::Run(run) => runtime.block_on(run.run()),
        Command::Explore(explore) => runtime.block_on(explore.run()),
        Command::Rehearse(rehearse) => runtime.block_on(rehearse.run()),
        Command::Copy(copy) => runtime.block_on(copy.run()),
        Command::Envtest(envtest) => runtime.block_on(envtest.run()),
        Command::ActAs(other) => runtime.block_on(other.run()),
    };
    runtime.shutdown_background();
    outcome
}

fn main() -> ExitCode {
    coracle_sandbox::act_as_helper_if_asked();
    let arguments = Arguments::try_parse_from(envtest::arguments()).unwrap_or_else(|error| tips::add(error).exit());
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}{}", connection::for_missing_rights(&error.to_string()));
            ExitCode::FAILURE
        }
    }
}
