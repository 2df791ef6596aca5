//! An object, with each field's managers beside it.

mod secrets;
mod walk;

use std::sync::Arc;

use coracle_object::resources::SECRETS;
use coracle_object::text::unless_empty;
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, json, value};
use coracle_schema::kind_shape;

use self::walk::Place;
use crate::{Id, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretValues {
    Hidden,
    Shown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fields {
    pub object: Id,
    /// Empty if the server tracks none, as before Kubernetes 1.18.
    pub managers: Vec<Manager>,
    /// Together they are the object as YAML, without `managedFields`.
    pub lines: Vec<Line>,
    pub hides_values: bool,
}

/// An entry of `managedFields`.
#[derive(Clone, Debug, PartialEq)]
pub struct Manager {
    pub name: Str,
    pub operation: Str,
    pub subresource: Str,
    pub api_version: Str,
    pub time: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Such as `.spec.containers[name="web"].image`.
    pub path: String,
    pub text: String,
    /// `None` on the line that opens a map or a list.
    pub value: Option<Value>,
    /// Indices into [`Fields::managers`].
    pub managers: Vec<usize>,
}

/// `object` is whole, as a GET gives it: the model keeps too little.
pub fn fields(resource: &Arc<Resource>, object: &Value, secrets: SecretValues) -> Fields {
    let entries = object["metadata"]["managedFields"].items();
    let mut shown = object.clone();
    shown["metadata"].remove("managedFields");
    let hides_values = resource.name == SECRETS && secrets == SecretValues::Hidden;
    if hides_values {
        secrets::hide_values(&mut shown);
    }
    let sets = entries.iter().map(|entry| &entry["fieldsV1"]).enumerate().filter(|(_, set)| !set.is_zero()).collect();
    let shape = kind_shape(&resource.api_version, &resource.kind);
    let mut lines = Vec::new();
    walk::write(&mut lines, &shown, &Place { path: String::new(), shape, sets, inherited: Vec::new() }, "");
    let manager = |entry: &Value| Manager {
        name: entry["manager"].to_str(),
        operation: entry["operation"].to_str(),
        subresource: entry["subresource"].to_str(),
        api_version: entry["apiVersion"].to_str(),
        time: entry["time"].time(),
    };
    Fields { object: Id::of(resource, object), managers: entries.iter().map(manager).collect(), lines, hides_values }
}

/// Who set a finalizer. Admission and the delete itself leave no name.
pub(crate) fn finalizer_managers(object: &Value, finalizer: &str) -> Vec<Str> {
    let is_it = |step: &Str| {
        step.strip_prefix("v:")
            .and_then(|text| json::from_slice(text.as_bytes()).ok())
            .is_some_and(|it| it == finalizer)
    };
    let entries = object["metadata"]["managedFields"].items().iter();
    let owning = entries.filter(|entry| entry["fieldsV1"]["f:metadata"]["f:finalizers"].map().keys().any(is_it));
    let mut names: Vec<_> = owning.map(|entry| entry["manager"].to_str()).filter(|name| !name.is_empty()).collect();
    names.sort();
    names.dedup();
    names
}

impl Fields {
    /// The names of a line's managers, each once.
    pub fn names(&self, line: &Line) -> Vec<&str> {
        let mut names: Vec<_> = line.managers.iter().map(|&index| self.managers[index].name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn to_value(&self) -> Value {
        let manager = |it: &Manager| {
            value!({
                "manager": &it.name,
                "operation": &it.operation,
                "subresource": unless_empty(&it.subresource),
                "apiVersion": &it.api_version,
                "time": it.time,
            })
        };
        let line = |it: &Line| value!({ "path": &it.path, "text": &it.text, "value": it.value.clone(), "managers": self.names(it) });
        value!({
            "object": self.object.to_value(),
            "managers": self.managers.iter().map(manager).collect::<Value>(),
            "fields": self.lines.iter().map(line).collect::<Value>(),
            "hidesValues": self.hides_values,
        })
    }
}
