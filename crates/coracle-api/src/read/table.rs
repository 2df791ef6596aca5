//! Objects as a Table, or as their metadata alone.

use std::sync::{Arc, LazyLock};

use coracle_kinds::table::{AGE, Column, NAME};
use coracle_kinds::{BuiltInRules, Kind, Rules};
use coracle_object::text::quote;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Value, value};
use coracle_release::Release;
use coracle_store::Object;

use crate::Resource;

static SCALE: Kind = Kind {
    columns: &[
        NAME,
        Column::integer("Desired", "The replicas that are wanted.", |scale, _| scale.at("spec.replicas").int().into()),
        Column::integer("Available", "The replicas that exist.", |scale, _| scale.at("status.replicas").int().into()),
        AGE,
    ],
    ..Kind::BASE
};

/// What each row carries beside its cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Include {
    None,
    Metadata,
    Object,
}

impl Include {
    pub fn parse(text: &str) -> Result<Include, Status> {
        match text {
            "None" => Ok(Include::None),
            "" | "Metadata" => Ok(Include::Metadata),
            "Object" => Ok(Include::Object),
            other => Err(Status::bad_request(format!(
                "Unable to convert to Table as requested: includeObject: Invalid value: {}: must be 'Metadata', 'Object', 'None', or empty",
                quote(other)
            ))),
        }
    }
}

pub struct Table<'a> {
    pub resource: &'a Resource,
    /// Of `meta.k8s.io`.
    pub api_version: &'a str,
    pub include: Include,
    pub now: Timestamp,
}

impl Table<'_> {
    /// Puts objects in the order of their rows.
    pub fn sort(&self, objects: &mut [Arc<Object>]) {
        if let Some(path) = self.resource.rules.traits().rows_ordered_by {
            objects.sort_by_key(|object| object.value.at(path).int());
        }
    }

    /// The columns are those of the `first` object. A watch sends them only once.
    pub fn without_rows(&self, first: Option<&Arc<Object>>, metadata: Value, with_columns: bool) -> Value {
        let mut table = value!({ "kind": "Table", "apiVersion": self.api_version, "metadata": metadata });
        let rules = self.rules(first.map_or(Value::null(), |first| &first.value));
        table["columnDefinitions"] = with_columns.then(|| rules.columns()).into();
        table
    }

    /// The only other kind that a resource shows is its Scale.
    fn rules(&self, object: &Value) -> &dyn Rules {
        static SCALE_RULES: LazyLock<BuiltInRules> = LazyLock::new(|| BuiltInRules::new(&SCALE, Release::default()));
        if object.is_null() || object["kind"] == *self.resource.info.kind {
            &*self.resource.rules
        } else {
            &*SCALE_RULES
        }
    }

    /// `object` is as served.
    pub fn row(&self, object: &Value) -> Value {
        let resource = self.resource;
        let is_alias = object["kind"] == *resource.info.kind && resource.api_version != resource.hook_version;
        let converted = is_alias.then(|| resource.scheme.convert_now(object, &resource.hook_version)?.ok()).flatten();
        let mut row = self.rules(object).row(converted.as_ref().unwrap_or(object), self.now);
        row["object"] = match self.include {
            Include::None => Value::Null,
            Include::Metadata => metadata_only(object, self.api_version),
            Include::Object => object.clone(),
        };
        row
    }
}

pub fn metadata_only(object: &Value, api_version: &str) -> Value {
    value!({ "kind": "PartialObjectMetadata", "apiVersion": api_version, "metadata": &object["metadata"] })
}
