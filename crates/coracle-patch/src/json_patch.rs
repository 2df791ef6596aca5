//! JSON patch, RFC 6902, with upstream's leniencies: an index may count from the end, and a key that a map lacks
//! reads as null, so that it can be replaced, copied and tested.

use std::borrow::Cow;

use coracle_object::{Status, Value, json};

use crate::rejected;

pub(crate) const TEST_FAILED: &str = "test failed";
const MOST_OPERATIONS: usize = 10_000;
const MOST_BYTES_COPIED: usize = 3 << 20;
/// What the JSON parser reads back.
const DEEPEST: usize = 127;

/// Runs the operations in order. If one fails, so does the whole.
pub fn json_patch(live: &Value, patch: &Value) -> Result<Value, Status> {
    check_syntax(patch).map_err(|problem| Status::bad_request(format!("error decoding patch: json: {problem}")))?;
    let count = patch.items().len();
    if count > MOST_OPERATIONS {
        let problem = format!("The allowed maximum operations in a JSON patch is {MOST_OPERATIONS}, got {count}");
        return Err(Status::new(413, "RequestEntityTooLarge", format!("Request entity too large: {problem}")));
    }
    explained_json_patch(live, patch).map_err(|_| rejected())
}

/// As [`json_patch`], for a webhook's patch: upstream tells which of its operations failed.
pub fn explained_json_patch(live: &Value, patch: &Value) -> Result<Value, String> {
    let mut document = Document { root: live.clone(), copied: 0 };
    for operation in patch.items() {
        document.run(operation).ok_or_else(|| document.explain(operation))?;
    }
    document.root.share_with(live);
    Ok(document.root)
}

fn check_syntax(patch: &Value) -> Result<(), String> {
    let mismatch =
        |value: &Value, target: &str| Err(format!("cannot unmarshal {} into Go {target}", value.type_name()));
    if patch.is_set() && patch.as_list().is_none() {
        return mismatch(patch, "value of type []handlers.jsonPatchOp");
    }
    for operation in patch.items() {
        if operation.is_set() && operation.as_map().is_none() {
            return mismatch(operation, "value of type handlers.jsonPatchOp");
        }
        for key in ["op", "path", "from"] {
            if operation[key].is_set() && operation[key].as_str().is_none() {
                return mismatch(&operation[key], &format!("struct field jsonPatchOp.{key} of type string"));
            }
        }
    }
    Ok(())
}

struct Document {
    root: Value,
    copied: usize,
}

type Pointer<'a> = [Cow<'a, str>];

impl Document {
    fn run(&mut self, operation: &Value) -> Option<()> {
        let (path, value) = (pointer(&operation["path"])?, &operation["value"]);
        match operation["op"].str() {
            "add" => self.add(&path, fitting(&path, value)?),
            "remove" => self.remove(&path).map(drop),
            "replace" => self.replace(&path, fitting(&path, value)?),
            "test" => (self.get(&path)? == value).then_some(()),
            "copy" => {
                let from = pointer(&operation["from"]).filter(|from| !from.is_empty())?;
                let value = self.get(&from)?.clone();
                self.charge(&value)?;
                self.add(&path, fitting(&path, &value)?)
            }
            "move" => {
                let from = pointer(&operation["from"])?;
                let value = self.remove(&from)?;
                if path.len() > from.len() {
                    // Measuring the depth is as much work as a copy.
                    self.charge(&value)?;
                    fitting(&path, &value)?;
                }
                self.add(&path, value)
            }
            _ => None,
        }
    }

