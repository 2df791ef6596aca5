//! An object as a flat list of fields, without those that say nothing about whether the operator did its job.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use coracle_object::text::from_base64;
use coracle_object::{Str, Value, value};
use regex::Regex;

/// A list's item is named `[NAME]`.
pub type Path = Vec<Str>;
pub type Fields = BTreeMap<Path, Value>;

/// The cluster chooses these.
const ASSIGNED: [&str; 4] = ["nodeName", "nodePort", "healthCheckNodePort", "volumeName"];
/// In a status, these tell of the way and not of the end.
const PROSE: [&str; 2] = ["message", "reason"];
const COUNTS_OF_TRIES: [&str; 4] = ["retr", "attempt", "reconcil", "restart"];

const TIME: &str = "<time>";
static VOLATILE: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uid>"),
        // As RFC 3339 has it, or in seconds to nanoseconds since 1970. A fork's resourceVersions are such a number too.
        (
            r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?|\b(1[7-9]|20)\d{8}(\d{3}){0,3}(\.\d+)?\b",
            TIME,
        ),
        (r"\b10(\.\d{1,3}){3}\b", "<ip>"),
        (r"\bcoracle-\d+\b", "<node>"),
    ]
    .map(|(pattern, name)| (Regex::new(&format!("(?-u){pattern}")).expect("a constant pattern"), name))
});

/// `only_outline` is for an object that a built-in controller made, of which an operator changes little.
pub fn comparable(object: &Value, is_custom: bool, only_outline: bool) -> Fields {
    let mut kept = match only_outline {
        true => value!({ "spec": { "resources": &object["spec"]["resources"] } }),
        false => object.clone(),
    };
    kept.set("metadata", metadata(object));
    kept.remove("apiVersion");
    kept.remove("kind");
    if !is_custom {
        kept.remove("status");
    }
    match object["kind"].str() {
        "CustomResourceDefinition" => drop(kept["spec"].remove("versions")),
        "Secret" if !is_custom => kept.edit("data", decode_values),
        _ => {}
    }
    let mut fields = Fields::new();
    flatten(&kept, &mut Path::new(), &mut fields);
    let generation = &object["metadata"]["generation"];
    let reduce = |(path, value): (Path, Value)| {
        let value = if path[0] == "status" { of_status(&path, value, generation)? } else { value };
        let is_assigned =
            path.iter().any(|name| ASSIGNED.contains(&name.as_str()) || name.starts_with("[kube-api-access-"));
        // An operator in Go drops these whenever it writes the whole object.
        let is_omitted = is_custom && value.is_zero();
        let value = steady(&value);
        (!is_assigned && !is_omitted && value != TIME).then_some((path, value))
    };
    fields.into_iter().filter_map(reduce).collect()
}

fn metadata(object: &Value) -> Value {
    let meta = object.meta();
    let mut annotations = meta.annotations().clone();
    annotations.retain(|name, _| !name.contains("kubernetes.io/") && !name.starts_with("kopf.zalando.org/"));
    let owners: Value = meta.owners().map(|owner| format!("{} {}", owner.kind(), owner.name())).collect();
    value!({
        "labels": meta.labels(),
        "annotations": annotations,
        "finalizers": &object["metadata"]["finalizers"],
        "ownerReferences": owners,
        "terminating": meta.is_terminating().then_some(true),
    })
}

fn decode_values(data: &mut Value) {
    for (_, value) in data.map_mut().iter_mut() {
        if let Some(text) = from_base64(value.str()).and_then(|bytes| String::from_utf8(bytes).ok()) {
            *value = text.into();
        }
    }
}

/// A zero, or a condition that is false, says no more than its absence does.
fn of_status(path: &Path, value: Value, generation: &Value) -> Option<Value> {
    let name = path.last()?.to_lowercase();
    if path.iter().any(|part| part == "conditions") {
        return (name == "status" && value != "False").then_some(value);
    }
    let counts_tries = value.as_int().is_some() && COUNTS_OF_TRIES.iter().any(|word| name.contains(word));
    if value.is_zero() || counts_tries || PROSE.iter().any(|word| name.ends_with(word)) {
        return None;
    }
    match name.as_str() {
        "observedgeneration" if value == *generation => Some("the current generation".into()),
        "observedgeneration" => Some("an earlier generation".into()),
        _ => Some(value),
    }
}

/// With UIDs, times, addresses and nodes replaced, and lists sorted.
fn steady(value: &Value) -> Value {
    let replaced = |text: &str| {
        let replace = |text: String, (pattern, name): &(Regex, &str)| pattern.replace_all(&text, *name).into_owned();
        VOLATILE.iter().fold(text.to_owned(), replace)
    };
    match value {
        Value::String(text) if text.contains(|c: char| c.is_ascii_digit()) => replaced(text).into(),
        Value::Int(_) | Value::Float(_) if value.as_float() > Some(1e9) && replaced(&value.to_string()) == TIME => {
            TIME.into()
        }
        Value::List(items) => {
            let mut items: Vec<_> = items.iter().map(steady).collect();
            items.sort_by(Value::total_cmp);
            items.into()
        }
        Value::Map(map) => {
            let kept = map.iter().filter(|(name, _)| !ASSIGNED.contains(&name.as_str()));
            Value::Map(kept.map(|(name, value)| (name.clone(), steady(value))).collect())
        }
        other => other.clone(),
    }
}

/// Goes into maps, and into lists whose items each have a name or type of their own.
fn flatten(value: &Value, path: &mut Path, fields: &mut Fields) {
    let named_items = |key: &str| {
        let name = |item: &Value| Some(Str::from(format!("[{}]", item[key].as_str()?)));
        let named: BTreeMap<_, _> = value.items().iter().filter_map(|item| Some((name(item)?, item))).collect();
        (named.len() == value.items().len()).then_some(named)
    };
    let children = match value {
        Value::Null => return,
        Value::Map(map) => Some(map.iter().map(|(name, child)| (name.clone(), child)).collect()),
        Value::List(_) => named_items("name").or_else(|| named_items("type")),
        _ => None,
    };
    let Some(children) = children else {
        fields.insert(path.clone(), value.clone());
        return;
    };
    for (name, child) in children {
        path.push(name);
        flatten(child, path, fields);
        path.pop();
    }
}

pub fn differing<'a>(one: &'a Fields, other: &'a Fields) -> impl Iterator<Item = &'a Path> {
    let changed = one.iter().filter(|(path, value)| other.get(*path) != Some(value)).map(|(path, _)| path);
    changed.chain(other.keys().filter(|path| !one.contains_key(*path)))
}

/// Every field that a write changed, but for those that change with any write.
pub fn changed_paths(old: &Value, new: &Value) -> Vec<Path> {
    let [old, new] = [old, new].map(|object| {
        let (mut object, mut fields) = (object.clone(), Fields::new());
        for name in ["resourceVersion", "managedFields", "generation"] {
            object["metadata"].remove(name);
        }
        flatten(&object, &mut Path::new(), &mut fields);
        fields
    });
    differing(&old, &new).cloned().collect()
}

pub fn is_same_but_for_digits(one: Option<&Value>, other: Option<&Value>) -> bool {
    let [one, other] = [one, other].map(|value| Some(value?.to_string().replace(|c: char| c.is_ascii_digit(), "")));
    one.is_some() && one == other
}

pub fn show_path(path: &[Str]) -> String {
    let dotted = path.iter().map(|name| if name.starts_with('[') { name.to_string() } else { format!(".{name}") });
    dotted.collect()
}
