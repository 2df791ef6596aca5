//! The syntax of the tables: blocks of lines, all but the first indented, and each a row of words.

use coracle_object::{Str, Value, json};
use coracle_release::Version;

/// The blocks of a table, after its opening comment.
pub(crate) fn blocks(table: &'static str) -> impl Iterator<Item = &'static str> {
    let mut start = 0;
    let ends = table.match_indices('\n').map(|(at, _)| at + 1).filter(|&at| !table[at..].starts_with(' '));
    ends.map(move |end| &table[std::mem::replace(&mut start, end)..end]).skip(1)
}

/// Words in fixed places, then flags and `key=value` pairs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row(&'static str);

impl Row {
    pub fn new(line: &'static str) -> Row {
        Row(line.trim_start())
    }

    pub fn word(self, index: usize) -> &'static str {
        self.0.split(' ').nth(index).unwrap_or_default()
    }

    /// The row without its first words, which then cannot be taken for flags.
    pub fn after(self, words: usize) -> Row {
        Row(self.0.splitn(words + 1, ' ').nth(words).unwrap_or_default())
    }

    pub fn has(self, flag: &str) -> bool {
        self.0.split(' ').any(|word| word == flag)
    }

    pub fn get(self, key: &str) -> Option<&'static str> {
        self.0.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn is_in(self, version: Version) -> bool {
        version.is_within(self.get("since"), self.get("until"))
    }

    /// Of two forms of one row, whether this one came later.
    pub fn is_newer_than(self, other: Row) -> bool {
        self.get("since") > other.get("since")
    }

    pub fn items(self, key: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.get(key).into_iter().flat_map(|items| items.split(','))
    }

    pub fn strings(self, key: &str) -> Vec<Str> {
        self.items(key).map(Str::from_static_str).collect()
    }

    pub fn json(self, key: &str) -> Value {
        self.get(key).map_or(Value::Null, |text| json::from_slice(text.as_bytes()).expect("a table holds valid JSON"))
    }
}
