//! The OpenAPI keywords that a definition may not use, or not everywhere.

use coracle_object::Value;
use coracle_schema::custom::is_resource_field;

use super::list_types;
use super::schema::{each_inside, is_stated};
use crate::check::At;

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    is_root: bool,
    /// Inside a resource's apiVersion, kind or metadata.
    in_meta: bool,
    /// Where this is, if it is somewhere that takes no default.
    no_defaults: Option<&'a str>,
}

pub(super) fn validate(root: At) {
    visit(root, Place { is_root: true, ..Place::default() });
}

fn visit(node: At, place: Place) {
    own_keywords(node, place);
    let is_resource = place.is_root || node["x-kubernetes-embedded-resource"].bool();
    each_inside(node, |keyword, name, child| {
        let (mut below, top_level) =
            (Place { is_root: false, ..place }, is_resource_field(name).then(|| format!("in top-level {name}")));
        if keyword == "properties" && is_resource && top_level.is_some() {
            below.in_meta = true;
            below.no_defaults = top_level.as_deref().filter(|_| place.is_root).or(place.no_defaults);
        } else if keyword == "additionalProperties" && place.in_meta {
            below.no_defaults = Some("inside additionalProperties applying to object metadata");
        }
        visit(child, below);
    });
    let keeps_unknown = node.field("x-kubernetes-preserve-unknown-fields");
    keeps_unknown.if_set().ensure(keeps_unknown.bool(), "must be true or undefined");
    list_types::validate(node);
}

fn own_keywords(node: At, place: Place) {
    let kind = node.field("type");
    kind.optional().one_of(&["array", "boolean", "integer", "number", "object", "string"]);
    if let Some(place) = place.no_defaults {
        node.field("default").if_set().forbidden(format_args!("must not be set {place}"));
    }
    for keyword in ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"] {
        let is_used = is_stated(node.value(), keyword) || (keyword == "dependencies" && node[keyword].is_set());
        node.when(is_used).field(keyword).forbidden(format_args!("{keyword} is not supported"));
    }
    kind.when(*kind == "null").forbidden("type cannot be set to null, use nullable as an alternative");
    node.when(node["items"].as_list().is_some())
        .field("items")
        .forbidden("items must be a schema object and not an array");
    let embedded = node.when(place.in_meta).field("x-kubernetes-embedded-resource");
    embedded.optional().forbidden("must not be used inside of resource meta");
    let unique = node.field("uniqueItems").optional();
    unique.forbidden("uniqueItems cannot be set to true since the runtime complexity becomes quadratic");
    let limits_others = matches!(node["additionalProperties"], Value::Map(_) | Value::Bool(false));
    let others = node.when(limits_others && !node["properties"].is_zero()).field("additionalProperties");
    others.forbidden("additionalProperties and properties are mutual exclusive");
}
