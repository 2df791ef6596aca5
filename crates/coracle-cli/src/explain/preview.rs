//! How a delete's preview reads.

use coracle_explain::words::{count, listed};
use coracle_explain::{Effect, Fate, Preview, Reaping};
use coracle_object::resources::EVENTS;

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
    let tallies =
        [(Fate::Deleted, "delete ", ""), (Fate::Orphaned, "orphan ", ""), (Fate::Blocked, "leave ", " blocked")];
    let outcomes = tallies.into_iter().filter_map(|(fate, verb, rest)| {
        let number = preview.with_fate(fate).count();
        (number > 0).then(|| format!("{verb}{}{rest}", count(number, "object")))
    });
    let policy = preview.policy.name().to_lowercase();
    let head =
        plain("Deleting ").then(text::object(&preview.target, home)).and(format_args!(" (cascade={policy}) would "));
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
    if !preview.consequences.is_empty() {
        lines.extend([Text::default(), styled(STRONG, "Then, through other controllers")]);
        let each = preview.consequences.iter();
        lines.extend(
            each.map(|it| plain("  ").then(text::object(&it.object, home)).and(" ").with(DOUBTFUL, &it.detail)),
        );
    }
    lines.push(Text::default());
    lines.extend(preview.notes.iter().map(plain).chain([unchanged()]));
    lines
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