    /// Why an operation has just failed.
    fn explain(&self, operation: &Value) -> String {
        let (kind, path) = (operation["op"].str(), operation["path"].str());
        let steps = pointer(&operation["path"]).unwrap_or_default();
        let (last, parent) = steps.split_last().map_or(("", None), |(last, parent)| (last, self.get(parent)));
        let missing = |what: String| format!("{kind} operation does not apply: doc is missing {what}: missing value");
        match (kind, parent) {
            ("test", _) if self.get(&steps).is_some() => format!("testing value {path} failed: {TEST_FAILED}"),
            ("test", _) => format!("test operation does not apply: is missing path: {path}: missing value"),
            ("copy" | "move", _) => missing(format!("from path: {}", operation["from"].str())),
            ("add" | "remove", Some(Value::List(_))) => {
                format!(
                    "error in {kind} for path: '{path}': Unable to access invalid index: {last}: invalid index referenced"
                )
            }
            ("remove", Some(Value::Map(_))) => {
                format!("error in remove for path: '{path}': Unable to remove nonexistent key: {last}: missing value")
            }
            ("add" | "remove", _) => missing(format!("path: \"{path}\"")),
            ("replace", Some(Value::List(_))) => missing(format!("key: {path}")),
            ("replace", _) => missing(format!("path: {path}")),
            _ => format!("Unexpected kind: {kind}"),
        }
    }

    fn charge(&mut self, value: &Value) -> Option<()> {
        self.copied += json::to_vec(value).len();
        (self.copied <= MOST_BYTES_COPIED).then_some(())
    }

    fn get(&self, path: &Pointer) -> Option<&Value> {
        path.iter().try_fold(&self.root, |value, step| match value {
            Value::Map(_) => Some(&value[&**step]),
            Value::List(list) => list.get(position(step, list.len())?),
            _ => None,
        })
    }

    /// A failed patch is thrown away, so the null that this leaves at a missing key is never seen.
    fn slot(&mut self, path: &Pointer) -> Option<&mut Value> {
        path.iter().try_fold(&mut self.root, |value, step| match value {
            Value::Map(map) => Some(map.entry(step)),
            Value::List(list) => position(step, list.len()).map(|index| &mut list.make_mut()[index]),
            _ => None,
        })
    }

    fn add(&mut self, path: &Pointer, value: Value) -> Option<()> {
        let (last, parent) = path.split_last()?;
        match self.slot(parent)? {
            Value::Map(map) => *map.entry(last) = value,
            Value::List(list) => {
                let index = if last == "-" { list.len() } else { position(last, list.len() + 1)? };
                list.make_mut().insert(index, value);
            }
            _ => return None,
        }
        Some(())
    }

    fn remove(&mut self, path: &Pointer) -> Option<Value> {
        let (last, parent) = path.split_last()?;
        match self.slot(parent)? {
            Value::Map(map) => map.remove(last),
            Value::List(list) => position(last, list.len()).map(|index| list.make_mut().remove(index)),
            _ => None,
        }
    }

    fn replace(&mut self, path: &Pointer, value: Value) -> Option<()> {
        // Upstream passes over a scalar in place of the whole document.
        if !path.is_empty() || matches!(value, Value::Map(_) | Value::List(_)) {
            *self.slot(path)? = value;
        }
        Some(())
    }
}

/// Whatever stands before the first slash is ignored.
fn pointer(text: &Value) -> Option<Vec<Cow<'_, str>>> {
    fn unescape(step: &str) -> Cow<'_, str> {
        if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
    }
    let text = text.as_str()?;
    (text.is_empty() || text.contains('/')).then(|| text.split('/').skip(1).map(unescape).collect())
}

fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let index = if index < 0 { length.checked_add_signed(index)? } else { index.unsigned_abs() };
    (index < length).then_some(index)
}

/// `value`, unless it would lie too deep at `path`.
fn fitting(path: &Pointer, value: &Value) -> Option<Value> {
    fn depth(value: &Value) -> usize {
        let children = value.items().iter().chain(value.map().values());
        usize::from(matches!(value, Value::Map(_) | Value::List(_))) + children.map(depth).max().unwrap_or(0)
    }
    (path.len() + depth(value) <= DEEPEST).then(|| value.clone())
}
