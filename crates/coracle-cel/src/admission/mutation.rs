//! What a mutation has built, as JSON.

use coracle_object::text::{quote, to_base64};
use coracle_object::{Value, value};

use crate::eval::Error;
use crate::library::describe;
use crate::value::{Dict, Seq, Val};

/// No object that is any deeper could be stored.
const DEEPEST: usize = 127;

/// How much of CEL's data has a form in JSON.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Bytes, times and durations become strings.
    Patch,
    /// Only strings, integers, doubles, booleans and collections.
    Configuration,
    /// Upstream converts only one level of a list or map literal, so one that holds another is refused.
    InCollection,
}

pub(super) fn apply_configuration(object: &Val) -> Result<Value, String> {
    let unfit = |why| format!("error applying patch: failed to convert patch object to typed object: {why}");
    let configuration = to_json(object, Form::Configuration, "", 0).map_err(unfit)?;
    check_type_names(object).map(|()| configuration)
}

/// The outer error is one that upstream meets while it evaluates.
pub(super) fn json_patch(operations: &Seq) -> Result<Result<Value, String>, Error> {
    let mut patch = Vec::new();
    for operation in operations.iter() {
        let Val::Map(fields) = operation else { return Err(Error::NoOverload) };
        let mut written = value!({ "op": "", "path": "" });
        for name in ["op", "path", "from"] {
            match fields.field(&name.into()) {
                Some(Val::Text(text)) => written.set(name, text),
                Some(other) => {
                    return Err(
                        format!("unexpected type {} for JSONPatchType '{name}' field", other.type_name()).into()
                    );
                }
                None => {}
            }
        }
        if let Some(value) = fields.field(&"value".into()) {
            let unfit =
                |why| format!("JSONPath valueExpression evaluated to a type that could not marshal to JSON: {why}");
            let json = to_json(&value, Form::Patch, "value", 0).map_err(unfit);
            match json.and_then(|json| check_type_names(&value).map(|()| json)) {
                Ok(json) => written.set("value", json),
                Err(problem) => return Ok(Err(problem)),
            }
        }
        patch.push(written);
    }
    Ok(Ok(patch.into()))
}

fn to_json(value: &Val, form: Form, path: &str, depth: usize) -> Result<Value, String> {
    if depth > DEEPEST {
        return Err(format!("the value is more than {DEEPEST} levels deep"));
    }
    let (is_patch, holds_collections) = (form == Form::Patch, form != Form::InCollection);
    let within = |is_object: bool| match form {
        Form::Patch => Form::Patch,
        _ if is_object => Form::Configuration,
        _ => Form::InCollection,
    };
    Ok(match value {
        Val::Bool(flag) => (*flag).into(),
        Val::Int(number) => (*number).into(),
        Val::Double(number) if number.fract() == 0.0 && number.abs() < 1e15 => (*number as i64).into(),
        Val::Double(number) if number.is_finite() => Value::Float(*number),
        Val::Text(text) => text.into(),
        Val::Optional(Some(inner)) => return to_json(inner, form, path, depth + 1),
        Val::Optional(None) if !is_patch => Value::Null,
        Val::Null if is_patch => Value::Null,
        Val::Uint(number) if is_patch => i64::try_from(*number).map_or_else(|_| number.to_string().into(), Value::Int),
        Val::Bytes(bytes) if is_patch => to_base64(bytes).into(),
        Val::Duration(_) | Val::Time(..) if is_patch => describe(value).into(),
        Val::Map(Dict::Stored(map, _)) => Value::Map(map.clone()),
        Val::List(list) if let Some(stored) = list.as_stored() => Value::List(stored.clone()),
        Val::List(list) if holds_collections => {
            let item = |(index, item)| to_json(&item, within(false), &format!("{path}[{index}]"), depth + 1);
            list.iter().enumerate().map(item).collect::<Result<Vec<_>, _>>()?.into()
        }
        Val::Map(map) if holds_collections || map.type_name().is_some() => {
            let mut entries = Value::empty_map();
            for (key, entry) in map.iter() {
                let Val::Text(key) = key else {
                    return Err(format!("{path}: a map's key is of type {}, not string", key.type_name()));
                };
                let form = within(map.type_name().is_some());
                entries[key.as_str()] = to_json(&entry, form, &format!("{path}.{key}"), depth + 1)?;
            }
            entries
        }
        Val::List(_) | Val::Map(_) => return Err(format!("{path}: a list or map cannot hold another, only an Object")),
        other => return Err(format!("{path}: a value of type {} cannot be used here", other.type_name())),
    })
}

/// Each object within another must be named for the fields that lead to it, as `Object.spec.containers`.
fn check_type_names(root: &Val) -> Result<(), String> {
    fn visit(value: &Val, expected: &str, problems: &mut Vec<String>) {
        match value {
            Val::List(list) if list.as_stored().is_none() => {
                list.iter().for_each(|item| visit(&item, expected, problems))
            }
            Val::Map(map @ Dict::Computed(_)) => {
                problems.extend(map.type_name().filter(|name| *name != expected).map(|name| {
                    let (name, expected) = (quote(name), quote(expected));
                    format!("unexpected type name {name}, expected {expected}, which matches field name path from root Object type")
                }));
                for (key, entry) in map.iter() {
                    match map.type_name() {
                        Some(_) => visit(&entry, &format!("{expected}.{}", describe(&key)), problems),
                        None => visit(&entry, expected, problems),
                    }
                }
            }
            _ => {}
        }
    }
    let mut problems = Vec::new();
    if let Val::Map(object) = root
        && let Some(name) = object.type_name()
    {
        visit(root, name, &mut problems);
    }
    if problems.is_empty() { Ok(()) } else { Err(format!("type mismatch: {}", problems.join("\n"))) }
}
