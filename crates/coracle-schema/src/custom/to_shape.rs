//! How the parts of a custom resource merge under apply.

use std::sync::Arc;

use coracle_object::Str;

use super::{INT_OR_STRING, Others, Schema, is_resource_field};
use crate::{Field, ListShape, MapShape, Shape, Struct, built_in};

pub(super) fn object_meta() -> &'static Shape {
    built_in("meta.v1.ObjectMeta").unwrap_or(&Shape::Any)
}

impl Schema {
    pub fn shape(&self) -> Shape {
        self.shape_under(false)
    }

    /// Unlike pruning, apply takes unknown fields anywhere below a node that keeps them.
    fn shape_under(&self, open: bool) -> Shape {
        let open = open || self.keeps_unknown;
        match self.type_name {
            "boolean" => Shape::Bool,
            "integer" => Shape::Int64,
            "number" => Shape::Float,
            "string" if matches!(self.format.as_str(), "" | "byte") => Shape::String,
            // Apply takes any scalar for a string that has a format, as it does for a time.
            "string" => Shape::Time,
            INT_OR_STRING => Shape::Any,
            "array" => {
                let item = self.items().map_or(Shape::Any, |items| items.shape_under(open));
                Shape::List(Arc::new(ListShape { item, kind: self.list.clone() }))
            }
            "" if self.properties.is_empty() && !self.is_resource => Shape::Any,
            _ => self.object_shape(open),
        }
    }

    fn object_shape(&self, open: bool) -> Shape {
        let others = match &self.others {
            Others::Schema(values) => Some(values.shape_under(open)),
            Others::Allowed(allowed) => allowed.then_some(Shape::Any),
            Others::Unspecified => (open || (self.properties.is_empty() && !self.is_resource)).then_some(Shape::Any),
        };
        let own = self.properties.iter().filter(|(name, _)| !(self.is_resource && is_resource_field(name)));
        let field = |(name, own): &(Str, Schema)| Field {
            default: own.default.clone(),
            ..Field::new(name.clone(), own.shape_under(open))
        };
        let mut fields: Vec<_> = own.map(field).collect();
        if self.is_resource {
            let implied = [("apiVersion", Shape::String), ("kind", Shape::String), ("metadata", object_meta().clone())];
            fields.extend(implied.map(|(name, shape)| Field::new(name, shape)));
        }
        match others {
            Some(value) if fields.is_empty() => Shape::Map(Arc::new(MapShape { value, atomic: self.atomic })),
            others => Struct { others, atomic: self.atomic, ..Struct::new(fields) }.into(),
        }
    }
}
