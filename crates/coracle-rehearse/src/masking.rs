//! Keeps Secrets' values out of an outcome, also where another object repeats one, or the password inside one.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use coracle_object::resources::SECRETS;
use coracle_object::text::from_base64;
use coracle_object::{Value, secrets};

use crate::record::{Record, is_bookkeeping, subject};
use crate::{Field, Outcome};

const HIDDEN: &str = "(hidden)";
/// A shorter value, such as `true` or a port, would turn up everywhere by chance.
const SHORTEST: usize = 6;
/// What follows a word with one of these in it is a credential.
const LABELS: [&str; 6] = ["pass", "pwd", "secret", "token", "key", "auth"];

/// `None` if there are too many values to look for, and then everything is hidden.
struct Mask(Option<AhoCorasick>);

pub(crate) fn hide_secrets(outcome: &mut Outcome, record: &Record) {
    let mask = Mask::of(record);
    outcome.dangers.iter_mut().for_each(|danger| danger.message = mask.text(&danger.message));
    for change in outcome.steps.iter_mut().flat_map(|step| &mut step.changes) {
        let is_secret = change.object.kind == "Secret";
        for Field { path, before, after } in &mut change.fields {
            let is_confidential = is_secret && (path.starts_with("data") || path.starts_with("metadata.annotations"));
            for value in [before, after].into_iter().filter(|value| value.is_set()) {
                *value = if is_confidential { HIDDEN.into() } else { mask.value(path, value) };
            }
            *path = mask.text(path);
        }
    }
}

impl Mask {
    fn of(record: &Record) -> Mask {
        let written = record.writes.iter().filter(|write| write.change.resource == SECRETS).map(subject);
        let all = record.before.all(&SECRETS).chain(written).filter(|it| !is_bookkeeping(&SECRETS, it, false));
        let mut sought = BTreeSet::new();
        for value in all.flat_map(secrets::values).collect::<BTreeSet<_>>() {
            for part in credentials_in(&value).into_iter().chain([value.trim()]).filter(|it| it.len() >= SHORTEST) {
                let as_go_writes = Value::from(part).to_string().trim_matches('"').to_owned();
                let escaped = part.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
                sought.extend([part.to_owned(), as_go_writes, escaped]);
            }
        }
        // Secrets often hold a namespace or a Service's name, which the outcome shows anyway.
        record.before.names().for_each(|name| _ = sought.remove(name));
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
        Mask(builder.build(&sought).ok())
    }

    fn text(&self, text: &str) -> String {
        let is_clean = |finder: &&AhoCorasick| from_base64(text).is_none_or(|decoded| !finder.is_match(&decoded));
        let Some(finder) = self.0.as_ref().filter(is_clean) else { return HIDDEN.to_owned() };
        let mut masked = String::new();
        finder.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(HIDDEN);
            true
        });
        masked
    }

    fn value(&self, path: &str, value: &Value) -> Value {
        match value {
            // In `postgres:16`, hiding the user name that a Secret holds would only give it away.
            Value::String(_) if path.rsplit('.').next() == Some("image") => value.clone(),
            Value::String(text) => self.text(text).into(),
            Value::List(_) => value.items().iter().map(|item| self.value(path, item)).collect(),
            Value::Map(map) => Value::Map(map.iter().map(|(key, it)| (self.text(key), self.value(key, it))).collect()),
            _ => value.clone(),
        }
    }
}

/// The words of a URL or a configuration file that are labelled as credentials, or look as if they were generated.
fn credentials_in(text: &str) -> Vec<&str> {
    let is_separator = |it: char| it.is_whitespace() || "\"'`:=,;&?@{}[]<>".contains(it);
    let (mut found, mut is_labelled) = (Vec::new(), false);
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        if word.is_empty() {
            continue;
        }
        let is_mixed = word.contains(|it: char| it.is_ascii_digit()) && word.contains(char::is_alphabetic);
        if is_labelled || piece.ends_with('@') || (is_mixed && word.len() >= 8) {
            found.push(word);
        }
        let lower = word.to_ascii_lowercase();
        is_labelled = LABELS.iter().any(|label| lower.contains(label));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_in_a_url_and_in_a_file() {
        assert_eq!(credentials_in("postgres://shop:swordfish@database/orders"), ["swordfish"]);
        assert_eq!(credentials_in("host: database\napiKey: \"swordfish\"\nsalt=x9f3kq2m"), ["swordfish", "x9f3kq2m"]);
    }
}
