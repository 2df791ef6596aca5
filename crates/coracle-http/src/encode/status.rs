//! A Status as JSON, with its keys in upstream's order: clients put its text into their errors, and tests compare it.

use coracle_object::{Value, json};

use super::close;

/// The keys of each struct in a Status, by the key that leads to it.
fn keys_under(key: &str) -> &'static [&'static str] {
    match key {
        "metadata" => &["selfLink", "resourceVersion", "continue", "remainingItemCount"],
        "details" => &["name", "group", "kind", "uid", "causes", "retryAfterSeconds"],
        "causes" => &["reason", "message", "field"],
        _ => &["kind", "apiVersion", "metadata", "status", "message", "reason", "details", "code"],
    }
}

pub(super) fn is_status(value: &Value) -> bool {
    value["kind"] == "Status" && value["apiVersion"] == "v1"
}

pub(crate) fn to_json(status: &Value, pretty: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    write(&mut out, "", status, pretty.then_some(0));
    out
}

/// `depth` is `None` for output on one line.
fn write(out: &mut Vec<u8>, key: &str, value: &Value, depth: Option<usize>) {
    let new_line = |out: &mut Vec<u8>, depth: Option<usize>| {
        if let Some(depth) = depth {
            out.push(b'\n');
            out.resize(out.len() + 2 * depth, b' ');
        }
    };
    let (brackets, children): (_, Vec<(Option<&str>, &Value)>) = match value {
        Value::List(items) if !items.is_empty() => (b"[]", items.iter().map(|item| (None, item)).collect()),
        Value::Map(map) if !map.is_empty() => {
            (b"{}", keys_under(key).iter().filter_map(|name| Some((Some(*name), map.get(name)?))).collect())
        }
        _ => return json::write(out, value),
    };
    let inner = depth.map(|depth| depth + 1);
    out.push(brackets[0]);
    for (name, child) in children {
        new_line(out, inner);
        if let Some(name) = name {
            json::write_str(out, name);
            out.extend_from_slice(if depth.is_some() { b": " } else { b":" });
        }
        write(out, name.unwrap_or(key), child, inner);
        out.push(b',');
    }
    close(out, b"");
    new_line(out, depth);
    out.push(brackets[1]);
}
