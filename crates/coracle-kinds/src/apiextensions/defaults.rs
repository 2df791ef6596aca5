//! A default must be a value that its own schema would accept and store unchanged.

use coracle_cel::Rules;
use coracle_object::text::aggregate;
use coracle_object::{Value, value};
use coracle_schema::custom::{Coercion, Schema, is_resource_field};

use crate::check::At;
use crate::custom::embedded;

/// Whether every default is sound.
pub(super) fn validate(root: At) -> bool {
    let before = root.error_count();
    visit(root, &Schema::of_resource(&root), true, &[]);
    root.error_count() == before
}

/// `in_meta` is the path from a resource's root, inside its apiVersion, kind or metadata. `None` is a list's item.
fn visit(node: At, schema: &Schema, is_root: bool, in_meta: &[Option<&str>]) {
    let is_resource = is_root || node["x-kubernetes-embedded-resource"].bool();
    let in_meta = if is_resource { &[] } else { in_meta };
    node.field("default").if_set().with(|default| {
        let before = default.error_count();
        check(default, schema, in_meta);
        if default.error_count() == before {
            Rules::check_default(node.release(), &node, &default.path())
                .into_iter()
                .for_each(|error| default.add(error));
        }
    });
    let below =
        |step, enters: bool| if enters || !in_meta.is_empty() { [in_meta, &[step]].concat() } else { Vec::new() };
    if let Some(items) = schema.items() {
        visit(node.field("items"), items, false, &below(None, false));
    }
    for (name, property) in node.field("properties").entries() {
        if let Some(own) = schema.property(name) {
            visit(property, own, false, &below(Some(name), is_resource && is_resource_field(name)));
        }
    }
}

fn check(default: At, schema: &Schema, in_meta: &[Option<&str>]) {
    let mut value = default.value().clone();
    let mut errors = Vec::new();
    if in_meta.is_empty() {
        match schema.coerce(&mut value, Value::null(), Coercion::Default) {
            Ok(unknown) => {
                let pruned = unknown.iter().any(|path| !path.contains("metadata."));
                default.when(pruned).invalid_as(default.value(), "must not have unknown fields");
                errors = embedded::validate(schema, &value, Some(&default.path()));
            }
            Err(problem) => return default.invalid_as(default.value(), problem),
        }
    } else if let Some(problem) = metadata_problem(&value, in_meta) {
        return default.invalid_as(value, format_args!("must result in valid metadata: {problem}"));
    }
    if errors.is_empty() {
        errors = schema.validate(default.release(), &default, None, &default.path());
    }
    errors.into_iter().for_each(|error| default.add(error));
}

/// Judges a default for a piece of metadata by a resource that has nothing else.
fn metadata_problem(default: &Value, path: &[Option<&str>]) -> Option<String> {
    let wrap = |inner: Value, step: &Option<&str>| match step {
        Some(name) => value!({ (*name): inner }),
        None => value!([inner]),
    };
    let mut resource = path.iter().rev().fold(default.clone(), wrap);
    resource.set_default("apiVersion", "validation/v1");
    resource.set_default("kind", "Validation");
    let schema = Schema::of_resource(&value!({ "x-kubernetes-embedded-resource": true }));
    match schema.coerce(&mut resource, Value::null(), Coercion::Default) {
        Ok(_) => Some(aggregate(embedded::validate(&schema, &resource, Some("")))).filter(|text| !text.is_empty()),
        Err(problem) => Some(problem.to_string()),
    }
}
