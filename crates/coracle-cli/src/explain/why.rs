//! `coracle why`.

use clap::Args;
use coracle_explain::words::sampled;
use coracle_explain::{Link, Object, Readiness, Record, Root};
use coracle_object::Value;

use super::session::{Scope, Session, Target, home};
use super::text::{self, BAD, COMMAND, FAINT, GOOD, PLAIN, STRONG, Text, age, and_more, branch, plain, styled};
use super::{Outcome, deletions};

/// Of the objects that one hold waits for, and of the groups of root causes.
const MOST_SHOWN: usize = 10;

/// Explain why an object is not ready, or is still terminating; on Coracle, also why one is gone
#[derive(Args)]
#[command(
    after_help = "Examples:\n  coracle why deployment/web\n  coracle why namespace/shop\n  coracle why pvc/data -n shop -o json"
)]
pub struct Why {
    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    scope: Scope,
}

impl Why {
    pub async fn run(self) -> Outcome {
        let (kind, name) = self.target.parts()?;
        let session = self.scope.open().await?;
        let named = match session.resolve(&self.target).await {
            Ok(named) => named,
            // Its CRD may have gone too.
            Err(unknown) => return deletions::explain_unserved(&session, kind, name, unknown).await,
        };
        let (object, record) = (session.source.find(&named).await?, session.source.deletions(&named).await?);
        match object {
            Some(object) if object.meta().is_terminating() => self.explain_deletion(&session, &object, &record).await,
            Some(object) => explain_readiness(&session, &object, &record).await,
            None => deletions::explain_gone(&session, &record, named.not_found().to_string()),
        }
    }

    async fn explain_deletion(&self, session: &Session, object: &Object, record: &Record) -> Outcome {
        let mut model = session.source.scan_around(object, self.scope.all_namespaces).await?;
        let (why, home) = (session.source.why(&mut model, object).await?, home(object));
        let lines = || {
            let age = age(why.chain.since.unwrap_or(session.now), session.now);
            let headline = text::object(&object.id(), home).and(format_args!(" has been terminating for {age}."));
            let mut lines = vec![headline, Text::default()];
            draw(&mut lines, Text::default(), "", &why.chain, home);
            let own = recorded(record).iter().filter(|it| it["uid"] == object.uid());
            lines.extend(own.flat_map(|it| deletions::story("How it began", it, home, session.now)));
            lines.extend(root_causes(&why.roots, home));
            lines
        };
        let warnings = Vec::from_iter((*record == Record::Forbidden).then(|| deletions::FORBIDDEN.to_owned()));
        let mut json = why.to_value();
        json.set("deletions", recorded(record).iter().collect::<Value>());
        session.answer(json, lines, &warnings, &model.gaps())
    }
}

fn recorded(record: &Record) -> &[Value] {
    if let Record::Read(record) = record { record["items"].items() } else { &[] }
}

async fn explain_readiness(session: &Session, object: &Object, record: &Record) -> Outcome {
    let (diagnosis, model) = session.source.diagnose(object).await?;
    let (why, home) = (&diagnosis.why, home(object));
    let lines = || {
        let mut lines = vec![text::object(&object.id(), home).then(verdict(diagnosis.readiness.as_ref()))];
        if why.chain.holds.is_empty() {
            let story = |it| deletions::story("An earlier object of this name was deleted", it, home, session.now);
            lines.extend(recorded(record).first().into_iter().flat_map(story));
            return lines;
        }
        // A chain of one object would only repeat its root causes.
        if why.chain.holds.iter().any(|hold| !hold.waits_for.is_empty()) {
            lines.push(Text::default());
            draw(&mut lines, Text::default(), "", &why.chain, home);
        }
        lines.extend(root_causes(&why.roots, home));
        lines
    };
    let mut json = diagnosis.to_value();
    json.set("deletions", recorded(record).iter().collect::<Value>());
    session.answer(json, lines, &diagnosis.warnings, &model.gaps())
}

/// What follows the name of an object that is not being deleted.
fn verdict(readiness: Option<&Readiness>) -> Text {
    let Some(Readiness { is_ready, summary }) = readiness else { return plain(" is not being deleted.") };
    let detail = if ["", "Ready"].contains(&summary.as_str()) { ".".to_owned() } else { format!(": {summary}.") };
    match is_ready {
        Some(true) => plain(" is ").with(GOOD, "ready").and(detail),
        Some(false) => plain(" is ").with(BAD, "not ready").and(detail),
        None => plain(" has nothing to wait for").and(detail),
    }
}

/// An object with one hold takes one line, and one with several has them as its branches.
fn draw(lines: &mut Vec<Text>, lead: Text, stem: &str, link: &Link, home: &str) {
    let head = lead.then(text::object(&link.object, home));
    let hold = |lines: &mut Vec<Text>, head: Text, stem: &str, index: usize| {
        let (cause, awaited) = (&link.holds[index].cause, &link.holds[index].waits_for);
        lines.push(head.with(if awaited.is_empty() { BAD } else { PLAIN }, cause));
        for (index, next) in awaited.iter().take(MOST_SHOWN).enumerate() {
            let (lead, stem) = branch(stem, index + 1 == awaited.len());
            draw(lines, lead, &stem, next, home);
        }
        if awaited.len() > MOST_SHOWN {
            lines.push(branch(stem, true).0.then(and_more(awaited.len() - MOST_SHOWN)));
        }
    };
    match link.holds.len() {
        0 if link.is_repeat => lines.push(head.with(FAINT, " (shown above)")),
        0 => lines.push(head.and(" is held by nothing, and is about to go")),
        1 => hold(lines, head.and(" "), stem, 0),
        holds => {
            lines.push(head);
            for index in 0..holds {
                let (lead, stem) = branch(stem, index + 1 == holds);
                hold(lines, lead, &stem, index);
            }
        }
    }
}

/// Each cause once, with the next steps for the first object that has it.
pub fn root_causes(roots: &[Root], home: &str) -> Vec<Text> {
    let mut groups: Vec<Vec<&Root>> = Vec::new();
    for root in roots {
        match groups.iter_mut().find(|group| group[0].cause == root.cause) {
            Some(group) => group.push(root),
            None => groups.push(vec![root]),
        }
    }
    let mut lines = Vec::new();
    for (index, group) in groups.iter().take(MOST_SHOWN).enumerate() {
        let (root, number) =
            (group[0], if groups.len() > 1 { format!(" {} of {}", index + 1, groups.len()) } else { String::new() });
        lines.extend([Text::default(), styled(STRONG, format_args!("Root cause{number}"))]);
        lines.push(plain("  ").then(text::object(&root.object, home)).and(format_args!(" {}.", root.cause)));
        if group.len() > 1 {
            lines.push(plain(format_args!("  The same goes for {}.", sampled(group[1..].iter().map(|it| &it.object)))));
        }
        lines.extend([Text::default(), styled(STRONG, "Next step")]);
        for advice in &root.advice {
            lines.push(plain("  ").and(&advice.text));
            lines.extend(advice.command.iter().map(|command| plain("    ").with(COMMAND, command)));
        }
    }
    if groups.len() > MOST_SHOWN {
        lines.extend([Text::default(), and_more(groups.len() - MOST_SHOWN)]);
    }
    lines
}
