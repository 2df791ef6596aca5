//! Running other programs.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use coracle_object::json;

/// The workspace's root. Cargo names this crate's folder when it runs it, so a cached build follows a moved checkout.
pub fn root() -> PathBuf {
    let here = std::env::var_os("CARGO_MANIFEST_DIR").map_or(env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    here.parent().map_or(here.clone(), Path::to_owned)
}

/// A file of the checkout. `include_str!` could not reach it from the packaged crate.
pub fn read(path: &str) -> Result<String> {
    std::fs::read_to_string(root().join(path)).with_context(|| format!("cannot read {path}"))
}

pub fn cargo() -> Command {
    outside_cargo(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// A build tool, without the variables that describe this crate. Build scripts such as ring's watch them, so with them
/// this build and one typed by hand would each throw the other's work away.
pub fn outside_cargo(program: impl AsRef<OsStr>) -> Command {
    let mut tool = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if ["CARGO_MANIFEST_", "CARGO_PKG_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            tool.env_remove(name);
        }
    }
    tool
}

/// The program of that name, if Cargo can build it. Its complaints are shown.
pub fn build(arguments: &[&str], program: &str) -> Option<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["build", "--message-format=json-render-diagnostics"]).args(arguments);
    let messages = output(cargo.current_dir(root()).stderr(Stdio::inherit())).ok()?;
    let executable = |line: &str| Some(PathBuf::from(json::from_slice(line.as_bytes()).ok()?["executable"].as_str()?));
    messages.lines().filter_map(executable).find(|built| built.ends_with(program))
}

/// Runs a command to its end, whether or not it succeeds.
pub fn attempt(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    command.stdin(Stdio::null()).output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("`{program}` is needed for this: install it and put it on PATH"),
        _ => anyhow!("cannot run `{program}`: {error}"),
    })
}

/// The standard output of a command that has to succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let Output { status, stdout, stderr } = attempt(command)?;
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    let arguments: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
    let program = command.get_program().display();
    ensure!(status.success(), "`{program} {}` failed ({status}):\n{stdout}{stderr}", arguments.join(" "));
    Ok(stdout.into_owned())
}
