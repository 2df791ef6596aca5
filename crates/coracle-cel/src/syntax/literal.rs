//! The value that a token spells.

use super::lexer::{Class, Token};
use super::{Node, quoted};
use crate::issue::Issue;
use crate::value::Val;

pub(super) fn literal(at: usize, token: Token, sign: &str) -> Result<Node, Issue> {
    let text = token.text;
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
    let value = match token.class {
        Class::Int => i64::from_str_radix(&[sign, digits].concat(), radix).map(Val::Int).or(Err("invalid int literal")),
        Class::Double => {
            let number = [sign, text].concat().parse().ok().filter(|number: &f64| number.is_finite());
            number.map(Val::Double).ok_or("invalid double literal")
        }
        _ if !sign.is_empty() => Err("Syntax error: no viable alternative at input '-'"),
        Class::Uint => u64::from_str_radix(digits.trim_end_matches(['u', 'U']), radix)
            .map(Val::Uint)
            .or(Err("invalid uint literal")),
        Class::Text => quoted::content(text).map(|bytes| String::from_utf8_lossy(&bytes).as_ref().into()),
        Class::Bytes => quoted::content(text).map(|bytes| Val::Bytes(bytes.into())),
        _ if token.is("null") => Ok(Val::Null),
        _ if token.is("!") => Err("Syntax error: no viable alternative at input '-!'"),
        _ => Ok(Val::Bool(token.is("true"))),
    };
    value.map(|value| Node::literal(at, value)).map_err(|message| Issue::new(at, message))
}
