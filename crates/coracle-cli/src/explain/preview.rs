//! How a delete's preview reads.

use std::collections::BTreeSet;

use coracle_explain::words::{count, listed, sampled};
use coracle_explain::{Breakage, Effect, Fate, Preview, Reaping, Uninstall};
use coracle_object::resources::{EVENTS, PODS};

use super::text::{self, BAD, COMMAND, DOUBTFUL, FAINT, GOOD, STRONG, Text, headings, plain, styled, table};
use super::tree::mark;

fn unchanged() -> Text {
    styled(FAINT, "This is a preview: nothing was changed.")
}

fn fate(fate: Fate) -> Text {
    let style = match fate {
        Fate::Deleted => BAD,
        Fate::Blocked => DOUBTFUL,
        Fate::Orphaned => COMMAND,
        Fate::Kept | Fate::Untouched => GOOD,
    };
    styled(style, fate.name())
}

pub fn of_delete(preview: &Preview, home: &str) -> Vec<Text> {
    [effects("Deleting", preview, home), aftermath(preview, home)].concat()
}

pub fn of_uninstall(uninstall: &Uninstall) -> Vec<Text> {
    let (preview, home) = (&uninstall.preview, uninstall.preview.target.namespace.as_str());
    let left = uninstall
        .left_behind
        .iter()
        .map(|it| vec![plain("  ").then(text::object(&it.object, home)), plain(&it.detail)]);
    let left = section("Left behind", table(left.collect(), 0));
    [effects("Uninstalling", preview, home), left, aftermath(preview, home)].concat()
}

fn section(heading: &str, lines: Vec<Text>) -> Vec<Text> {
    if lines.is_empty() { lines } else { [vec![Text::default(), styled(STRONG, heading)], lines].concat() }
}

fn effects(verb: &str, preview: &Preview, home: &str) -> Vec<Text> {
    let tallies =
        [(Fate::Deleted, "delete ", ""), (Fate::Orphaned, "orphan ", ""), (Fate::Blocked, "leave ", " blocked")];
    let outcomes = tallies.into_iter().filter_map(|(fate, verb, rest)| {
        let number = preview.with_fate(fate).count();
        (number > 0).then(|| format!("{verb}{}{rest}", count(number, "object")))
    });
    let broken: BTreeSet<_> = preview.breaks.iter().map(|it| &it.object.uid).collect();
    let outcomes =
        outcomes.chain((!broken.is_empty()).then(|| format!("break {}", count(broken.len(), "other object"))));
    let policy = preview.policy.name().to_lowercase();
    let head = plain(format_args!("{verb} "))
        .then(text::object(&preview.target, home))
        .and(format_args!(" (cascade={policy}) would "));
    let mut lines = vec![head.with(STRONG, listed(outcomes)).and("."), Text::default()];

    let is_noise = |effect: &&Effect| effect.object.resource.name == EVENTS && effect.object != preview.target;
    let mut rows = vec![headings(&["STEP", "FATE", "OBJECT", "WHY"])];
    for alike in preview
        .effects
        .chunk_by(|a, b| (a.step, a.fate, &a.detail) == (b.step, b.fate, &b.detail) && is_noise(&a) && is_noise(&b))
    {
        let effect = &alike[0];
        let name =
            if alike.len() > 1 { plain(count(alike.len(), "Event")) } else { text::object(&effect.object, home) };
        rows.push(vec![plain(effect.step), fate(effect.fate), name, detail(effect)]);
    }
    lines.extend(table(rows, 1));
    lines
}

fn aftermath(preview: &Preview, home: &str) -> Vec<Text> {
    let consequences = preview.consequences.iter();
    let consequences =
        consequences.map(|it| plain("  ").then(text::object(&it.object, home)).and(" ").with(DOUBTFUL, &it.detail));
    let mut lines = section("Then, through other controllers", consequences.collect());
    lines.extend(section("What stays, and breaks", breaks(&preview.breaks, home)));
    lines.push(Text::default());
    lines.extend(preview.notes.iter().map(plain).chain([unchanged()]));
    lines
}

/// Pods that break in the same way share a line.
fn breaks(breaks: &[Breakage], home: &str) -> Vec<Text> {
    let (mut pods, others): (Vec<_>, Vec<_>) = breaks.iter().partition(|it| it.object.resource.name == PODS);
    pods.sort_by_key(|it| (&it.object.namespace, &it.detail));
    let pods = pods.chunk_by(|a, b| (&a.object.namespace, &a.detail) == (&b.object.namespace, &b.detail));
    let line = |alike: &[&Breakage]| {
        let subject = match alike {
            [only] => text::object(&only.object, home),
            several => plain(format_args!("each of {}", sampled(several.iter().map(|it| &it.object)))),
        };
        plain("  ").then(subject).and(" ").with(BAD, &alike[0].detail)
    };
    others.chunks(1).chain(pods).map(line).collect()
}

fn detail(effect: &Effect) -> Text {
    let others: Vec<_> = effect.or_else.iter().map(|fate| fate.name()).collect();
    let race = (!others.is_empty()).then(|| styled(DOUBTFUL, format_args!("may instead be {}", others.join(" or "))));
    Text::joined((!effect.detail.is_empty()).then(|| plain(&effect.detail)).into_iter().chain(race), "; ")
}

pub fn of_reap(reaping: &Reaping, home: &str) -> Vec<Text> {
    let total = count(reaping.dependents.len() + 1 + reaping.contents.len(), "object");
    let head = plain("Reaping ").then(text::object(&reaping.target, home)).and(" would ");
    let mut lines = vec![head.with(STRONG, format_args!("delete {total}")).and("."), Text::default()];
    lines.extend(reaped(reaping, home).into_iter().chain([Text::default(), unchanged()]));
    lines
}

/// In the order of the deletes.
pub fn reaped(reaping: &Reaping, home: &str) -> Vec<Text> {
    let dependents = reaping.dependents.iter().map(|(id, tie)| (Fate::Deleted, id, mark(*tie).unwrap_or_default()));
    let spared = reaping.spared.iter().map(|(id, why)| (Fate::Kept, id, plain(why)));
    let contents =
        reaping.contents.iter().map(|(id, whole)| (Fate::Deleted, id, plain(format_args!("goes with {whole}"))));
    let all = dependents.chain([(Fate::Deleted, &reaping.target, Text::default())]).chain(contents).chain(spared);
    let rows = all.map(|(its, id, why)| vec![fate(its), text::object(id, home), why]);
    table([headings(&["FATE", "OBJECT", "WHY"])].into_iter().chain(rows).collect(), 1)
}
