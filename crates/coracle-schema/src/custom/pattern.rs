//! The `pattern` keyword.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use coracle_object::Str;
use regex::Regex;

use super::go_regex;

/// Compiled on first use, since most of a large schema's patterns never meet a value.
#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) source: Str,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(super) fn is_match(&self, text: &str) -> bool {
        self.compiled.get_or_init(|| go_regex(&self.source).ok()).as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

/// The patterns of one schema, each once.
#[derive(Default)]
pub(super) struct Patterns(HashMap<Str, Arc<Pattern>>);

impl Patterns {
    pub(super) fn get(&mut self, source: &str) -> Arc<Pattern> {
        let new = || Arc::new(Pattern { source: source.into(), compiled: OnceLock::new() });
        self.0.entry(source.into()).or_insert_with(new).clone()
    }
}
