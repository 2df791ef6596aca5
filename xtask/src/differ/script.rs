//! Findings as cases of the parity suite.

use std::fs;

use anyhow::{Context, Result, ensure};
use coracle_parity::{readable, suite_folder};

use super::findings::Finding;
use crate::shell;

const HEADER: &str = "# Cases on which `cargo xtask differ` once found Coracle and upstream to disagree.\n";

/// Adds the requests, without answers. A case that the script already has is left as it is.
pub fn append(topic: &str, cluster: &str, findings: &[Finding]) -> Result<()> {
    let is_name =
        |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    ensure!(topic.split('/').count() == 2 && topic.split('/').all(is_name), "--write takes AREA/TOPIC, not {topic}");
    let file = suite_folder(&shell::root()).join(topic).with_extension("parity");
    let header = if cluster.is_empty() { HEADER.to_owned() } else { format!("{HEADER}\ncluster {cluster}\n") };
    let mut text = if file.exists() { fs::read_to_string(&file)? } else { header };
    for finding in findings {
        let heading = format!("\ncase {}\n", name(finding));
        if !text.contains(&heading) {
            text += &(heading + &requests(finding));
        }
    }
    fs::create_dir_all(file.parent().context("no folder")?)?;
    fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))
}

fn name(finding: &Finding) -> String {
    let cause = finding.difference.cause.trim_start_matches("missing ").trim_start_matches("extra ");
    let words =
        cause.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.').filter(|word| !word.is_empty());
    format!("{} {}", finding.example.kind.resource.kind, words.collect::<Vec<_>>().join(" "))
}

fn requests(Finding { example, difference, .. }: &Finding) -> String {
    let mut text = String::new();
    if example.update.is_some() && example.seed.is_stored() {
        text += &format!("\nPOST {}\n  {}\n  @quiet\n", example.kind.collection(), readable(&example.seed.object));
    }
    text += &format!("\n{}\n", example.describe());
    match &difference.path {
        Some(path) if path.starts_with("metadata.managedFields") => {
            text += "  @show metadata.managedFields.manager=parity\n"
        }
        Some(path) if !path.contains(' ') => text += &format!("  @show {path}\n"),
        // What matters is the refusal or the warning, and a stored object is its controllers' to change.
        _ => text += "  @hide metadata spec status template\n",
    }
    text
}
