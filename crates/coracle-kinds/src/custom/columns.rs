//! A custom resource's printer columns.

use coracle_object::text::go_value;
use coracle_object::time::Timestamp;
use coracle_object::{Value, value};

use super::json_path::JsonPath;
use crate::table::{self, AGE, NAME};

/// The columns after the name: each one's definition, and the path to its cells.
pub(super) struct Columns(Vec<(Value, JsonPath)>);

impl Columns {
    /// A path that does not parse ends the table there.
    pub(super) fn compile(declared: &[Value]) -> Columns {
        let age = [
            value!({ "name": AGE.name, "type": "date", "description": AGE.description, "jsonPath": ".metadata.creationTimestamp" }),
        ];
        let compile = |column: &Value| {
            let path = column["jsonPath"].str();
            let mut definition = value!({
                "name": column["name"].str(),
                "type": column["type"].str(),
                "format": column["format"].str(),
                "description": &column["description"],
                "priority": column["priority"].int(),
            });
            definition
                .set_default("description", format!("Custom resource definition column (in JSONPath format): {path}"));
            Some((definition, JsonPath::parse(path)?))
        };
        Columns(if declared.is_empty() { &age } else { declared }.iter().map_while(compile).collect())
    }

    pub(super) fn definitions(&self) -> Vec<Value> {
        std::iter::once(NAME.definition()).chain(self.0.iter().map(|(definition, _)| definition.clone())).collect()
    }

    pub(super) fn cells(&self, object: &Value, now: Timestamp) -> Value {
        let cell = |(definition, path): &(Value, JsonPath)| {
            path.first(object).map_or(Value::Null, |found| cell(definition["type"].str(), found, now))
        };
        std::iter::once((NAME.cell)(object, now)).chain(self.0.iter().map(cell)).collect()
    }
}

fn cell(column_type: &str, found: &Value, now: Timestamp) -> Value {
    match (column_type, found) {
        ("string", Value::Null) => "<no value>".into(),
        ("string", Value::Map(_) | Value::List(_)) => found.to_string().into(),
        ("string", _) => go_value(found).into(),
        ("integer", Value::Float(number)) => (*number as i64).into(),
        ("integer" | "number", Value::Int(_)) | ("number", Value::Float(_)) | ("boolean", Value::Bool(_)) => {
            found.clone()
        }
        ("date", Value::String(text)) if text.is_empty() || text == "null" || found.time().is_some() => {
            table::age(found, now).into()
        }
        ("date", Value::String(_)) => "<invalid>".into(),
        _ => Value::Null,
    }
}
