//! Whatever a Coracle developer would otherwise type by hand. `docs/development.md` describes each command.
//!
//! Each command below has a module of its own. Start at `cluster.rs`, which starts the servers that they test.

mod bench;
mod cluster;
mod crash;
mod differ;
mod example_operators;
mod growth;
mod install;
mod interop;
mod layouts;
mod parallel;
mod pgo;
mod real_node;
mod record;
mod replay;
mod scheduling;
mod serve;
mod shell;
mod siege;
mod startup_code;
mod tally;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Coracle's development tasks")]
enum Task {
    /// Run a throw-away upstream cluster until Ctrl-C
    Upstream(serve::Options),
    /// Write upstream's answers into the parity scripts
    Record(record::Options),
    /// Run the parity scripts against the `coracle` binary
    Replay(replay::Options),
    /// Send generated objects to upstream and to Coracle, and shrink each disagreement
    Differ(differ::Options),
    /// Ask upstream how its field errors print each struct, and write tools/typegen/internal.txt
    Layouts,
    /// List the functions that a start runs, for the linker to put side by side
    StartupCode,
    /// Build the release binary with profile-guided optimisation
    Pgo(pgo::Options),
    /// Put generated clusters to upstream's scheduler and to Coracle's, and compare their decisions
    Scheduling(scheduling::Options),
    /// Run kubectl, Helm and the client libraries against the `coracle` binary
    Interop(interop::Options),
    /// Run a command, or a shell, beside a real node that has joined Coracle in private namespaces
    RealNode(real_node::Options),
    /// Measure upstream and Coracle on the same work
    Bench(bench::Options),
    /// Run up to 150,000 Pods on 5,000 nodes
    Scale(bench::scale::Options),
    /// Watch memory while Pods come and go for an hour
    Churn(bench::scale::Churn),
    /// Time a normal client, and watch memory, under stalled watchers and a flood of bad requests
    Siege(siege::Options),
    /// Kill the binary again and again under concurrent writers, and check that nothing is lost
    Crash(crash::Options),
    /// Check that ten times the input costs about ten times as much
    Growth(growth::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Upstream(options) => serve::run(&options),
        Task::Record(options) => record::run(&options),
        Task::Replay(options) => replay::run(&options),
        Task::Differ(options) => differ::run(&options),
        Task::Layouts => layouts::run(),
        Task::StartupCode => startup_code::run(),
        Task::Pgo(options) => pgo::run(&options),
        Task::Scheduling(options) => scheduling::run(&options),
        Task::Interop(options) => interop::run(&options),
        Task::RealNode(options) => real_node::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Scale(options) => bench::scale::run(&options),
        Task::Churn(options) => bench::scale::churn(&options),
        Task::Siege(options) => siege::run(&options),
        Task::Crash(options) => crash::run(&options),
        Task::Growth(options) => growth::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
