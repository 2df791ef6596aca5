//! Keeps Secrets' values out of an outcome, also where another object repeats one.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use coracle_object::resources::{NAMESPACES, SECRETS};
use coracle_object::{Value, secrets};

use crate::record::{Record, is_bookkeeping};
use crate::{Field, Outcome};

const HIDDEN: &str = "(hidden)";
/// A shorter value, such as `true` or a port, would turn up everywhere by chance.
const SHORTEST: usize = 6;

pub(crate) fn hide_secrets(outcome: &mut Outcome, record: &Record) {
    let written = record.lives_of(&SECRETS).map(|life| life.last);
    let all = record.before.all(&SECRETS).chain(written).filter(|it| !is_bookkeeping(&SECRETS, it, false));
    let values = all.flat_map(secrets::values).map(|value| value.trim().to_owned());
    // A token's Secret holds the name of its namespace.
    let is_telling = |value: &String| value.len() >= SHORTEST && record.before.get(&NAMESPACES, "", value).is_none();
    let values: BTreeSet<_> = values.filter(is_telling).collect();
    let mut builder = AhoCorasick::builder();
    let finder =
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&values);
    let mask = |text: &str| {
        let Ok(finder) = &finder else { return HIDDEN.to_owned() };
        let mut masked = String::new();
        finder.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(HIDDEN);
            true
        });
        masked
    };

    outcome.dangers.iter_mut().for_each(|danger| danger.message = mask(&danger.message));
    for change in outcome.steps.iter_mut().flat_map(|step| &mut step.changes) {
        let is_secret = change.object.kind == "Secret";
        for Field { path, before, after } in &mut change.fields {
            let is_confidential = is_secret && (path.starts_with("data") || path.starts_with("metadata.annotations"));
            for value in [before, after].into_iter().filter(|value| value.is_set()) {
                if is_confidential { *value = HIDDEN.into() } else { mask_all(value, &mask) }
            }
        }
    }
}

fn mask_all(value: &mut Value, mask: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = mask(text).into(),
        Value::List(_) => value.edit_items(|item| mask_all(item, mask)),
        Value::Map(map) => map.iter_mut().for_each(|(_, child)| mask_all(child, mask)),
        _ => {}
    }
}
