//! Regular expressions.

use std::sync::{Arc, OnceLock};

use coracle_object::Str;
use coracle_schema::custom::{go_regex, translate_regex};
use regex::Regex;

use super::ONE;
use super::strings::limit;
use crate::cost::Cost;
use crate::eval::Error;

use crate::value::Val::{self, Text};

/// Checked at once, and compiled when first used: most rules of a large CRD never run.
pub(crate) struct Pattern {
    source: Str,
    /// The length of the source, in characters.
    pub size: usize,
    compiled: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, String> {
        translate_regex(source)?;
        Ok(Pattern { source: source.into(), size: source.chars().count(), compiled: OnceLock::new() })
    }

    fn regex(&self) -> Result<&Regex, Error> {
        self.compiled.get_or_init(|| go_regex(&self.source)).as_ref().map_err(|problem| problem.as_str().into())
    }
}

functions! {
    "string.matches(string) bool", Cost::Matches, [Text(text), source] => pattern(source, "")?.regex()?.is_match(text);
    "matches(string, string) bool", ONE, [Text(text), source] => pattern(source, "")?.regex()?.is_match(text);
    "string.find(string) string", Cost::Find, [Text(text), source] =>
        pattern(source, "Illegal regex: ")?.regex()?.find(text).map_or("", |found| found.as_str());
    "string.findAll(string) list<string>; string.findAll(string, int) list<string>", Cost::Find,
        [Text(text), source, most @ ..] => {
            let pattern = pattern(source, "Illegal regex: ")?;
            pattern.regex()?.find_iter(text).take(limit(most)?).map(|found| found.as_str()).collect::<Val>()
        };
}

fn pattern(source: &Val, complaint: &str) -> Result<Arc<Pattern>, Error> {
    match source {
        Val::Pattern(pattern) => Ok(pattern.clone()),
        Text(source) => Ok(Arc::new(Pattern::new(source).map_err(|problem| [complaint, &problem].concat())?)),
        _ => Err(Error::NoOverload),
    }
}
