//! Parameters in a path or query. Those of a query are the fields of an options type.

use coracle_schema::{Shape, Types};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Parameter {
    pub name: &'static str,
    pub place: &'static str,
    pub type_name: &'static str,
}

pub(super) const PRETTY: Parameter = Parameter { name: "pretty", place: "query", type_name: "string" };

/// The parameters that a path template names.
pub(super) fn in_path(template: &str) -> impl Iterator<Item = Parameter> {
    let named = ["name", "namespace", "path"].into_iter().filter(move |name| template.contains(&format!("{{{name}}}")));
    named.map(|name| Parameter { name, place: "path", type_name: "string" })
}

/// The fields of a struct such as `meta.v1.ListOptions` that a query can hold.
pub(super) fn in_query(types: Types, options: &str) -> Vec<Parameter> {
    let fields = types.named(options).and_then(Shape::as_struct).into_iter().flat_map(|options| &options.fields);
    fields
        .filter(|field| !matches!(field.name.as_str(), "apiVersion" | "kind"))
        .filter_map(|field| {
            let type_name = match field.shape.item().unwrap_or(&field.shape) {
                Shape::Bool => "boolean",
                Shape::Int32 | Shape::Int64 => "integer",
                Shape::String => "string",
                _ => return None,
            };
            Some(Parameter { name: &field.name, place: "query", type_name })
        })
        .collect()
}
