//! JSON as Go prints it: HTML characters escaped, whole floats without a fraction.

use std::cell::RefCell;
use std::io::Write as _;

use crate::Value;

pub fn to_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    write(&mut out, value);
    out
}

pub fn write(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(true) => out.extend_from_slice(b"true"),
        Value::Bool(false) => out.extend_from_slice(b"false"),
        Value::Int(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
        Value::Float(number) => write_float(out, *number),
        Value::String(text) => write_str(out, text),
        Value::List(list) => {
            out.push(b'[');
            for (index, item) in list.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write(out, item);
            }
            out.push(b']');
        }
        Value::Map(map) => {
            out.push(b'{');
            for (index, (key, child)) in map.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_entry(out, key, child);
            }
            out.push(b'}');
        }
    }
}

/// `"key":value`
#[inline]
pub fn write_entry(out: &mut Vec<u8>, key: &str, value: &Value) {
    write_str(out, key);
    out.push(b':');
    match value {
        Value::Map(_) if matches!(key, "fieldsV1" | "spec" | "status") => write_shared(out, value),
        _ => write(out, value),
    }
}

/// Most of an object's text is in parts that it shares with its other revisions or with its replicas, and each write is
/// encoded for the disk, the writer and the watchers. So recent parts are kept, each in the slot that its address picks.
fn write_shared(out: &mut Vec<u8>, part: &Value) {
    const SLOTS: usize = 251;
    const MOST_BYTES: usize = 8 << 10;
    thread_local! {
        static RECENT: RefCell<Vec<(Value, Box<[u8]>)>> = RefCell::new(vec![Default::default(); SLOTS]);
    }
    let slot = part.map().entries().as_ptr().addr() % SLOTS;
    let is_known = RECENT.with_borrow(|recent| {
        let (known, text) = &recent[slot];
        known.is_same(part).then(|| out.extend_from_slice(text)).is_some()
    });
    if is_known {
        return;
    }
    let start = out.len();
    write(out, part);
    if out.len() - start <= MOST_BYTES {
        RECENT.with_borrow_mut(|recent| recent[slot] = (part.clone(), out[start..].into()));
    }
}

/// Indented by two spaces.
pub fn to_pretty_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    write_pretty(&mut out, value, 0);
    out
}

fn write_pretty(out: &mut Vec<u8>, value: &Value, depth: usize) {
    let (brackets, children): (_, Vec<_>) = match value {
        Value::List(list) if !list.is_empty() => (b"[]", list.iter().map(|item| (None, item)).collect()),
        Value::Map(map) if !map.is_empty() => (b"{}", map.iter().map(|(key, child)| (Some(key), child)).collect()),
        _ => return write(out, value),
    };
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    for (index, (key, child)) in children.into_iter().enumerate() {
        out.push(if index == 0 { brackets[0] } else { b',' });
        new_line(out, depth + 1);
        if let Some(key) = key {
            write_str(out, key);
            out.extend_from_slice(b": ");
        }
        write_pretty(out, child, depth + 1);
    }
    new_line(out, depth);
    out.push(brackets[1]);
}

fn write_float(out: &mut Vec<u8>, number: f64) {
    let text = match number.abs() {
        size if !size.is_finite() => "null".to_owned(),
        size if size >= 1e21 => format!("{number:e}").replace('e', "e+"),
        size if size < 1e-6 && size != 0.0 => format!("{number:e}"),
        _ => number.to_string(),
    };
    out.extend_from_slice(text.as_bytes());
}

/// Bytes that may need an escape; 0xE2 starts U+2028 and U+2029.
const SUSPECT: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = byte < 0x20 || matches!(byte as u8, b'"' | b'\\' | b'<' | b'>' | b'&' | 0xE2);
        byte += 1;
    }
    table
};

/// Whether no byte is [`SUSPECT`] or beyond ASCII, by arithmetic on eight at once.
fn is_plain_word(bytes: &[u8; 8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let word = u64::from_le_bytes(*bytes);
    // It borrows, and so sets its top bit, where a byte equals `byte` apart from the bits of `either`.
    let equals =
        |byte: u8, either: u8| ((word | (ONES * u64::from(either))) ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
    let suspects = word | word.wrapping_sub(ONES * 0x20) | equals(b'\\', 0) | equals(b'&', 4) | equals(b'>', 2);
    suspects & (ONES << 7) == 0
}

#[inline]
pub fn write_str(out: &mut Vec<u8>, text: &str) {
    let bytes = text.as_bytes();
    let is_plain = match bytes.last_chunk() {
        Some(last) => is_plain_word(last) && bytes.as_chunks().0.iter().all(is_plain_word),
        None => !bytes.iter().fold(false, |any, byte| any | SUSPECT[usize::from(*byte)]),
    };
    out.push(b'"');
    if is_plain {
        out.extend_from_slice(bytes);
    } else {
        write_escaped(out, text);
    }
    out.push(b'"');
}

fn write_escaped(out: &mut Vec<u8>, text: &str) {
    let mut rest = text;
    while let Some(index) = rest.bytes().position(|byte| SUSPECT[usize::from(byte)]) {
        out.extend_from_slice(&rest.as_bytes()[..index]);
        let mut characters = rest[index..].chars();
        match characters.next().unwrap_or_default() {
            '"' => out.extend_from_slice(b"\\\""),
            '\\' => out.extend_from_slice(b"\\\\"),
            '\n' => out.extend_from_slice(b"\\n"),
            '\r' => out.extend_from_slice(b"\\r"),
            '\t' => out.extend_from_slice(b"\\t"),
            '\u{8}' => out.extend_from_slice(b"\\b"),
            '\u{c}' => out.extend_from_slice(b"\\f"),
            escaped @ ('\0'..='\x7f' | '\u{2028}' | '\u{2029}') => drop(write!(out, "\\u{:04x}", u32::from(escaped))),
            plain => out.extend_from_slice(plain.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        rest = characters.as_str();
    }
    out.extend_from_slice(rest.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value;

    #[test]
    fn floats_and_escapes_print_as_in_go() {
        let value = value!([1.0, 0.5, 1e21, 1e-7, "a<b\n€\u{2028}"]);
        assert_eq!(value.to_string(), r#"[1,0.5,1e+21,1e-7,"a\u003cb\n€\u2028"]"#);
    }

    #[test]
    fn a_character_is_escaped_wherever_it_stands() {
        for (character, before) in ('\0'..='\u{ff}').chain(['\u{2029}']).flat_map(|it| (0..20).map(move |at| (it, at)))
        {
            let text = format!("{}{character}{}", "a".repeat(before), "b".repeat(before % 3 * 6));
            let (mut quick, mut careful) = (Vec::new(), Vec::new());
            write_str(&mut quick, &text);
            write_escaped(&mut careful, &text);
            assert_eq!(quick[1..quick.len() - 1], careful, "{text:?}");
        }
    }

    #[test]
    fn pretty_output_indents_all_but_empty_collections() {
        let text = to_pretty_vec(&value!({ "a": [1, {}], "b": [] }));
        assert_eq!(String::from_utf8(text).unwrap(), "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
    }
}
