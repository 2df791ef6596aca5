//! The rules of a custom resource in one version, compiled from its definition.

mod columns;
pub(crate) mod embedded;
mod json_path;
mod scale;
mod validate;

pub use self::json_path::JsonPath;

use std::sync::{Arc, LazyLock, OnceLock};

use coracle_cel::Rules as CelRules;
use coracle_release::{Gate, Release};

use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value, value};
use coracle_schema::custom::{Coercion, Schema};
use coracle_schema::{DecodeError, Shape};

use self::columns::Columns;
use self::scale::ScalePaths;
use crate::{FieldReader, Findings, Rules, Scale, Traits, Write};

/// Compiled at first use, since many versions never see one, and a start with many CRDs should not wait for them.
type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

fn lazily<T: 'static>(compile: impl FnOnce(&Value) -> T + Send + 'static, source: &Value) -> Lazy<T> {
    let source = source.clone();
    LazyLock::new(Box::new(move || compile(&source)))
}

pub struct CustomRules {
    api_version: Str,
    kind: Str,
    namespaced: bool,
    schema: Lazy<Schema>,
    shape: OnceLock<Shape>,
    cel: Lazy<CelRules>,
    has_status: bool,
    status_owns_metadata: bool,
    has_other_versions: bool,
    scale: Option<ScalePaths>,
    columns: Columns,
    /// Dotted paths.
    selectable: Vec<Str>,
}

impl CustomRules {
    /// `version` is an entry of the definition's `spec.versions`.
    pub fn compile(release: &Release, definition: &Value, version: &Value) -> CustomRules {
        let source = version.at("schema.openAPIV3Schema");
        let own_release = *release;
        let selectable = version["selectableFields"].items().iter();
        CustomRules {
            api_version: format!("{}/{}", definition.at("spec.group").str(), version["name"].str()).into(),
            kind: definition.at("status.acceptedNames.kind").to_str(),
            namespaced: *definition.at("spec.scope") == "Namespaced",
            schema: lazily(Schema::of_resource, source),
            shape: OnceLock::new(),
            cel: lazily(move |schema| CelRules::compile(&own_release, schema), source),
            has_status: version.at("subresources.status").is_set(),
            status_owns_metadata: !release.has(Gate::CustomStatusOwnsNoMetadata),
            has_other_versions: definition.at("spec.versions").items().len() > 1,
            scale: version["subresources"].get("scale").map(ScalePaths::new),
            columns: Columns::compile(version["additionalPrinterColumns"].items()),
            selectable: selectable.map(|field| field["jsonPath"].str().trim_start_matches('.').into()).collect(),
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| self.schema.shape())
    }

    /// A live object that was converted from another version lacks this one's defaults.
    fn defaulted<'a>(&self, live: &'a Value) -> &'a Value {
        if self.has_other_versions { Value::null() } else { live }
    }
}

impl Rules for CustomRules {
    fn traits(&self) -> &Traits {
        &Traits { unconditional_update: false, ..Traits::USUAL }
    }

    fn decode(&self, _: &Shape, object: &mut Value, trusted: &Value) -> Result<Vec<String>, DecodeError> {
        self.schema.coerce(object, self.defaulted(trusted), Coercion::Sent)
    }

    fn decode_applied(&self, _: &Shape, object: &mut Value, trusted: &Value) -> Result<(), DecodeError> {
        self.schema.coerce(object, self.defaulted(trusted), Coercion::Edited).map(drop)
    }

    fn ignored_fields(&self, subresource: &str) -> &[&'static str] {
        match subresource {
            "status" if self.status_owns_metadata => &["spec"],
            "status" => &["metadata", "spec"],
            _ if self.has_status => &["status"],
            _ => &[],
        }
    }

    fn prepare(&self, object: &mut Value, write: &Write) {
        if write.subresource == "status" {
            let sent = std::mem::replace(object, write.old.clone());
            for path in ["status", "metadata.managedFields", "metadata.resourceVersion"] {
                object.set_at(path, sent.at(path));
            }
            // An apply that gives up the last field leaves null, for validation to refuse.
            if let Some(status) = sent.get("status") {
                object["status"] = status.clone();
            }
            return;
        }
        if self.has_status {
            object.set("status", &write.old["status"]);
        }
        fn content(object: &Value) -> impl Iterator<Item = (&Str, &Value)> {
            object.map().iter().filter(|(key, _)| *key != "metadata")
        }
        if write.is_create() || !content(object).eq(content(write.old)) {
            object.set_at("metadata.generation", write.old.meta().generation().saturating_add(1));
        }
    }

    fn validate(&self, object: &Value, write: &Write) -> Findings {
        self.findings(object, write)
    }

    fn selectable(&self, _: &str, field: &str) -> Result<FieldReader, String> {
        let is_implied = field == "metadata.name" || (self.namespaced && field == "metadata.namespace");
        if !is_implied && !self.selectable.iter().any(|path| path == field) {
            return Err(format!("field label not supported: {field}"));
        }
        let path = Str::from(field);
        Ok(Arc::new(move |object| match object.at(&path) {
            scalar @ (Value::Bool(_) | Value::Int(_)) => scalar.to_string().into(),
            other => other.to_str(),
        }))
    }

    fn columns(&self) -> Vec<Value> {
        self.columns.definitions()
    }

    fn row(&self, object: &Value, now: Timestamp) -> Value {
        value!({ "cells": self.columns.cells(object, now) })
    }

    fn scale(&self, object: &Value) -> Result<Scale, Status> {
        let paths = self.scale.as_ref().ok_or_else(|| Status::internal("this version has no scale subresource"))?;
        paths.read(object).map_err(Status::unexplained)
    }

    fn replicas_path(&self) -> &str {
        self.scale.as_ref().map_or("", ScalePaths::replicas)
    }
}
