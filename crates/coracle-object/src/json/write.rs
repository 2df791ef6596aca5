//! JSON as Go prints it: HTML characters escaped, whole floats without a fraction.

use std::cell::RefCell;
use std::collections::VecDeque;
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
                write_str(out, key);
                out.push(b':');
                if key == "fieldsV1" { write_field_set(out, child) } else { write(out, child) }
            }
            out.push(b'}');
        }
    }
}

/// Half of an object's text is its managers' field sets, which most objects of a kind share. So the last few are kept.
fn write_field_set(out: &mut Vec<u8>, set: &Value) {
    const REMEMBERED: usize = 8;
    const MOST_BYTES: usize = 16 << 10;
    thread_local! {
        static RECENT: RefCell<VecDeque<(Value, Box<[u8]>)>> = const { RefCell::new(VecDeque::new()) };
    }
    let is_known = RECENT.with_borrow(|recent| {
        recent.iter().find(|(known, _)| known.is_same(set)).map(|(_, text)| out.extend_from_slice(text)).is_some()
    });
    if is_known {
        return;
    }
    let start = out.len();
    write(out, set);
    if set.as_map().is_some() && out.len() - start <= MOST_BYTES {
        RECENT.with_borrow_mut(|recent| {
            recent.truncate(REMEMBERED - 1);
            recent.push_front((set.clone(), out[start..].into()));
        });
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

#[inline]
pub fn write_str(out: &mut Vec<u8>, text: &str) {
    // Nearly all strings are short and plain, so they are copied and checked in one pass.
    let (start, mut is_suspect) = (out.len(), false);
    out.push(b'"');
    out.extend(text.as_bytes().iter().map(|&byte| {
        is_suspect |= SUSPECT[usize::from(byte)];
        byte
    }));
    if is_suspect {
        out.truncate(start + 1);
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
    fn pretty_output_indents_all_but_empty_collections() {
        let text = to_pretty_vec(&value!({ "a": [1, {}], "b": [] }));
        assert_eq!(String::from_utf8(text).unwrap(), "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
    }
}
