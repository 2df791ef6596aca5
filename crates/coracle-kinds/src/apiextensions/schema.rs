//! A version's OpenAPI schema, checked in stages: each runs only on a schema that the one before could make sense of.

use coracle_cel::Rules;
use coracle_object::Value;
use coracle_schema::{Shape, built_in};

use super::{defaults, keywords, list_types, structural};
use crate::check::At;

/// The keywords that may not stand at a root from which the status is taken apart.
const NOT_ABOVE_STATUS: &str = "id $schema $ref nullable default enum maxProperties minProperties allOf oneOf anyOf not \
    additionalProperties patternProperties dependencies additionalItems definitions x-kubernetes-embedded-resource \
    x-kubernetes-int-or-string x-kubernetes-list-map-keys x-kubernetes-list-type x-kubernetes-map-type";

pub(super) fn validate(root: At, has_status: bool) {
    let is_known = root.old().is_set() && !root.changed();
    let before = root.error_count();
    if has_status {
        above_status(root);
    }
    root.field("nullable").optional().forbidden("nullable cannot be true at the root");
    let unreadable = nodes(&root).find_map(unsupported);
    let sound = unreadable.is_none() && structural::validate(root) && defaults::validate(root);
    keywords::validate(root);
    if let Some(problem) = unreadable.filter(|_| root.error_count() == before) {
        root.invalid_as("", problem);
    }
    if sound {
        Rules::compile(root.release(), &root)
            .problems(&root.path(), is_known)
            .into_iter()
            .for_each(|error| root.add(error));
    } else {
        malformed_rules(root);
    }
    list_types::keys_are_always_set(root);
}

fn malformed_rules(node: At) {
    each_inside(node, |_, _, child| malformed_rules(child));
    if node["x-kubernetes-validations"].is_set() {
        Rules::malformed(node.release(), &node, &node.path()).into_iter().for_each(|error| node.add(error));
    }
}

fn above_status(root: At) {
    let first = NOT_ABOVE_STATUS.split(' ').position(|keyword| root[keyword].is_set());
    // Upstream stops at the first offence in the order of its own fields, where three come before the type.
    if root["type"].is_set() && root["type"] != "object" && first.is_none_or(|position| position > 2) {
        root.field("type").invalid(
            r#"only "object" is allowed as the type at the root of the schema if the status subresource is enabled"#,
        );
    } else if first.is_some() {
        root.invalid(
            "only [Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength MinLength \
             Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example \
             XPreserveUnknownFields XValidations] fields are allowed at the root of the schema if the status \
             subresource is enabled",
        );
    }
}

/// Why a node cannot be part of a structural schema at all.
fn unsupported(node: &Value) -> Option<String> {
    let keywords = ["id", "$schema", "$ref", "patternProperties", "dependencies", "additionalItems", "definitions"];
    if let Some(keyword) = keywords.into_iter().find(|keyword| is_stated(node, keyword)) {
        return Some(format!("OpenAPIV3Schema '{}' is not supported", keyword.replace("$schema", "schema")));
    }
    if node["x-kubernetes-preserve-unknown-fields"].as_bool() == Some(false) {
        return Some("internal error: 'x-kubernetes-preserve-unknown-fields' must be true or undefined".to_owned());
    }
    node["items"].as_list().map(|_| "OpenAPIV3Schema 'items' must be a schema, but is an array".to_owned())
}

/// Whether a node has the keyword, and if that takes a list or map, something in it.
pub(super) fn is_stated(node: &Value, keyword: &str) -> bool {
    let shape = || built_in("apiextensions.v1.JSONSchemaProps")?.child(keyword);
    let held = &node[keyword];
    held.is_set() && !(held.is_zero() && matches!(shape(), Some(Shape::List(_) | Shape::Map(_))))
}

const HOLDS_ONE: [&str; 3] = ["additionalProperties", "not", "items"];
const HOLDS_LIST: [&str; 4] = ["allOf", "oneOf", "anyOf", "items"];
const HOLDS_MAP: [&str; 3] = ["properties", "definitions", "dependencies"];

/// A schema and all those inside it.
pub(super) fn nodes(root: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        for (keyword, held) in node.map().iter().filter(|(_, held)| matches!(held, Value::Map(_) | Value::List(_))) {
            let keyword = keyword.as_str();
            match held {
                Value::List(list) if HOLDS_LIST.contains(&keyword) => pending.extend(list.iter()),
                Value::Map(map) if HOLDS_MAP.contains(&keyword) => pending.extend(map.values()),
                Value::Map(_) if HOLDS_ONE.contains(&keyword) => pending.push(held),
                _ => {}
            }
        }
        Some(node)
    })
}

/// Visits the schemas right inside a node, each with the keyword that holds it and its name there, if it has one.
pub(super) fn each_inside<'a>(node: At<'a>, mut visit: impl FnMut(&str, &str, At<'a>)) {
    let present = |keyword: &&str| node[*keyword].is_set();
    for keyword in HOLDS_MAP.into_iter().filter(present) {
        node.field(keyword).entries().for_each(|(name, child)| visit(keyword, name, child));
    }
    for keyword in HOLDS_ONE.into_iter().filter(|keyword| node[*keyword].as_map().is_some()) {
        visit(keyword, "", node.field(keyword));
    }
    for keyword in HOLDS_LIST.into_iter().filter(present) {
        node.field(keyword).each(|child| visit(keyword, "", child));
    }
}

/// Reports a keyword whose value is not the one that another keyword calls for.
pub(super) fn must_be(at: At, wanted: &str, condition: &str) {
    match at.as_str() {
        Some(found) if found == wanted => {}
        Some(_) => at.invalid(format_args!("must be {wanted} if {condition}")),
        None => at.missing(format_args!("must be {wanted} if {condition}")),
    }
}
