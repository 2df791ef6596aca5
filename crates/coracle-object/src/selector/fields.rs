//! Field selectors: `spec.nodeName=a,status.phase!=Failed`.

use std::str::FromStr;

use super::SelectorError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldTerm {
    pub field: String,
    pub value: String,
    /// False for `!=`.
    pub equal: bool,
}

/// Terms that must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSelector(pub Vec<FieldTerm>);

impl FieldSelector {
    /// The one value that `field` may have, if the selector pins it.
    pub fn pinned(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|term| term.equal && term.field == field).map(|term| term.value.as_str())
    }

    /// The node to which the text of a selector confines a list.
    pub fn node_in(text: &str) -> Option<String> {
        text.parse::<FieldSelector>().ok()?.pinned("spec.nodeName").map(str::to_owned)
    }
}

impl FromStr for FieldSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<FieldSelector, SelectorError> {
        let mut escaped = false;
        let unescaped_comma = |character| {
            let splits = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            splits
        };
        let mut parts: Vec<_> =
            text.split(unescaped_comma).filter(|part| !matches!(*part, "" | "=" | "==" | "!=")).collect();
        parts.sort_unstable();
        let term = |part: &str| {
            let (field, value) = part
                .split_once('=')
                .ok_or_else(|| SelectorError(format!("invalid selector: '{text}'; can't understand '{part}'")))?;
            let (field, value, equal) = match field.strip_suffix('!') {
                Some(field) => (field, value, false),
                None => (field, value.strip_prefix('=').unwrap_or(value), true),
            };
            Ok(FieldTerm { field: field.to_owned(), value: unescape(value)?, equal })
        };
        parts.into_iter().map(term).collect::<Result<_, _>>().map(FieldSelector)
    }
}

fn unescape(text: &str) -> Result<String, SelectorError> {
    let refuse = |why: String| Err(SelectorError(format!("invalid field selector: {why}")));
    let (mut characters, mut plain) = (text.chars(), String::new());
    while let Some(character) = characters.next() {
        plain.push(match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => escaped,
                other => return refuse(format!("invalid escape sequence: \\{}", String::from_iter(other))),
            },
            '=' => return refuse("unescaped character in value: 61".to_owned()),
            other => other,
        });
    }
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_empty_or_hold_escaped_commas() {
        let selector: FieldSelector = r"b==x\,y,a=,c!=z".parse().unwrap();
        assert_eq!([selector.pinned("a"), selector.pinned("b"), selector.pinned("c")], [Some(""), Some("x,y"), None]);
        assert!("status.phase".parse::<FieldSelector>().is_err());
    }
}
