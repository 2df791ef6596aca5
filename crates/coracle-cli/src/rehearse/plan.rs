//! An outcome as lines of text, which read like a plan.

use std::collections::BTreeMap;

use coracle_explain::words::{count, listed};
use coracle_object::Value;
use coracle_rehearse::{Action, Change, Danger, Field, Name, Outcome, Risk, Step};

use crate::explain::text::{self, BAD, DOUBTFUL, FAINT, GOOD, STRONG, Text, and_more, plain, styled};

const MOST_FIELDS: usize = 12;
const MOST_DANGERS_ALIKE: usize = 20;
/// More of one kind and controller than this are counted, and not named.
const MOST_NAMED: usize = 3;
const LONGEST_VALUE: usize = 70;

pub(super) fn whole(outcome: &Outcome, code: i32) -> Vec<Text> {
    let mut lines = vec![Text::default()];
    for section in [dangers(&outcome.dangers), steps(outcome), caveats(outcome)] {
        let gap = (!section.is_empty()).then(Text::default);
        lines.extend(section.into_iter().chain(gap));
    }
    lines.push(styled(STRONG, summary(outcome, code)));
    lines
}

pub(super) fn summary(outcome: &Outcome, code: i32) -> String {
    let [created, changed, deleted] = [Action::Create, Action::Change, Action::Delete]
        .map(|action| outcome.changes().filter(|it| it.action == action).count());
    let dangers =
        if outcome.dangers.is_empty() { "no dangers".to_owned() } else { count(outcome.dangers.len(), "danger") };
    let failure = if code == 0 { String::new() } else { format!(" The command failed with exit code {code}.") };
    format!("Rehearsed on a copy: {created} to create, {changed} to change, {deleted} to delete; {dangers}.{failure}")
}

pub(super) fn dangers(dangers: &[Danger]) -> Vec<Text> {
    let mut lines = Vec::new();
    for alike in dangers.chunk_by(|one, next| one.risk == next.risk) {
        let style = if alike[0].risk == Risk::Restart { DOUBTFUL } else { BAD };
        let line = |it: &Danger| {
            styled(style, format_args!("! {}: ", it.risk.name())).then(named(&it.object, "")).and(" ").and(&it.message)
        };
        lines.extend(alike.iter().take(MOST_DANGERS_ALIKE).map(line));
        if alike.len() > MOST_DANGERS_ALIKE {
            lines.push(plain("  ").then(and_more(alike.len() - MOST_DANGERS_ALIKE)));
        }
    }
    lines
}

/// Each line begins with its sign, as in a diff.
pub(super) fn steps(outcome: &Outcome) -> Vec<Text> {
    outcome.steps.iter().flat_map(step).collect()
}

fn step(Step { cause, changes }: &Step) -> Vec<Text> {
    let home = cause
        .as_ref()
        .map_or("", |it| if it.object.kind == "Namespace" { &it.object.name } else { &it.object.namespace });
    let own = changes.first().filter(|first| cause.as_ref().is_some_and(|cause| cause.object == first.object));
    let mut lines = match (own, cause) {
        (Some(own), _) => of_one(own, "", ""),
        (None, Some(cause)) => {
            vec![styled(FAINT, format_args!("  after a {} of ", cause.action.name())).then(named(&cause.object, ""))]
        }
        (None, None) => vec![styled(FAINT, "  by the program, before the command")],
    };
    let mut others: Vec<_> = changes[usize::from(own.is_some())..].iter().collect();
    let sort =
        |change: &Change| (change.action, change.object.kind.clone(), change.controller.clone(), change.is_stuck);
    // Owners before their dependents, as they were written.
    let mut places = BTreeMap::new();
    for (index, change) in others.iter().enumerate() {
        places.entry(sort(change)).or_insert(index);
    }
    others.sort_by_cached_key(|change| places[&sort(change)]);
    for alike in others.chunk_by(|one, next| sort(one) == sort(next) && one.fields == next.fields) {
        match (alike, &alike[0].controller) {
            ([first, ..], Some(controller)) if alike.len() > MOST_NAMED => {
                let counted =
                    plain(format_args!("{} of ", count(alike.len(), &first.object.kind))).then(named(controller, home));
                lines.extend(entry(first, "    ", counted));
            }
            _ => lines.extend(alike.iter().flat_map(|change| of_one(change, "    ", home))),
        }
    }
    lines
}

fn of_one(change: &Change, indent: &str, home: &str) -> Vec<Text> {
    entry(change, indent, named(&change.object, home))
}

fn entry(change: &Change, indent: &str, subject: Text) -> Vec<Text> {
    let (sign, style, remark) = match change.action {
        _ if change.is_stuck => ("-", BAD, ", stays terminating"),
        Action::Create => ("+", GOOD, ""),
        Action::Change => ("~", DOUBTFUL, ""),
        Action::Delete => ("-", BAD, ""),
        Action::Transient => ("±", FAINT, ", made and deleted again"),
    };
    let mut lines = vec![styled(style, format_args!("{sign} {indent}")).then(subject).with(FAINT, remark)];
    let under = |line: Text| plain(format_args!("    {indent}")).then(line);
    lines.extend(change.fields.iter().take(MOST_FIELDS).map(field).map(under));
    if change.fields.len() > MOST_FIELDS {
        lines.push(under(and_more(change.fields.len() - MOST_FIELDS)));
    }
    lines
}

fn field(Field { path, before, after }: &Field) -> Text {
    let texts = [before, after].map(|value: &Value| match value {
        Value::Null => "none".to_owned(),
        // JSON is written as Go writes it, with these escaped for HTML.
        _ => value.to_string().replace("\\u003c", "<").replace("\\u003e", ">").replace("\\u0026", "&"),
    });
    // Two long values are shown from shortly before where they differ.
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(old, new)| old == new).count();
    let [before, after] = texts.each_ref().map(|text| {
        let is_long = texts.iter().any(|text| text.chars().count() > LONGEST_VALUE);
        let skipped = if is_long { common.saturating_sub(LONGEST_VALUE / 3) } else { 0 };
        let mut rest = text.chars().skip(skipped);
        let shown: String = rest.by_ref().take(LONGEST_VALUE).collect();
        format!("{}{shown}{}", if skipped > 0 { "…" } else { "" }, if rest.next().is_some() { "…" } else { "" })
    });
    styled(FAINT, format_args!("{path}: ")).and(before).with(FAINT, " → ").and(after)
}

/// What was folded away, assumed and left out.
pub(super) fn caveats(outcome: &Outcome) -> Vec<Text> {
    let folded = outcome.folded.iter().map(|(kind, number)| format!("{kind} ×{number}"));
    let folded =
        (!outcome.folded.is_empty()).then(|| format!("Not shown, as routine or status only: {}", listed(folded)));
    let assumed = outcome.assumptions.iter().map(|assumption| format!("Assumed: {assumption}"));
    let left_out = outcome.left_out.iter().map(|note| format!("Left out of the copy: {note}"));
    folded.into_iter().chain(assumed).chain(left_out).map(|line| styled(FAINT, line)).collect()
}

fn named(name: &Name, home: &str) -> Text {
    text::named(&name.kind, &name.namespace, &name.name, home)
}
