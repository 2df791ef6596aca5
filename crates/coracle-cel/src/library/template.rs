//! `'%s of %d'.format([...])`.

use coracle_object::text::quote;

use super::conversions::as_text;
use crate::eval::{Error, HEAVIEST_VALUE};
use crate::issue::Issue;
use crate::syntax::{Node, Op};
use crate::types::{Generic, Type};
use crate::value::{Seq, Val};

const NOT_TEXT: &str = r#"error during formatting: could not convert argument "invalid UTF-8 in bytes, cannot convert to string" to string"#;

enum Piece<'a> {
    Text(&'a str),
    Clause { letter: char, precision: usize },
}

/// Takes the next piece off the front of a template.
fn next_piece<'a>(rest: &mut &'a str) -> Result<Piece<'a>, String> {
    let Some(clause) = rest.strip_prefix('%') else {
        let text;
        (text, *rest) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
        return Ok(Piece::Text(text));
    };
    if let Some(after) = clause.strip_prefix('%') {
        *rest = after;
        return Ok(Piece::Text("%"));
    }
    let unreadable = |why: &str| format!("could not parse formatting clause: {why}");
    let (precision, after) = match clause.strip_prefix('.') {
        None => (6, clause),
        Some(digits) => {
            let (digits, after) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
            (digits.parse::<u8>().map_err(|_| unreadable("error while parsing precision"))?.into(), after)
        }
    };
    let letter = after.chars().next().ok_or("unexpected end of string")?;
    *rest = &after[letter.len_utf8()..];
    match letter {
        's' | 'd' | 'f' | 'e' | 'b' | 'x' | 'X' | 'o' => Ok(Piece::Clause { letter, precision }),
        _ => Err(unreadable(&format!("unrecognized formatting clause \"{letter}\""))),
    }
}

/// Why a clause does not take a type, if it does not.
fn objection(letter: char, type_name: &str) -> Option<String> {
    let whole = matches!(type_name, "int" | "uint");
    let (fits, rule) = match letter {
        'd' => (whole, "decimal clause can only be used on integers"),
        'o' => (whole, "octal clause can only be used on integers"),
        'f' => (matches!(type_name, "double" | "string"), "fixed-point clause can only be used on doubles"),
        'e' => (matches!(type_name, "double" | "string"), "scientific clause can only be used on doubles"),
        'b' => (whole || type_name == "bool", "only integers and bools can be formatted as binary"),
        'x' | 'X' => (
            whole || matches!(type_name, "string" | "bytes"),
            "only integers, byte buffers, and strings can be formatted as hex",
        ),
        _ => (
            type_name.starts_with("google.")
                || !(type_name.contains('.') || type_name.starts_with(['o', 's']))
                || type_name == "string",
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps",
        ),
    };
    (!fits).then(|| format!("error during formatting: {rule}, was given {type_name}"))
}

/// Checks a literal template against a literal list.
pub(crate) fn check_template(at: usize, mut template: &str, values: &[Node]) -> Result<(), Issue> {
    let mut used = 0;
    while !template.is_empty() {
        let Piece::Clause { letter, .. } = next_piece(&mut template).map_err(|why| Issue::new(at, why))? else {
            continue;
        };
        let value = values.get(used).ok_or_else(|| Issue::new(at, format!("index {used} out of range")))?;
        used += 1;
        if let Some((at, why)) = static_objection(letter, value) {
            return Err(Issue::new(at, why));
        }
    }
    let message = || format!("too many arguments supplied to string.format (expected {used}, got {})", values.len());
    if used < values.len() { Err(Issue::new(at, message())) } else { Ok(()) }
}

fn static_objection(letter: char, value: &Node) -> Option<(usize, String)> {
    let name = match &value.ty {
        Type::Dyn => return None,
        Type::Generic(Generic::List | Generic::Map, _)
            if letter == 's' && matches!(value.op, Op::List(_) | Op::Map(_)) =>
        {
            return value.args.iter().find_map(|item| static_objection(letter, item));
        }
        ty => format!("{ty:#}"),
    };
    Some((value.at, objection(letter, name.split('(').next().unwrap_or_default())?))
}

