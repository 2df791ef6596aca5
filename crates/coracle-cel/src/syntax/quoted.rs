//! String and bytes literals.

struct Opening {
    raw: bool,
    bytes: bool,
    quote: &'static str,
    length: usize,
}

fn opening(text: &str) -> Option<Opening> {
    let after_b = text.strip_prefix(['b', 'B']);
    let after_r = after_b.unwrap_or(text).strip_prefix(['r', 'R']);
    let rest = after_r.or(after_b).unwrap_or(text);
    let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| rest.starts_with(quote))?;
    let length = text.len() - rest.len() + quote.len();
    Some(Opening { raw: after_r.is_some(), bytes: after_b.is_some(), quote, length })
}

/// What follows a backslash: its code and length, or how far it went before it failed.
fn escape(rest: &[u8]) -> Result<(u32, usize), usize> {
    let (skip, digits, radix) = match rest.first() {
        Some(&same @ (b'\\' | b'\'' | b'"' | b'?' | b'`')) => return Ok((same.into(), 1)),
        Some(b'x' | b'X') => (1, 2, 16),
        Some(b'u') => (1, 4, 16),
        Some(b'U') => (1, 8, 16),
        Some(b'0'..=b'3') => (0, 3, 8),
        letter => return (7..).zip(b"abtnvfr").find(|(_, l)| Some(*l) == letter).map(|(code, _)| (code, 1)).ok_or(1),
    };
    let digit = |index: usize| rest.get(index).and_then(|&byte| char::from(byte).to_digit(radix)).ok_or(index + 1);
    let code = (skip..skip + digits).try_fold(0, |code, index| Ok::<_, usize>(code * radix + digit(index)?))?;
    Ok((code, skip + digits))
}

/// The length of the literal that `text` starts with, or of the part that failed.
pub(super) fn scan(text: &str) -> Option<Result<usize, usize>> {
    let Opening { raw, quote, length: mut end, .. } = opening(text)?;
    loop {
        match &text.as_bytes()[end..] {
            rest if rest.starts_with(quote.as_bytes()) => return Some(Ok(end + quote.len())),
            [] => return Some(Err(end)),
            [b'\n' | b'\r', ..] if quote.len() == 1 => return Some(Err(end + 1)),
            [b'\\', rest @ ..] if !raw => match escape(rest) {
                Ok((_, length)) => end += 1 + length,
                Err(length) => return Some(Err(end + 1 + length)),
            },
            _ => end += 1,
        }
    }
}

/// The content of a literal that [`scan`] accepted.
pub(super) fn content(literal: &str) -> Result<Vec<u8>, &'static str> {
    const INVALID: &str = "unable to unescape string";
    let Opening { raw, bytes, quote, length } = opening(literal).ok_or(INVALID)?;
    let inner = literal.get(length..literal.len() - quote.len()).ok_or(INVALID)?;
    let inner = inner.replace("\r\n", "\n").replace('\r', "\n");
    let (mut out, mut rest) = (Vec::with_capacity(inner.len()), inner.as_bytes());
    while let [first, after @ ..] = rest {
        rest = after;
        if raw || *first != b'\\' {
            out.push(*first);
            continue;
        }
        let (code, length) = escape(after).map_err(|_| INVALID)?;
        rest = &after[length..];
        match bytes {
            true if length > 3 => return Err(INVALID),
            true => out.push(code as u8),
            false => {
                let character = char::from_u32(code).ok_or("invalid unicode code point")?;
                out.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
        }
    }
    Ok(out)
}
