//! How OpenAPI v2 and v3 each spell the same routes and schemas.

use coracle_object::{List, Map, Value, value};
use coracle_release::Version;

use super::definitions::non_empty;
use super::operations::{MediaTypes, Operation};
use super::parameters::Parameter;
use super::routes::Route;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    V2,
    V3,
}

impl Dialect {
    pub fn reference(self, name: &str) -> Value {
        let folder = if self == Dialect::V2 { "definitions" } else { "components/schemas" };
        value!({ "$ref": format!("#/{folder}/{name}") })
    }

    /// Adds keywords to a schema. v3 allows none beside a reference, and v2 is published without defaults.
    pub fn annotate(self, mut schema: Value, notes: &Value) -> Value {
        if self == Dialect::V3 && schema["$ref"].is_set() && !notes.is_zero() {
            schema = value!({ "allOf": [schema] });
        }
        for (keyword, note) in notes.map().iter().filter(|(keyword, _)| self == Dialect::V3 || *keyword != "default") {
            schema.set(keyword, note.clone());
        }
        schema
    }

    pub fn document(self, version: Version, routes: &[Route], schemas: Map, all_custom: bool) -> Value {
        let paths: Map = routes.iter().map(|route| (route.path.as_str(), self.path_item(route))).collect();
        let info = value!({ "title": "Kubernetes", "version": version.to_string() });
        let schemes = value!({ "BearerToken": { "type": "apiKey", "name": "authorization", "in": "header" } });
        match self {
            Dialect::V2 => value!({
                "swagger": "2.0",
                "info": info,
                "paths": paths,
                "definitions": schemas,
                "securityDefinitions": schemes,
                "security": [{ "BearerToken": [] }],
            }),
            Dialect::V3 => value!({
                "openapi": "3.0.0",
                "info": if all_custom { value!({ "title": "Kubernetes CRD Swagger", "version": "v0.1.0" }) } else { info },
                "paths": paths,
                "components": { "schemas": non_empty(schemas), "securitySchemes": (!all_custom).then_some(schemes) },
            }),
        }
    }

    fn path_item(self, route: &Route) -> Value {
        let mut item = value!({ "parameters": non_empty(self.parameters(None, &route.parameters)) });
        for operation in &route.operations {
            item.set(operation.method, self.operation(operation));
        }
        item
    }

    fn operation(self, operation: &Operation) -> Value {
        let Operation { body, consumes, produces, reply, .. } = operation;
        let required = (operation.method != "delete").then_some(true);
        let mut spelt = value!({
            "operationId": operation.id.as_str(),
            "tags": [operation.tag.as_str()],
            "x-kubernetes-action": operation.action,
            "x-kubernetes-group-version-kind": operation.kind.clone(),
        });
        let mut body_parameter = None;
        let success = match self {
            Dialect::V2 => {
                spelt.set("consumes", non_empty(consumes.iter().copied().collect::<List>()));
                spelt.set("produces", produces.iter().copied().collect::<List>());
                spelt.set("schemes", value!(["https"]));
                let parameter =
                    || value!({ "name": "body", "in": "body", "required": required, "schema": body.clone() });
                body_parameter = body.is_set().then(parameter);
                value!({ "schema": reply.clone() })
            }
            Dialect::V3 => {
                let request = || value!({ "content": content(consumes, body), "required": required });
                spelt.set("requestBody", body.is_set().then(request));
                value!({ "content": content(produces, reply) })
            }
        };
        spelt.set("parameters", non_empty(self.parameters(body_parameter, &operation.parameters)));

        let responses = &mut spelt["responses"];
        for (code, meaning) in operation.codes.iter().map(|code| (code, meaning(code))) {
            responses.set(code, self.annotate(success.clone(), &value!({ "description": meaning })));
        }
        responses.set("401", value!({ "description": "Unauthorized" }));
        spelt
    }

    fn parameters(self, body: Option<Value>, parameters: &[Parameter]) -> List {
        let spell = |parameter: &Parameter| {
            let schema = value!({ "type": parameter.type_name, "uniqueItems": true });
            let mut spelt = if self == Dialect::V2 { schema } else { value!({ "schema": schema }) };
            spelt.set("name", parameter.name);
            spelt.set("in", parameter.place);
            spelt.set("required", (parameter.place == "path").then_some(true));
            spelt
        };
        body.into_iter().chain(parameters.iter().map(spell)).collect()
    }
}

fn content(media_types: MediaTypes, schema: &Value) -> Map {
    let media = value!({ "schema": schema.clone() });
    media_types.iter().map(|media_type| (*media_type, media.clone())).collect()
}

fn meaning(code: &str) -> &'static str {
    match code {
        "201" => "Created",
        "202" => "Accepted",
        _ => "OK",
    }
}
