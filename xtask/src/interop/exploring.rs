//! `coracle explore`, on the operator in `examples/explore`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, json};

use crate::cluster::Coracle;
use crate::shell;

/// Each of the operator's bugs, the judge that finds it, and a run that shows it.
#[rustfmt::skip]
const BUGS: [(&str, &str, &str); 16] = [
    ("cached-count", "surplus", "apply-1:watch-lag:pods"),
    ("delete-by-name", "lost", "recreate:stale-samples"),
    ("done-too-early", "differs", "apply-2:crash:update:shops.example.com/status:default/books:1"),
    ("fight", "fight", "apply-1:clean"),
    ("generated-job", "surplus", "apply-1:lost-reply:create:jobs.batch:default/books-setup-*:1"),
    ("hot-status", "restless", "apply-1:clean"),
    ("ignores-terminating", "terminating", "delete-foreground:clean"),
    ("late-finalizer", "left", "apply-1:crash-until-deleted:create:configmaps:kube-public/default.books:1"),
    ("new-password", "restart", "apply-1:restart"),
    ("no-owner", "left", "delete:clean"),
    ("no-retry", "stuck", "delete:server-error:delete:configmaps:kube-public/default.books:1"),
    ("optional-field", "crash", "create:omit:Shop/books:.spec.greeting"),
    ("split-password", "differs", "apply-1:crash:create:secrets:default/books-server:1"),
    ("steals", "taken", "apply-1:occupied:secrets"),
    ("strict-cleanup", "stuck", "delete:crash:delete:configmaps:kube-public/default.books:1"),
    ("trusts-name", "differs", "recreate:collector-lag"),
];

/// The exit code and the report. This operator never waits for more than a second, so neither need we for long.
fn explore(coracle: &Coracle, flags: &[&str], bugs: &[&str]) -> Result<(i32, Value)> {
    // A shim on PATH may take longer to start than the operator does.
    let python = shell::output(Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]))?;
    let mut command = Command::new(coracle.path());
    command.current_dir(shell::root().join("examples/explore"));
    command.args(["explore", "--apply=crd.yaml", "--patience=3s", "--quiet-time=400ms", "--output=json"]).args(flags);
    command.args(["--sample=v1.yaml", "--sample=v2.yaml"]);
    let output = shell::attempt(command.args(["--", &python, "-S", "shop_operator.py"]).args(bugs))?;
    let report =
        json::from_slice(&output.stdout).with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok((output.status.code().context("it was killed")?, report))
}

fn judges(report: &Value) -> Vec<&str> {
    report["findings"].items().iter().map(|finding| finding["judge"].str()).collect()
}

pub fn a_short_search_finds_two_bugs_and_spares_an_accepted_one(coracle: &Coracle) -> Result<()> {
    let accepted = tempfile::NamedTempFile::new()?;
    std::fs::write(&accepted, "\u{feff}# It keeps its address.\r\nleft services */books\r\n")?;
    let accept = format!("--accept={}", accepted.path().display());
    // This many runs begin at once, however slow the machine is.
    let flags = ["--time=100ms", "--jobs=24", &accept];
    let (code, report) = explore(coracle, &flags, &["new-password", "ignores-terminating", "no-owner"])?;
    ensure!(code == 1 && judges(&report) == ["terminating", "restart"], "{report}");
    ensure!(report["accepted"][0] == "left services default/books" && !report["notReached"].is_zero(), "{report}");
    Ok(())
}

pub fn a_crash_shows_a_bug_and_nothing_in_the_correct_operator(coracle: &Coracle) -> Result<()> {
    let replay = ["--replay", "apply-1:crash:create:secrets:default/books-server:1"];
    let (code, report) = explore(coracle, &replay, &["split-password"])?;
    ensure!(code == 1 && judges(&report) == ["differs"], "{report}");
    let (code, report) = explore(coracle, &replay, &[])?;
    ensure!(code == 0, "{report}");
    Ok(())
}

pub fn each_bug_is_found(coracle: &Coracle) -> Result<()> {
    for (bug, judge, run) in BUGS {
        let (code, report) = explore(coracle, &["--replay", run], &[bug])?;
        ensure!(code == 1 && judges(&report) == [judge], "{bug}: {report}");
    }
    Ok(())
}

pub fn a_whole_search_finds_nothing_in_the_correct_operator(coracle: &Coracle) -> Result<()> {
    let (code, report) = explore(coracle, &["--vary"], &[])?;
    ensure!(code == 0 && report["notReached"].items().len() * 10 < report["planned"].int() as usize, "{report}");
    Ok(())
}
