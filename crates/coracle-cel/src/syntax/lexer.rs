//! Source text to tokens.

use super::quoted;
use crate::issue::Issue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Punctuation, an operator or a keyword.
    Symbol,
    Name,
    QuotedName,
    Int,
    Uint,
    Double,
    Text,
    Bytes,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub at: usize,
}

/// The length of a token, or of the text that failed to be one.
type Scan = Result<(Class, usize), usize>;

/// What is no token is reported and skipped. The last token is `End`.
pub(super) fn tokens<'a>(source: &'a str, issues: &mut Vec<Issue>) -> Vec<Token<'a>> {
    let (mut found, mut rest) = (Vec::new(), source);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\x0c']);
        let at = source.len() - rest.len();
        if rest.is_empty() {
            found.push(Token { class: Class::End, text: "<EOF>", at });
            return found;
        }
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, next)| next);
            continue;
        }
        let scanned = scan(rest);
        let (Ok((_, length)) | Err(length)) = scanned;
        let text;
        (text, rest) = rest.split_at(rest.ceil_char_boundary(length));
        match scanned {
            Ok((class, _)) => found.push(Token { class, text, at }),
            Err(_) => issues.push(Issue::new(at, format!("Syntax error: token recognition error at: '{text}'"))),
        }
    }
}

fn run(bytes: &[u8], from: usize, within: impl Fn(&u8) -> bool) -> usize {
    from + bytes.iter().skip(from).take_while(|byte| within(byte)).count()
}

fn scan(rest: &str) -> Scan {
    let bytes = rest.as_bytes();
    if let Some(scanned) = quoted::scan(rest) {
        let class = if rest.starts_with(['b', 'B']) { Class::Bytes } else { Class::Text };
        return scanned.map(|length| (class, length));
    }
    match bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Ok(number(bytes)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = run(bytes, 0, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            let keyword = matches!(&rest[..length], "in" | "true" | "false" | "null");
            Ok((if keyword { Class::Symbol } else { Class::Name }, length))
        }
        [b'`', ..] => match run(bytes, 1, |byte| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(byte)) {
            end if end > 1 && bytes.get(end) == Some(&b'`') => Ok((Class::QuotedName, end + 1)),
            end => Err(end + 1),
        },
        [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => Ok((Class::Symbol, 2)),
        [b'=' | b'&' | b'|', ..] => Err(2),
        [symbol, ..] if b"()[]{}.,-!?:+*/%<>".contains(symbol) => Ok((Class::Symbol, 1)),
        _ => Err(1),
    }
}

fn number(bytes: &[u8]) -> (Class, usize) {
    let hexadecimal = matches!(bytes, [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit());
    let whole = if hexadecimal { run(bytes, 2, u8::is_ascii_hexdigit) } else { run(bytes, 0, u8::is_ascii_digit) };
    let mut end = whole;
    if !hexadecimal {
        if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
            end = run(bytes, end + 1, u8::is_ascii_digit);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end..] {
            end = run(bytes, end + 2, u8::is_ascii_digit);
        }
    }
    match bytes.get(end) {
        _ if end > whole => (Class::Double, end),
        Some(b'u' | b'U') => (Class::Uint, end + 1),
        _ => (Class::Int, end),
    }
}
