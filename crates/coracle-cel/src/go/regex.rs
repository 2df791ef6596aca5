//! Go's regular expressions, respelled for the `regex` crate.

use regex_syntax::ast::ErrorKind;

/// The same pattern in the `regex` crate's syntax, or Go's complaint about it.
///
/// In Go `\d`, `\s`, `\w` and `\b` are ASCII, classes do not nest, and a stray brace stands for itself.
pub fn regex_syntax(source: &str) -> Result<String, String> {
    let complaint = |problem: &str, part: &str| format!("error parsing regexp: {problem}: `{part}`");
    let (mut out, mut rest) = (String::with_capacity(source.len()), source);
    // Where the class that is open began, and where the last repetition did.
    let (mut class, mut repetition) = (None, None);
    while let Some(character) = rest.chars().next() {
        let (mut length, mut repeats) = (character.len_utf8(), false);
        match (character, class) {
            ('\\', _) => {
                length = escape(rest, class.is_some(), &mut out).map_err(|(why, part)| complaint(why, part))?
            }
            ('[', None) => {
                class = Some(rest);
                length =
                    ["[^]", "[^", "[]"].iter().find(|start| rest.starts_with(**start)).map_or(1, |start| start.len());
                out += &rest[..length].replace(']', r"\]");
            }
            ('[', Some(_)) if let Some(named) = posix_class(rest) => {
                length = named.len();
                out += named;
            }
            (']', Some(_)) => {
                class = None;
                out.push(']');
            }
            ('-', Some(_))
                if rest.starts_with("--") || out.ends_with('-') && !out.ends_with(r"\-") || out.ends_with(":]") =>
            {
                out += r"\-"
            }
            ('[' | '&' | '~', Some(_)) | ('}', None) => out.extend(['\\', character]),
            ('*' | '+' | '?' | '{', None) if !out.ends_with('(') || out.ends_with(r"\(") => match repeat(rest) {
                Err(part) => return Err(complaint("invalid repeat count", part)),
                Ok(None) => out += r"\{",
                Ok(Some(operator)) => {
                    (length, repeats) = (operator.len(), true);
                    if let Some(before) = repetition {
                        return Err(complaint("invalid nested repetition operator", &[before, operator].concat()));
                    }
                    out += operator;
                }
            },
            _ => out.push(character),
        }
        repetition = repeats.then(|| &rest[..length]);
        rest = &rest[length..];
    }
    if let Some(class) = class {
        return Err(complaint("missing closing ]", class));
    }
    let error = match regex_syntax::Parser::new().parse(&out) {
        Ok(_) => return Ok(out),
        Err(regex_syntax::Error::Parse(error)) => error,
        Err(_) => return Err(complaint("invalid character class range", source)),
    };
    let (start, end) = (error.span().start.offset, error.span().end.offset);
    let part = |end: usize| out.get(start..end).unwrap_or(source);
    Err(match error.kind() {
        ErrorKind::GroupUnclosed => complaint("missing closing )", source),
        ErrorKind::GroupUnopened => complaint("unexpected )", source),
        ErrorKind::RepetitionMissing => complaint("missing argument to repetition operator", part(start + 1)),
        ErrorKind::ClassRangeInvalid => complaint("invalid character class range", part(end)),
        ErrorKind::NestLimitExceeded(_) => complaint("expression nests too deeply", source),
        _ => complaint("invalid or unsupported Perl syntax", part(end)),
    })
}

fn posix_class(rest: &str) -> Option<&str> {
    let name = rest.strip_prefix("[:")?;
    let length = name.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte == b'^').count();
    name[length..].starts_with(":]").then(|| &rest[..length + 4])
}

/// The repetition operator that `rest` starts with; an error if its counts are out of range.
fn repeat(rest: &str) -> Result<Option<&str>, &str> {
    let mut length = 1;
    if let Some(after) = rest.strip_prefix('{') {
        let counts = &after[..after.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b',').count()];
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        if least.is_empty() || most.contains(',') || !after[counts.len()..].starts_with('}') {
            return Ok(None);
        }
        length += counts.len() + 1;
        let [least, most] = [least, if most.is_empty() { least } else { most }].map(|n| n.parse().unwrap_or(u32::MAX));
        if least > most || most > 1000 {
            return Err(&rest[..length]);
        }
    }
    Ok(Some(&rest[..length + usize::from(rest[length..].starts_with('?'))]))
}

/// Writes the escape that `rest` starts with, and gives its length.
fn escape<'a>(rest: &'a str, in_class: bool, out: &mut String) -> Result<usize, (&'static str, &'a str)> {
    let letter = rest[1..].chars().next().ok_or(("trailing backslash at end of expression", ""))?;
    let (written, after) = rest.split_at(1 + letter.len_utf8());
    let octal = rest.bytes().skip(1).take(3).take_while(|byte| (b'0'..b'8').contains(byte)).count();
    let (text, extra) = match letter {
        'd' => ("[[:digit:]]".into(), 0),
        'D' => ("[[:^digit:]]".into(), 0),
        'w' => ("[[:word:]]".into(), 0),
        'W' => ("[[:^word:]]".into(), 0),
        's' => (r"[\t\n\f\r[:blank:]]".into(), 0),
        'S' => (r"[^\t\n\f\r[:blank:]]".into(), 0),
        'b' | 'B' if !in_class => (format!("(?-u:{written})"), 0),
        'Q' if !in_class => match after.split_once(r"\E") {
            Some((quoted, _)) => (regex_syntax::escape(quoted), quoted.len() + 2),
            None => (regex_syntax::escape(after), after.len()),
        },
        'p' | 'P' | 'x' if after.starts_with('{') => {
            let extra = after.find('}').ok_or(("invalid character class range", rest))? + 1;
            let negated = if letter == 'p' { r"\P{" } else { r"\p{" };
            (
                after[..extra]
                    .strip_prefix("{^")
                    .map_or_else(|| rest[..2 + extra].into(), |name| [negated, name].concat()),
                extra,
            )
        }
        '0'..='7' if letter == '0' || octal > 1 => {
            (format!(r"\x{{{:x}}}", u32::from_str_radix(&rest[1..=octal], 8).unwrap_or(0)), octal - 1)
        }
        'a' | 'f' | 'n' | 'r' | 't' | 'v' | 'x' | 'p' | 'P' | 'A' | 'z' => (written.into(), 0),
        _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => (format!(r"\x{:02x}", u32::from(letter)), 0),
        _ => return Err(("invalid escape sequence", written)),
    };
    *out += &text;
    // After a class such as `\w` a dash starts no range.
    let dash = in_class && "dDwWsS".contains(letter) && after.starts_with('-');
    *out += if dash { r"\-" } else { "" };
    Ok(written.len() + extra + usize::from(dash))
}
