//! Why a value does not decode, in the words of Go's decoder.

use coracle_object::Value;

use super::trail::{Step, Trail};
use crate::Shape;

/// A value that its Go type cannot hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(String);

impl DecodeError {
    pub fn new(message: impl Into<String>) -> DecodeError {
        DecodeError(message.into())
    }
}

/// An error before its place is known.
pub(super) enum Problem {
    /// `wanted` is the Go type, where that is not the shape's own.
    Mismatch {
        found: String,
        wanted: Option<&'static str>,
    },
    Message(String),
}

impl Problem {
    pub fn mismatch(value: &Value, wanted: Option<&'static str>) -> Problem {
        Problem::Mismatch { found: value.type_name().to_owned(), wanted }
    }

    /// For an integer type, of which the message quotes a number that does not fit.
    pub fn not_an_integer(value: &Value, wanted: Option<&'static str>) -> Problem {
        let found = match value {
            Value::Int(number) => format!("number {number}"),
            // An integer just too large for 64 bits was read as a float.
            Value::Float(number) if (9e18..1e21).contains(&number.abs()) => format!("number {number:.0}"),
            Value::Float(number) => format!("number {number:?}"),
            _ => value.type_name().to_owned(),
        };
        Problem::Mismatch { found, wanted }
    }

    pub fn at(self, shape: &Shape, trail: &Trail) -> DecodeError {
        let (found, wanted) = match self {
            Problem::Message(message) => return DecodeError(message),
            Problem::Mismatch { found, wanted } => (found, wanted),
        };
        let steps = trail.steps();
        let declared = steps.iter().rev().enumerate().find_map(|(depth, step)| match step {
            Step::Field(_, field) => Some(field.facts.go_type(depth)),
            _ => None,
        });
        let wanted = wanted.or(declared.flatten()).map_or_else(|| go_type(shape), str::to_owned);

        let (mut holder, mut path) = ("", Vec::new());
        for step in steps.iter().take_while(|step| !matches!(step, Step::Union)) {
            if let Step::Field(parent, field) = step {
                holder = parent.name.rsplit('.').next().unwrap_or_default();
                path.push(field.name.as_str());
            }
        }
        let place = if path.is_empty() { "value".into() } else { format!("struct field {holder}.{}", path.join(".")) };
        DecodeError(format!("json: cannot unmarshal {found} into Go {place} of type {wanted}"))
    }
}

fn go_type(shape: &Shape) -> String {
    match shape {
        Shape::Bool => "bool".into(),
        Shape::Int32 => "int32".into(),
        Shape::Int64 => "int64".into(),
        Shape::Float => "float64".into(),
        Shape::String => "string".into(),
        Shape::Bytes => "[]uint8".into(),
        Shape::Quantity => "resource.Quantity".into(),
        Shape::IntOrString => "intstr.IntOrString".into(),
        Shape::Time => "v1.Time".into(),
        Shape::MicroTime => "v1.MicroTime".into(),
        Shape::Any | Shape::Opaque(_) => "interface {}".into(),
        Shape::List(list) => format!("[]{}", go_type(&list.item)),
        Shape::Map(map) => format!("map[string]{}", go_type(&map.value)),
        Shape::Struct(found) => found.name.split_once('.').map_or("", |(_, name)| name).into(),
    }
}
