//! Choosing Kubernetes releases on the command line, and running a command once for each.

use std::error::Error;
use std::fmt::Write as _;
use std::process::Command;
use std::time::Instant;

use coracle_release::Version;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

pub const VARIABLE: &str = "CORACLE_KUBERNETES_VERSION";

pub fn from_environment() -> Option<String> {
    std::env::var(VARIABLE).ok().filter(|text| !text.is_empty())
}

/// The releases that the flag or else the variable lists, if any.
pub fn chosen(flag: Option<String>) -> Result<Vec<Version>, String> {
    let source = if flag.is_some() { "--kubernetes-version" } else { VARIABLE };
    let Some(list) = flag.or_else(from_environment) else { return Ok(Vec::new()) };
    list.split(',').map(str::parse).collect::<Result<_, _>>().map_err(|problem| format!("invalid {source}: {problem}"))
}

/// So that the command knows its release, and any cluster that it starts is of the same.
pub fn pass_on(command: &mut Command, version: Option<Version>) {
    command.envs(version.map(|version| (VARIABLE, version.to_string())));
}

/// What `coracle --version` prints after the program's name.
pub fn long_version() -> String {
    let mut text = env!("CARGO_PKG_VERSION").to_owned();
    for version in Version::all() {
        let remark = if version == Version::DEFAULT { " (the default)" } else { "" };
        let _ = write!(text, "\nKubernetes {version}: {}{remark}", version.evidence());
    }
    text
}

/// Gives the first exit code that is not 0. Several runs end with a table; a failure goes on to the next, and Ctrl-C does not.
pub async fn run_each(
    versions: &[Version],
    mut run: impl AsyncFnMut(Option<Version>) -> Result<i32, Box<dyn Error>>,
) -> Result<i32, Box<dyn Error>> {
    if versions.len() < 2 {
        return run(versions.first().copied()).await;
    }
    let (mut table, mut first_failure, mut is_stopped) = (row("KUBERNETES", "RESULT", "TIME"), 0, false);
    for &version in versions {
        if is_stopped {
            table += &row(&version.to_string(), "not run", "");
            continue;
        }
        eprintln!("coracle: Kubernetes {version}");
        let began = Instant::now();
        let (code, result) = match run(Some(version)).await {
            Ok(0) => (0, "passed".to_owned()),
            Ok(code) => (code, format!("failed with exit code {code}")),
            Err(error) => {
                eprintln!("error: {error}");
                (1, "could not run".to_owned())
            }
        };
        table += &row(&version.to_string(), &result, &format!("{:.1}s", began.elapsed().as_secs_f64()));
        first_failure = if first_failure == 0 { code } else { first_failure };
        is_stopped = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].contains(&(code - 128));
    }
    eprint!("\n{table}");
    Ok(first_failure)
}

fn row(version: &str, result: &str, time: &str) -> String {
    format!("{version:<12} {result:<27} {time}").trim_end().to_owned() + "\n"
}
