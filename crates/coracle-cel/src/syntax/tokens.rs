//! A cursor over tokens, which words its complaints as upstream's parser does.

use super::lexer::{Class, Token};
use crate::issue::Issue;

pub(super) struct Tokens<'a> {
    all: Vec<Token<'a>>,
    position: usize,
}

impl Token<'_> {
    pub fn is(&self, symbol: &str) -> bool {
        self.class == Class::Symbol && self.text == symbol
    }

    pub fn starts_expression(&self) -> bool {
        match self.class {
            Class::Symbol => matches!(self.text, "[" | "{" | "(" | "." | "-" | "!" | "true" | "false" | "null"),
            Class::End | Class::QuotedName => false,
            _ => true,
        }
    }
}

impl<'a> Tokens<'a> {
    /// `all` ends with `End`.
    pub fn new(all: Vec<Token<'a>>) -> Tokens<'a> {
        Tokens { all, position: 0 }
    }

    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.all[(self.position + ahead).min(self.all.len() - 1)]
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.position += 1;
        token
    }

    pub fn accept(&mut self, symbol: &str) -> bool {
        let found = self.peek(0).is(symbol);
        self.position += usize::from(found);
        found
    }

    /// Takes a closing bracket or a colon. It is called missing when what stands there could follow it.
    pub fn expect(&mut self, symbol: &str) -> Result<(), Issue> {
        if self.accept(symbol) {
            return Ok(());
        }
        let found = self.peek(0);
        let could_follow = match symbol {
            ":" => found.starts_expression(),
            _ => found.class == Class::End,
        };
        if could_follow && !self.peek(1).is(symbol) {
            return Err(Issue::new(found.at, format!("Syntax error: missing '{symbol}' at '{}'", found.text)));
        }
        Err(self.unexpected(&format!("'{symbol}'"), |token| token.is(symbol)))
    }

    /// The next token is extraneous when the one after it `fits`.
    pub fn unexpected(&self, expected: &str, fits: impl Fn(Token) -> bool) -> Issue {
        let found = self.peek(0);
        let kind = if found.class != Class::End && fits(self.peek(1)) { "extraneous" } else { "mismatched" };
        let text = found.text.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
        Issue::new(found.at, format!("Syntax error: {kind} input '{text}' expecting {expected}"))
    }

    /// `also` is one more token that may stand before the expression.
    pub fn no_expression(&self, also: &str) -> Issue {
        let literals = "'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER";
        let expected = match also {
            "?" => format!("{{'[', '{{', '(', '.', '-', '!', '?', {literals}}}"),
            ")" => format!("{{'[', '{{', '(', ')', '.', '-', '!', {literals}}}"),
            "]" => format!("{{'[', ']', '{{', '(', '.', ',', '-', '!', '?', {literals}}}"),
            "}" => format!("{{'[', '{{', '}}', '(', '.', ',', '-', '!', '?', {literals}}}"),
            _ => format!("{{'[', '{{', '(', '.', '-', '!', {literals}}}"),
        };
        self.unexpected(&expected, |token| token.starts_expression() || token.is(also))
    }
}
