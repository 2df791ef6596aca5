//! `coracle check`.

use std::time::Duration;

use clap::Args;
use coracle_explain::words::count;
use coracle_explain::{Checkup, Problem};
use coracle_object::span;
use coracle_object::time::SignedDuration;

use super::Outcome;
use super::session::Scope;
use super::text::{self, BAD, FAINT, GOOD, Text, plain, styled};

/// Look for references that lead nowhere, Pods that cannot start, broken owners and stuck deletions; exit 1 on any
#[derive(Args)]
#[command(after_help = "Examples:\n  coracle check -n shop\n  coracle check -A --stuck-after 15m -o json")]
pub struct Check {
    /// How long an object may stay after its deletion, and after any grace period
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = span::parse)]
    stuck_after: Duration,

    #[command(flatten)]
    scope: Scope,
}

impl Check {
    pub async fn run(self) -> Outcome {
        let session = self.scope.open().await?;
        let namespace = if self.scope.all_namespaces { "" } else { &session.namespace };
        let patience = SignedDuration::try_from(self.stuck_after).unwrap_or(SignedDuration::MAX);
        let (checkup, model) = session.source.check(namespace, patience, session.now).await?;
        let gaps = model.gaps();
        if checkup.objects == 0 && !gaps.is_empty() {
            super::screen::warn_of_gaps(&gaps);
            return Err("nothing could be checked; choose a namespace in which you may list objects, with -n".into());
        }
        session.answer(checkup.to_value(), || draw(&checkup, namespace), &checkup.warnings, &gaps)?;
        match checkup.findings.len() {
            0 => Ok(()),
            number => Err(format!("found {} among {}", count(number, "problem"), checked(&checkup, namespace)).into()),
        }
    }
}

fn checked(checkup: &Checkup, namespace: &str) -> String {
    let place = if namespace.is_empty() { "the cluster".to_owned() } else { format!("namespace {namespace}") };
    format!("{} in {place}", count(checkup.objects, "object"))
}

/// A heading, and what such a problem leads to.
fn about(problem: Problem) -> (&'static str, &'static str) {
    match problem {
        Problem::MissingNamespace => (
            "Objects whose namespace is gone",
            "The namespace was removed by force. Create it again, and delete it to take them with it.",
        ),
        Problem::MissingReference => {
            ("References that lead nowhere", "Create what is missing, or use the name of what exists.")
        }
        Problem::KubeletRefusal => {
            ("Pods that a kubelet would refuse", "Mend the Pod template. `coracle why` gives the next step.")
        }
        Problem::UnmatchedSelector => {
            ("Services that select nothing", "Make the selector agree with the labels in the Pod template.")
        }
        Problem::NoEndpoints => (
            "Webhooks and APIs with nothing behind them",
            "Calls to them fail. `coracle why` follows each down to its Pods.",
        ),
        Problem::DanglingOwner => (
            "Dangling owner references",
            "A collector deletes an object that has no other owner. To keep it, mend or remove the reference.",
        ),
        Problem::CrossNamespaceOwner => (
            "Cross-namespace owner references",
            "A collector deletes such an object, or never does if it is cluster-scoped. Use a label instead.",
        ),
        Problem::UnservedOwner => (
            "Owner references to kinds that are not served",
            "A collector never deletes such an object. Mend the reference's apiVersion, or remove it.",
        ),
        Problem::OverlappingSelectors => {
            ("Overlapping selectors", "Either may adopt the other's orphans. Give each workload a label of its own.")
        }
        Problem::StuckDeletion => ("Stuck deletions", "`coracle why` gives the whole chain, and the next step."),
        Problem::ContestedField => {
            ("Contested fields", "Take the field out of what one of them writes. `coracle fields` shows who has what.")
        }
    }
}

fn draw(checkup: &Checkup, namespace: &str) -> Vec<Text> {
    let mut lines = Vec::new();
    for alike in checkup.findings.chunk_by(|a, b| a.problem == b.problem) {
        let (heading, advice) = about(alike[0].problem);
        lines.push(styled(BAD.bold(), heading));
        lines.extend(
            alike.iter().map(|it| plain("  ").then(text::object(&it.object, namespace)).and(": ").and(&it.message)),
        );
        lines.extend([plain("  ").with(FAINT, advice), Text::default()]);
    }
    if lines.is_empty() {
        lines.push(styled(GOOD, "No problems").and(format_args!(" among {}.", checked(checkup, namespace))));
    }
    lines
}
