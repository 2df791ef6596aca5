//! A structural schema gives every field a type outside of `allOf`, `anyOf`, `oneOf` and `not`, which only
//! constrain values. That is what lets objects be pruned and merged.

use coracle_object::{FieldError, Str, Value, value};
use coracle_schema::Shape;
use coracle_schema::custom::translate_regex;

use super::schema::{each_inside, is_stated, must_be};
use crate::check::{At, Report};

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];
const ROOT: &str = "at the root";

/// The keywords that only the structure may have, and what they must be elsewhere.
const STRUCTURE_ONLY: [(&str, &str); 13] = [
    ("type", "empty"),
    ("additionalProperties", "undefined"),
    ("default", "undefined"),
    ("title", "empty"),
    ("description", "empty"),
    ("nullable", "false"),
    (KEEPS_UNKNOWN, "false"),
    (EMBEDDED, "false"),
    (INT_OR_STRING, "false"),
    ("x-kubernetes-list-map-keys", "empty"),
    ("x-kubernetes-list-type", "undefined"),
    ("x-kubernetes-map-type", "undefined"),
    ("x-kubernetes-validations", "empty"),
];

/// Whether the schema is structural.
pub(super) fn validate(root: At) -> bool {
    let report = Report::new(&Shape::Any, false);
    let apart = report.root(&root, Value::null()).under(&root.path());
    structure(apart, ROOT);
    each_inside(apart, |keyword, _, part| {
        _ = part.when(JUNCTORS.contains(&keyword)).with(|part| complete(part, apart))
    });
    let mut errors = report.finish().errors;
    errors.sort_by_cached_key(FieldError::to_string);
    let is_structural = errors.is_empty();
    errors.into_iter().for_each(|error| root.add(error));
    is_structural
}

fn structure(node: At, place: &str) {
    node.when(node["type"] == "array").field("items").required_pointer("must be specified");
    each_inside(node, |keyword, _, child| match keyword {
        "items" => structure(child, "for specified array items"),
        "properties" | "additionalProperties" => structure(child, "for specified object fields"),
        _ => {}
    });
    for keyword in [KEEPS_UNKNOWN, EMBEDDED] {
        let flag = node.when(node[INT_OR_STRING].bool()).field(keyword);
        flag.optional().invalid("must be false if x-kubernetes-int-or-string is true");
    }
    constraints(node, is_int_or_string(&node["anyOf"]), is_int_or_string(&node["allOf"][0]["anyOf"]));

    let (kind, others) = (node.field("type"), node.field("additionalProperties").if_set());
    if node[EMBEDDED].bool() {
        must_be(kind, "object", "x-kubernetes-embedded-resource is true");
        others.forbidden("must not be used if x-kubernetes-embedded-resource is set");
        node.when(!node[KEEPS_UNKNOWN].bool()).field("properties").required_because(
            "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields",
        );
    } else if kind.is_null() && !node[INT_OR_STRING].bool() && !node[KEEPS_UNKNOWN].bool() {
        kind.missing(format_args!("must not be empty {place}"));
    }
    if place == ROOT || node[EMBEDDED].bool() {
        for (name, wanted) in [("kind", "string"), ("apiVersion", "string"), ("metadata", "object")] {
            let kind = node.field("properties").key(name).if_set().field("type");
            kind.when(*kind != wanted).invalid_as(kind.str(), format_args!("must be {wanted}"));
        }
    }
    if place == ROOT {
        others.forbidden("must not be used at the root");
        kind.optional().ensure(*kind == "object", "must be object at the root");
        root_metadata(node.field("properties").key("metadata"));
    }
}

fn root_metadata(metadata: At) {
    let is_allowed = |(keyword, held): (&Str, &Value)| match keyword.as_str() {
        "properties" => held.map().keys().all(|name| name == "name" || name == "generateName"),
        keyword => matches!(keyword, "type" | "default" | "example" | "externalDocs") || !is_stated(&metadata, keyword),
    };
    metadata
        .when(!metadata.map().iter().all(is_allowed))
        .forbidden("must not specify anything other than name and generateName, but metadata is implicitly specified");
}

/// The one way in which an alternative may name a type.
fn is_int_or_string(any_of: &Value) -> bool {
    any_of.is_set() && *any_of == value!([{ "type": "integer" }, { "type": "string" }])
}

fn constraints(node: At, skip_any_of: bool, skip_first_any_of: bool) {
    let mut first = skip_first_any_of;
    each_inside(node, |keyword, _, part| match keyword {
        "anyOf" if skip_any_of => {}
        "allOf" => only_constraints(part, std::mem::take(&mut first)),
        _ if JUNCTORS.contains(&keyword) => only_constraints(part, false),
        _ => {}
    });
    if let Some(Err(problem)) = node["pattern"].as_str().map(translate_regex) {
        node.field("pattern").invalid(format_args!("must be a valid regular expression, but isn't: {problem}"));
    }
}

fn only_constraints(node: At, skip_any_of: bool) {
    constraints(node, skip_any_of, false);
    each_inside(node, |keyword, name, child| {
        child.when(name == "metadata").forbidden("must not be specified in a nested context");
        if matches!(keyword, "items" | "properties") {
            only_constraints(child, false);
        }
    });
    // `additionalProperties: false` only constrains, so it may stand here.
    let offends = |keyword: &str| {
        is_stated(&node, keyword) && (keyword, node[keyword].as_bool()) != ("additionalProperties", Some(false))
    };
    for (keyword, state) in STRUCTURE_ONLY.into_iter().filter(|(keyword, _)| offends(keyword)) {
        node.field(keyword).forbidden(format_args!("must be {state} to be structural"));
    }
}

/// What the root's junctors speak of must be in the structure too.
fn complete(part: At, node: At) {
    if node.as_map().is_none() {
        return node.missing(format_args!("because it is defined in {}", part.path()));
    }
    each_inside(part, |keyword, name, child| match keyword {
        "items" => complete(child, node.field("items")),
        "properties" => complete(child, node.field("properties").key(name)),
        _ if JUNCTORS.contains(&keyword) => complete(child, node),
        _ => {}
    });
}
