//! The folder of scripts, and replaying them.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::{Answers, Case, Client, Pace, Script, Session};

/// Where the scripts are, under the workspace's root.
pub fn suite_folder(root: &Path) -> PathBuf {
    root.join("crates/coracle/tests/parity")
}

/// Each `AREA/TOPIC.parity` in `folder`, with only the cases whose names hold `filter`.
pub fn load_suite(folder: &Path, filter: &str) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    for area in entries(folder)?.iter().filter(|area| area.is_dir()) {
        for file in entries(area)?.into_iter().filter(|file| file.extension().is_some_and(|end| end == "parity")) {
            let name = file.strip_prefix(folder)?.with_extension("").to_string_lossy().replace('\\', "/");
            let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let mut script = Script::parse(&name, file, &text)?;
            script.cases.retain(|case| case.name.contains(filter));
            scripts.extend((!script.cases.is_empty()).then_some(script));
        }
    }
    ensure!(!scripts.is_empty(), "no case in {} has `{filter}` in its name", folder.display());
    Ok(scripts)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Runs a case on Coracle. The error shows each answer that is not upstream's.
pub fn replay(client: &Client, case: &Case) -> Result<()> {
    let recorded = case.recorded();
    ensure!(case.is_recorded(), "not recorded: run `cargo xtask record {}`", case.name);
    let mut answers = Answers::new();
    let stopped = Session::run(client, Pace::CORACLE, case, &mut answers).err();
    let differences = report(case, &recorded, &answers);
    match stopped {
        None if differences.is_empty() => Ok(()),
        None => bail!("- upstream, + Coracle\n{differences}"),
        Some(error) => bail!("{differences}stopped at {error:#}"),
    }
}

/// A diff of each step whose answers differ, or nothing.
pub fn report(case: &Case, expected: &Answers, found: &Answers) -> String {
    let mut text = String::new();
    for (step, (expected, found)) in case.steps().zip(expected.iter().zip(found)).filter(|(_, (a, b))| a != b) {
        let _ = writeln!(text, "{}:{}: {}", case.file.display(), step.line, step.head);
        for operation in capture_diff_slices(Algorithm::Myers, expected, found) {
            for change in operation.iter_changes(expected, found).filter(|change| change.tag() != ChangeTag::Equal) {
                let _ = writeln!(text, "  {} {}", change.tag(), change.value());
            }
        }
    }
    text
}
