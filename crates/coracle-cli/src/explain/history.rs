//! `coracle history`.

use clap::Args;
use coracle_explain::words::{count, listed};
use coracle_explain::{Change, Revision, history};
use coracle_object::Value;
use coracle_object::time::Timestamp;

use super::Outcome;
use super::session::{Scope, Target};
use super::text::{self, BAD, DOUBTFUL, FAINT, GOOD, STRONG, Text, age, plain, styled};
use super::tree::mark;

/// Show the revisions of a Deployment, StatefulSet or DaemonSet, and what changed between them
#[derive(Args)]
#[command(after_help = "Examples:\n  coracle history deployment/web\n  coracle history sts/db -n shop -o json")]
pub struct History {
    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    scope: Scope,
}

impl History {
    pub async fn run(self) -> Outcome {
        let (session, object) = self.scope.open_at(&self.target).await?;
        let model = session.source.scan_workloads(&object).await?;
        let Some(history) = history(&model, &object) else {
            return Err(
                format!("{} keeps no revisions; name a Deployment, a StatefulSet or a DaemonSet", object.id()).into()
            );
        };
        let lines = || {
            let name = text::object(&history.object, object.namespace());
            let mut lines = vec![name.and(format_args!(" has {}.", count(history.revisions.len(), "revision")))];
            for (index, revision) in history.revisions.iter().enumerate() {
                lines.extend([Text::default(), heading(revision, session.now)]);
                lines.extend(revision.change_cause.iter().map(|cause| styled(FAINT, "  cause: ").and(cause)));
                match index {
                    0 => lines.extend(images(&revision.template)),
                    _ if revision.changes.is_empty() => lines.push(styled(FAINT, "  the same template")),
                    _ => lines.extend(revision.changes.iter().map(change)),
                }
            }
            if !history.pending.is_empty() {
                lines.extend([Text::default(), styled(STRONG, "Not rolled out yet")]);
                lines.extend(history.pending.iter().map(change));
            }
            lines
        };
        session.answer(history.to_value(), lines, &history.warnings, &model.gaps())
    }
}

fn heading(revision: &Revision, now: Timestamp) -> Text {
    let title = revision.number.map_or("Unnumbered revision".to_owned(), |number| format!("Revision {number}"));
    let facts = [
        Some(plain(&revision.object)),
        revision.created.map(|at| plain(format_args!("{} old", age(at, now)))),
        Some(plain(count(revision.pods, "Pod"))),
        (!revision.formerly.is_empty()).then(|| plain(format_args!("formerly {}", listed(&revision.formerly)))),
        mark(revision.tie),
    ];
    let current = if revision.is_current { " (current)" } else { "" };
    styled(STRONG, title).with(GOOD, current).and("  ").then(Text::joined(facts.into_iter().flatten(), ", "))
}

/// The oldest revision has nothing to differ from.
fn images(template: &Value) -> impl Iterator<Item = Text> {
    let containers = template["spec"]["containers"].items().iter();
    containers.map(|it| styled(FAINT, format_args!("  container {}: ", it["name"].str())).and(it["image"].str()))
}

fn change(change: &Change) -> Text {
    let path = change.path.trim_start_matches('.');
    // A string is quoted only if it could be taken for something else.
    let shown = |value: &Value| match value.as_str() {
        Some(text) if !text.is_empty() && !text.contains(char::is_whitespace) => text.to_owned(),
        _ => value.to_string(),
    };
    match (change.from.is_set(), change.to.is_set()) {
        (false, _) => styled(GOOD, "  + ").and(format_args!("{path}: ")).with(GOOD, shown(&change.to)),
        (_, false) => styled(BAD, "  - ").and(format_args!("{path}: ")).with(BAD, shown(&change.from)),
        _ => styled(DOUBTFUL, "  ~ ")
            .and(format_args!("{path}: "))
            .with(BAD, shown(&change.from))
            .and(" → ")
            .with(GOOD, shown(&change.to)),
    }
}
