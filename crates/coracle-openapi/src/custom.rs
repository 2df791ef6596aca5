//! The schemas of custom resources, as a CRD's `openAPIV3Schema` is published.

use coracle_object::{List, Map, Value, value};

use super::Published;
use super::definitions::{Definitions, definition_name, group_version_kind, non_empty};
use super::dialect::Dialect;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// References to the schemas of a custom resource and of its list.
pub(super) fn define(resource: &Published, definitions: &mut Definitions) -> (Value, Value) {
    let (info, version) = (&resource.info, &resource.crd_version);
    let field_path = |field: &Value| value!({ "fieldPath": field["jsonPath"].str().trim_start_matches('.') });
    let selectable = non_empty(version["selectableFields"].items().iter().map(field_path).collect::<List>());
    let reversed = info.group.rsplit('.').collect::<Vec<_>>().join(".");
    let define = |definitions: &mut Definitions, kind: &str, mut schema: Value| {
        schema.set("x-kubernetes-group-version-kind", value!([group_version_kind(&info.group, &info.version, kind)]));
        schema.set("x-kubernetes-selectable-fields", selectable.clone());
        definitions.define(format!("{reversed}.{}.{kind}", info.version), |_, _| schema)
    };

    let root = version.at("schema.openAPIV3Schema");
    let mut object = value!({ "type": "object" });
    if root.is_set() && !(definitions.dialect == Dialect::V2 && root[PRESERVE].bool()) {
        object = publish(root, definitions);
        add_type_and_metadata(&mut object, "meta.v1.ObjectMeta", definitions);
    }
    let object = define(definitions, &info.kind, object);

    let mut list = value!({
        "description": format!("{} is a list of {}", info.list_kind, info.kind),
        "type": "object",
        "required": ["items"],
        "properties": { "items": { "type": "array", "items": object.clone() } },
    });
    add_type_and_metadata(&mut list, "meta.v1.ListMeta", definitions);
    (object, define(definitions, &info.list_kind, list))
}

fn add_type_and_metadata(schema: &mut Value, metadata: &str, definitions: &mut Definitions) {
    let reference = definitions.built_in(metadata);
    let properties = &mut schema["properties"];
    for field in ["apiVersion", "kind"] {
        let description = definitions.description(&definition_name("meta.v1.Status"), field);
        properties.set(field, value!({ "type": "string", "description": description }));
    }
    let like = definition_name(if metadata.ends_with("ListMeta") { "meta.v1.Status" } else { "core.v1.Pod" });
    let notes = value!({ "description": definitions.description(&like, "metadata") });
    properties.set("metadata", definitions.dialect.annotate(reference, &notes));
}

fn publish(source: &Value, definitions: &mut Definitions) -> Value {
    let Some(keywords) = source.as_map() else { return source.clone() };
    let mut keywords = keywords.clone();
    keywords.retain(|keyword, _| !matches!(keyword.as_str(), "example" | "externalDocs" | "$schema" | "id"));
    let mut schema = Value::from(keywords);
    match definitions.dialect {
        Dialect::V2 => loosen_for_v2(&mut schema),
        Dialect::V3 => spell_out_int_or_string(&mut schema),
    }

    let properties = schema["properties"].map().iter().map(|(name, child)| (name.clone(), publish(child, definitions)));
    schema.set("properties", non_empty(properties.collect::<Map>()));
    for keyword in ["items", "additionalProperties"] {
        schema.edit(keyword, |child| *child = publish(child, definitions));
    }
    if schema["x-kubernetes-embedded-resource"].bool()
        && !(definitions.dialect == Dialect::V2 && schema[PRESERVE].bool())
    {
        add_type_and_metadata(&mut schema, "meta.v1.ObjectMeta", definitions);
        let missing = ["kind", "apiVersion"]
            .map(Value::from)
            .into_iter()
            .filter(|name| !source["required"].items().contains(name));
        schema["required"].items_mut().extend(missing);
    }
    schema
}

/// Old clients validate by v2, which has no nulls, choices or open objects: it must accept all that the server does.
fn loosen_for_v2(schema: &mut Value) {
    let nullable = |schema: &Value| schema["nullable"].bool();
    let is_nullable = nullable(schema);
    if is_nullable || schema[PRESERVE].bool() {
        schema.remove("items");
        schema.remove("properties");
        if is_nullable || matches!(schema["type"].str(), "object" | "array") {
            schema.remove("type");
        }
    }
    let may_be_null = |name: &str| nullable(&schema["properties"][name]) || nullable(&schema["additionalProperties"]);
    let required: List = schema["required"].strings().filter(|name| !may_be_null(name)).collect();
    schema.set("required", non_empty(required));
    for keyword in ["allOf", "anyOf", "oneOf", "not", "nullable", "default"] {
        schema.remove(keyword);
    }
}

fn spell_out_int_or_string(schema: &mut Value) {
    if !schema["x-kubernetes-int-or-string"].bool() {
        return;
    }
    let choice = value!([{ "type": "integer" }, { "type": "string" }]);
    match &schema["anyOf"] {
        given if *given == choice || schema["allOf"][0]["anyOf"] == choice => {}
        Value::Null => schema.set("anyOf", choice),
        _ => schema["allOf"].items_mut().insert(0, value!({ "anyOf": choice })),
    }
}
