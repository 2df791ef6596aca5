//! One step of a path, as FieldsV1 spells it: `f:name`, `k:{"key":1}`, `v:"value"` or `i:0`.

use std::cell::RefCell;
use std::hash::BuildHasher as _;

use coracle_object::text::quote;
use coracle_object::{Str, Value, json};
use coracle_schema::{ListKind, ListShape};
use rustc_hash::FxBuildHasher;

const REMEMBERED: usize = 1024;
const LONGEST_REMEMBERED: usize = 128;

thread_local! {
    /// A buffer to spell in, and recent steps by their hash. Nearly every step recurs, so few are allocated.
    static SPELLER: RefCell<(Vec<u8>, Vec<Str>)> = RefCell::new((Vec::new(), vec![Str::new(); REMEMBERED]));
}

fn spell(prefix: &[u8], write: impl FnOnce(&mut Vec<u8>)) -> Str {
    SPELLER.with_borrow_mut(|(buffer, recent)| {
        buffer.clear();
        buffer.extend_from_slice(prefix);
        write(buffer);
        if buffer.len() > LONGEST_REMEMBERED {
            return String::from_utf8_lossy(&std::mem::take(buffer)).as_ref().into();
        }
        let slot = &mut recent[FxBuildHasher.hash_one(&*buffer) as usize % REMEMBERED];
        if slot.as_bytes() != buffer.as_slice() {
            *slot = String::from_utf8_lossy(buffer).as_ref().into();
        }
        slot.clone()
    })
}

pub(crate) fn field(name: &str) -> Str {
    spell(b"f:", |out| out.extend_from_slice(name.as_bytes()))
}

pub(crate) fn field_name(step: &str) -> Option<&str> {
    step.strip_prefix("f:")
}

/// The step to an item of a set or a keyed list, or why the item has none.
pub(crate) fn item(list: &ListShape, item: &Value) -> Result<Str, String> {
    let problem = match (&list.kind, item) {
        (ListKind::Keyed(names), Value::Map(_)) => return keyed_item(list, names, item),
        (ListKind::Keyed(_), Value::Null) => "associative list with keys may not have a null element",
        (ListKind::Keyed(_), _) => "associative list with keys may not have non-map elements",
        (_, Value::Map(_)) => "associative list without keys has an element that's a map type",
        (_, Value::List(_)) => "not supported: associative list with lists as elements",
        (_, Value::Null) => "associative list without keys has an element that's an explicit null",
        (_, scalar) => return Ok(spell(b"v:", |out| json::write(out, scalar))),
    };
    Err(problem.to_owned())
}

fn keyed_item(list: &ListShape, names: &[Str], item: &Value) -> Result<Str, String> {
    if !names.is_sorted() {
        let mut sorted = names.to_vec();
        sorted.sort();
        return keyed_item(list, &sorted, item);
    }
    let default = |name: &str| Some(&list.item.as_struct()?.field(name)?.default).filter(|value| value.is_set());
    let mut keys = names.iter().filter_map(|name| Some((name, item.get(name).or_else(|| default(name))?))).peekable();
    if keys.peek().is_none() {
        let names = names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(" ");
        return Err(format!(
            "associative list with keys has an element that omits all key fields [{names}] \
             (and doesn't have default values for any key fields)"
        ));
    }
    Ok(spell(b"k:", |out| {
        for (index, (name, value)) in keys.enumerate() {
            out.push(if index == 0 { b'{' } else { b',' });
            json::write_str(out, name);
            out.push(b':');
            json::write(out, value);
        }
        out.push(b'}');
    }))
}

/// A client's step in our spelling. One of an unknown sort is passed over.
pub(crate) fn canonical(step: &Str) -> Result<Option<Str>, String> {
    let (prefix, rest) = match step.as_bytes() {
        [_, b':', rest @ ..] => (&step.as_bytes()[..2], rest),
        [] | [_] => return Err("key must be 2 characters long:".to_owned()),
        _ => return Err(format!("missing colon: {step}")),
    };
    match prefix {
        b"f:" => Ok(Some(step.clone())),
        b"k:" | b"v:" | b"i:" => match (prefix, json::from_slice(rest).map_err(|error| error.problem)?) {
            (b"k:", value @ Value::Map(_)) | (b"i:", value @ Value::Int(_)) | (b"v:", value) => {
                Ok(Some(spell(prefix, |out| json::write(out, &value))))
            }
            _ => Err(format!("malformed path element: {step}")),
        },
        _ => Ok(None),
    }
}

fn payload(step: &str) -> Value {
    json::from_slice(step.as_bytes().get(2..).unwrap_or_default()).unwrap_or_default()
}

/// The step as messages print it.
pub(crate) fn show(step: &str) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), quote);
    match step.split_at_checked(2) {
        Some(("f:", name)) => format!(".{name}"),
        Some(("k:", _)) => {
            let keys = payload(step);
            let keys: Vec<_> = keys.map().iter().map(|(name, value)| format!("{name}={}", plain(value))).collect();
            format!("[{}]", keys.join(","))
        }
        Some(("v:", _)) => format!("[={}]", plain(&payload(step))),
        _ => format!("[{}]", payload(step)),
    }
}

/// Orders list items by value, so that port 80 comes before port 443.
pub(crate) fn rank(step: &str) -> Vec<(Str, i64, Str)> {
    let part = |name: &str, value: &Value| (name.into(), value.int(), value.to_str());
    match if field_name(step).is_some() { Value::Null } else { payload(step) } {
        Value::Map(keys) => keys.iter().map(|(name, value)| part(name, value)).collect(),
        other => vec![part("", &other)],
    }
}
