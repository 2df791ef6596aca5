//! The text form of a label selector: `env in (a, b), tier != web, !legacy`.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::{Operator, Requirement, Selector, SelectorError};
use crate::Str;

const SYMBOLS: [&str; 9] = ["==", "!=", "=", "!", "(", ")", ",", ">", "<"];
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// What is left of the text. The token at its end is the empty string.
struct Tokens<'a>(&'a str);

fn is_word(token: &str) -> bool {
    !token.is_empty() && !SYMBOLS.contains(&token)
}

fn unexpected(token: &str, expected: &str) -> SelectorError {
    SelectorError(format!("found '{token}', expected: {expected}"))
}

impl<'a> Tokens<'a> {
    fn peek(&self) -> &'a str {
        let text = self.0.trim_start_matches(SPACE);
        let word = || text.find(|c| SPACE.contains(&c) || "=!(),><".contains(c)).unwrap_or(text.len());
        &text[..SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map_or_else(word, |symbol| symbol.len())]
    }

    fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.0 = &self.0.trim_start_matches(SPACE)[token.len()..];
        token
    }

    fn at_requirement_end(&self) -> bool {
        matches!(self.peek(), "" | ",")
    }

    fn requirement(&mut self) -> Result<Requirement, SelectorError> {
        let negated = self.peek() == "!" && self.take() == "!";
        let key = self.take();
        if !is_word(key) {
            return Err(unexpected(key, "identifier"));
        }
        let bare = Requirement::new(key, if negated { Operator::DoesNotExist } else { Operator::Exists }, Vec::new())
            .map_err(|error| SelectorError(error.0.replacen("key", "<nil>", 1)))?;
        if negated || self.at_requirement_end() {
            return Ok(bare);
        }
        let operator = match self.take() {
            "=" | "==" => Operator::Equals,
            "!=" => Operator::NotEquals,
            "in" => Operator::In,
            "notin" => Operator::NotIn,
            ">" => Operator::GreaterThan,
            "<" => Operator::LessThan,
            other => return Err(unexpected(other, "in, notin, =, ==, !=, gt, lt")),
        };
        let values = match operator {
            Operator::In | Operator::NotIn => self.value_set()?,
            _ if self.at_requirement_end() => vec![Str::new()],
            _ if is_word(self.peek()) => vec![self.take().into()],
            _ => return Err(unexpected(self.peek(), "identifier")),
        };
        Requirement::new(key, operator, values)
    }

    /// `(a, b)`, where a value left out is the empty string.
    fn value_set(&mut self) -> Result<Vec<Str>, SelectorError> {
        match self.take() {
            "(" => {}
            other => return Err(SelectorError(format!("found '{other}' expected: '('"))),
        }
        let mut values = BTreeSet::new();
        loop {
            let word = if is_word(self.peek()) { self.take() } else { "" };
            let first = values.is_empty();
            values.insert(Str::from(word));
            match self.take() {
                "," => {}
                ")" => return Ok(values.into_iter().collect()),
                other if !word.is_empty() => return Err(unexpected(other, "',' or ')'")),
                other if first => return Err(unexpected(other, "',', ')' or identifier")),
                other => return Err(unexpected(other, "',', or identifier")),
            }
        }
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Selector, SelectorError> {
        let (mut tokens, mut requirements) = (Tokens(text), Vec::new());
        let mut expected = "!, identifier, or 'end of string'";
        while !(tokens.peek().is_empty() && requirements.is_empty()) {
            if !is_word(tokens.peek()) && tokens.peek() != "!" {
                return Err(unexpected(tokens.peek(), expected));
            }
            let requirement = tokens.requirement();
            requirements.push(requirement.map_err(|e| SelectorError(format!("unable to parse requirement: {e}")))?);
            match tokens.take() {
                "" => break,
                "," => expected = "identifier after ','",
                other => return Err(unexpected(other, "',' or 'end of string'")),
            }
        }
        Ok(Selector::all_of(requirements))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value;

    #[test]
    fn a_selector_prints_sorted_and_matches_every_requirement() {
        let selector: Selector = "tier notin (b, a), env==prod ,!old,rank>2".parse().unwrap();
        assert_eq!(selector.to_string(), "env=prod,!old,rank>2,tier notin (a,b)");
        assert!(selector.matches(value!({ "env": "prod", "rank": "10" }).map()));
        assert!(!selector.matches(value!({ "env": "prod", "rank": "10", "tier": "a" }).map()));
    }

    #[test]
    fn mistakes_name_the_token() {
        let problem = |text: &str| text.parse::<Selector>().unwrap_err().0;
        assert_eq!(problem("env in prod"), "unable to parse requirement: found 'prod' expected: '('");
        assert_eq!(problem("env=a b"), "found 'b', expected: ',' or 'end of string'");
        assert_eq!(problem("a,"), "found '', expected: identifier after ','");
    }
}
