//! What each verb of a resource takes and returns.

use coracle_object::{Str, Value, join_api_version, value};
use coracle_schema::{Shape, SubresourceInfo, Types};

use super::definitions::{Definitions, group_version_kind};
use super::discovery;
use super::parameters::{PRETTY, Parameter, in_query};

pub(super) type MediaTypes = &'static [&'static str];

const JSON: &str = "application/json";
const YAML: &str = "application/yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const ANY: MediaTypes = &["*/*"];
pub(super) const BUILT_IN: MediaTypes = &[JSON, YAML, PROTOBUF];
const CUSTOM: MediaTypes = &[JSON, YAML];
const LOG: MediaTypes = &["text/plain", JSON, YAML, PROTOBUF];
const STREAMS: MediaTypes =
    &[JSON, YAML, PROTOBUF, "application/json;stream=watch", "application/vnd.kubernetes.protobuf;stream=watch"];
const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY: &str = "application/apply-patch+yaml";
const PATCHES: MediaTypes = &[JSON_PATCH, MERGE_PATCH, "application/strategic-merge-patch+json", APPLY];
const CUSTOM_PATCHES: MediaTypes = &[JSON_PATCH, MERGE_PATCH, APPLY];

#[derive(Clone, Default)]
pub(super) struct Operation {
    pub method: &'static str,
    pub id: String,
    pub tag: String,
    pub action: Option<&'static str>,
    pub kind: Value,
    pub parameters: Vec<Parameter>,
    /// The schema of the request's body, or null.
    pub body: Value,
    pub consumes: MediaTypes,
    pub produces: MediaTypes,
    pub codes: &'static [&'static str],
    pub reply: Value,
}

/// A resource or subresource, as its operations see it.
#[derive(Clone)]
pub(super) struct Target<'a> {
    pub types: Types,
    pub is_custom: bool,
    pub returns_deleted: bool,
    /// Operation ids are a verb, this and the noun: `readAppsV1NamespacedDeployment`.
    pub group: &'a str,
    pub noun: String,
    pub tag: &'a str,
    pub verbs: &'a [Str],
    pub kind: Value,
    pub object: Value,
    pub list: Value,
}

impl Target<'_> {
    pub fn operations(&self, verbs: &[&'static str], definitions: &mut Definitions) -> Vec<Operation> {
        verbs.iter().filter(|verb| self.has(verb)).map(|verb| self.operation(verb, definitions)).collect()
    }

    fn has(&self, verb: &str) -> bool {
        self.verbs.iter().any(|own| own == verb)
    }

    fn basic(&self, method: &'static str, action: &'static str, verb: &str, options: &str) -> Operation {
        Operation {
            method,
            id: format!("{verb}{}{}", self.group, self.noun),
            tag: self.tag.into(),
            action: Some(action),
            kind: self.kind.clone(),
            parameters: [in_query(self.types, options), vec![PRETTY]].concat(),
            body: Value::Null,
            consumes: if self.is_custom { CUSTOM } else { ANY },
            produces: if self.is_custom { CUSTOM } else { BUILT_IN },
            codes: &["200"],
            reply: self.object.clone(),
        }
    }

    fn operation(&self, verb: &'static str, definitions: &mut Definitions) -> Operation {
        let body = self.object.clone();
        match verb {
            "get" => self.basic("get", verb, "read", if self.is_custom { "meta.v1.GetOptions" } else { "" }),
            "list" => Operation {
                produces: if self.is_custom { CUSTOM } else { STREAMS },
                reply: self.list.clone(),
                ..self.basic("get", verb, verb, "meta.v1.ListOptions")
            },
            "create" => {
                let codes = &["200", "201", "202"];
                Operation { body, codes, ..self.basic("post", "post", verb, "meta.v1.CreateOptions") }
            }
            "update" => Operation {
                body,
                codes: &["200", "201"],
                ..self.basic("put", "put", "replace", "meta.v1.UpdateOptions")
            },
            "patch" => Operation {
                body: definitions.patch(),
                consumes: if self.is_custom { CUSTOM_PATCHES } else { PATCHES },
                codes: if self.is_custom { &["200"] } else { &["200", "201"] },
                ..self.basic(verb, verb, verb, "meta.v1.PatchOptions")
            },
            "delete" => Operation {
                body: definitions.built_in("meta.v1.DeleteOptions"),
                codes: &["200", "202"],
                reply: if self.returns_deleted { body } else { definitions.built_in("meta.v1.Status") },
                ..self.basic(verb, verb, verb, "meta.v1.DeleteOptions")
            },
            _ => self.delete_collection(definitions),
        }
    }

    fn delete_collection(&self, definitions: &mut Definitions) -> Operation {
        let mut operation = self.basic("delete", "deletecollection", "", "meta.v1.ListOptions");
        operation.id = format!("delete{}Collection{}", self.group, self.noun);
        operation.reply = definitions.built_in("meta.v1.Status");
        if !self.is_custom {
            operation.parameters.retain(|parameter| !matches!(parameter.name, "watch" | "allowWatchBookmarks"));
            operation.parameters.extend(in_query(self.types, "meta.v1.DeleteOptions"));
            operation.body = definitions.built_in("meta.v1.DeleteOptions");
        }
        operation
    }

    /// The old `/watch/` paths.
    pub fn watch(&self, action: &'static str, noun: String, definitions: &mut Definitions) -> Vec<Operation> {
        if self.is_custom || !self.has("watch") {
            return Vec::new();
        }
        let basic = Target { noun, ..self.clone() }.basic("get", action, "watch", "meta.v1.ListOptions");
        vec![Operation { produces: STREAMS, reply: definitions.built_in("meta.v1.WatchEvent"), ..basic }]
    }

    /// Operations, by what their path has after the subresource's name.
    pub fn subresource(
        &self,
        info: &SubresourceInfo,
        definitions: &mut Definitions,
    ) -> Vec<(&'static str, Vec<Operation>)> {
        let noun = format!("{}{}", self.noun, discovery::capitalised(&info.name));
        let mut target = Target { noun, verbs: &info.verbs, ..self.clone() };
        if !self.is_custom {
            target.kind = group_version_kind(&info.group, &info.version, &info.kind);
        }
        if info.kind.ends_with("Options") && !self.is_custom {
            return target.connections(info);
        }
        if info.name == "log" {
            let basic = target.basic("get", "get", "read", "core.v1.PodLogOptions");
            return vec![("", vec![Operation { produces: LOG, reply: definitions.schema(&Shape::String), ..basic }])];
        }
        let shape = definitions.types.kind(&join_api_version(&info.group, &info.version), &info.kind);
        if let Some(shape) = shape.filter(|_| info.name != "status") {
            target.object = definitions.schema(shape);
        }
        vec![("", target.operations(&["get", "update", "patch", "create"], definitions))]
    }

    fn connections(&self, info: &SubresourceInfo) -> Vec<(&'static str, Vec<Operation>)> {
        let connect = |method: &'static str, suffix: &str| Operation {
            id: format!("connect{}{}{}{suffix}", self.group, discovery::capitalised(method), self.noun),
            parameters: in_query(self.types, &format!("core.v1.{}", info.kind)),
            produces: ANY,
            reply: value!({ "type": "string" }),
            ..self.basic(method, "connect", "", "")
        };
        if info.name != "proxy" {
            return vec![("", vec![connect("get", ""), connect("post", "")])];
        }
        let all =
            |suffix| ["get", "put", "post", "delete", "options", "head", "patch"].map(|method| connect(method, suffix));
        vec![("", all("").into()), ("/{path}", all("WithPath").into())]
    }
}