pub(super) fn fill(mut template: &str, values: &Seq) -> Result<String, Error> {
    let (mut out, mut used) = (String::new(), 0);
    while !template.is_empty() {
        match next_piece(&mut template)? {
            Piece::Text(text) => out += text,
            Piece::Clause { letter, precision } => {
                out +=
                    &clause(letter, precision, &values.get(used).ok_or_else(|| format!("index {used} out of range"))?)?;
                used += 1;
            }
        }
        if out.len() > HEAVIEST_VALUE {
            return Err(Error::CostLimit);
        }
    }
    Ok(out)
}

fn clause(letter: char, precision: usize, value: &Val) -> Result<String, Error> {
    if let Some(why) = objection(letter, value.type_name()) {
        return Err(why.into());
    }
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let whole = value.as_whole().unwrap_or_default();
    let (sign, magnitude) = (if whole < 0 { "-" } else { "" }, whole.unsigned_abs());
    Ok(match (letter, value) {
        ('X', _) => clause('x', precision, value)?.to_ascii_uppercase(),
        ('x', Val::Text(text)) => hex(text.as_bytes()),
        ('x', Val::Bytes(bytes)) => hex(bytes),
        ('x', _) => format!("{sign}{magnitude:x}"),
        ('o', _) => format!("{sign}{magnitude:o}"),
        ('b', Val::Bool(flag)) => u8::from(*flag).to_string(),
        ('b', _) => format!("{sign}{magnitude:b}"),
        ('f' | 'e', Val::Double(number)) => decimal(*number, precision, letter == 'e'),
        ('f' | 'e', Val::Text(text)) if matches!(text.as_str(), "NaN" | "Infinity" | "-Infinity") => {
            decimal(text.parse().unwrap_or(f64::NAN), precision, false)
        }
        ('f' | 'e', _) => return Err((objection(letter, "").unwrap_or_default() + value.type_name()).into()),
        (_, Val::Bytes(bytes)) => str::from_utf8(bytes).map_err(|_| NOT_TEXT)?.to_owned(),
        _ => match as_text(value) {
            Some(text) => text,
            None => literal(value)?,
        },
    })
}

/// As American English writes numbers, which is the locale that upstream formats in.
fn decimal(number: f64, precision: usize, scientific: bool) -> String {
    if !number.is_finite() {
        return number.to_string().replace("inf", "∞");
    }
    if scientific {
        let text = format!("{number:.6e}");
        let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
        let raised = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
        let digits: String = format!("{:0>2}", exponent.trim_start_matches('-')).chars().filter_map(raised).collect();
        return format!("{mantissa}×10{}{digits}", if exponent.starts_with('-') { "⁻" } else { "" });
    }
    let mut text = format!("{:.precision$}", number.abs());
    for at in (1..text.find('.').unwrap_or(text.len())).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    if number < 0.0 { format!("-{text}") } else { text }
}

/// A value as it appears within a list or map.
fn literal(value: &Val) -> Result<String, Error> {
    let joined = |parts: &mut dyn Iterator<Item = Result<String, Error>>, sorted: bool| {
        let (mut texts, mut length) = (Vec::new(), 0);
        for part in parts {
            length += part.as_ref().map_or(0, String::len);
            texts.push(if length > HEAVIEST_VALUE { Err(Error::CostLimit) } else { part }?);
        }
        if sorted {
            texts.sort();
        }
        Ok::<_, Error>(texts.join(", "))
    };
    let plain = || as_text(value).ok_or_else(|| format!("no formatting function for {}", value.type_name()));
    Ok(match value {
        Val::Null => "null".into(),
        Val::Type(name) => (*name).into(),
        Val::Text(text) => quote(text),
        Val::Bytes(bytes) => format!("b{}", quote(&String::from_utf8_lossy(bytes))),
        Val::Double(number) if number.is_finite() => format!("{number:.6}"),
        Val::Double(_) => quote(&plain()?),
        Val::Time(..) => format!("timestamp({})", quote(&plain()?)),
        Val::Duration(_) => format!("duration({})", quote(&plain()?)),
        Val::List(list) => format!("[{}]", joined(&mut list.iter().map(|item| literal(&item)), false)?),
        Val::Map(map) => {
            let mut entries = map.iter().map(|(key, value)| Ok(literal(&key)? + ":" + &literal(&value)?));
            format!("{{{}}}", joined(&mut entries, true)?)
        }
        _ => plain()?,
    })
}
