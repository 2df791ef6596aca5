//! Go's zero values, and which of them JSON prints.

use coracle_object::{List, Map, Value};

use crate::{Field, Shape};

/// How far an object has come. Go tells an empty list or map from a missing one until it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    /// As defaults, `prepare` and validation see it: every empty list and map is there.
    Decoded,
    /// As a field manager compares it: printed, except inside atomic lists, which it compares as Go values.
    Compared,
    /// As webhooks see it: those that are `omitempty` have gone.
    Printed,
    /// Protobuf has no empty list, only none.
    #[default]
    Stored,
}

/// The normal form of an empty value.
pub fn zero(shape: &Shape) -> Value {
    match shape {
        Shape::Bool => false.into(),
        Shape::Int32 | Shape::Int64 | Shape::Float | Shape::IntOrString => Value::Int(0),
        Shape::String | Shape::Bytes => "".into(),
        Shape::Quantity => "0".into(),
        Shape::Time | Shape::MicroTime | Shape::Any | Shape::Opaque(_) => Value::Null,
        Shape::List(_) => List::new().into(),
        Shape::Map(_) => Value::empty_map(),
        Shape::Struct(found) => {
            let printed = found.fields.iter().filter_map(|field| Some((field.name.clone(), absent(field)?)));
            Map::from_sorted(printed.collect()).into()
        }
    }
}

/// What is printed for a field that was never set, if anything.
#[inline]
pub(crate) fn absent(field: &Field) -> Option<Value> {
    let omitted = field.facts.omit_zero || field.omit_empty && (may_be_nil(field) || is_primitive(&field.shape));
    (!omitted).then(|| unset(field))
}

/// What Go holds in a field that was never set.
pub(crate) fn unset(field: &Field) -> Value {
    if may_be_nil(field) { Value::Null } else { zero(&field.shape) }
}

fn may_be_nil(field: &Field) -> bool {
    field.pointer || matches!(field.shape, Shape::List(_) | Shape::Map(_) | Shape::Bytes | Shape::Any)
}

/// Whether a field that holds this normal value is as good as never set.
pub(crate) fn is_omitted(field: &Field, value: &Value, stage: Stage) -> bool {
    match &field.shape {
        _ if value.is_null() => true,
        Shape::List(_) | Shape::Map(_) if !value.is_zero() => false,
        Shape::List(_) | Shape::Map(_) => match stage {
            Stage::Decoded => false,
            Stage::Compared | Stage::Printed => field.omit_empty,
            Stage::Stored => field.omit_empty || !field.facts.numbers.is_empty(),
        },
        shape => field.omit_empty && !field.pointer && is_primitive(shape) && value.is_zero(),
    }
}

/// Whether `omitempty` can apply: it never does to a Go struct, such as a quantity or a time.
fn is_primitive(shape: &Shape) -> bool {
    matches!(shape, Shape::Bool | Shape::Int32 | Shape::Int64 | Shape::Float | Shape::String | Shape::Bytes)
}
