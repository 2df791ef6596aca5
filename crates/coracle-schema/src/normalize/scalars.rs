//! The normal forms of values that hold no others.

use coracle_object::Value;

use super::error::Problem;
use super::{bytes, quantity, time};
use crate::Shape;

/// The normal form of a value that is not null, or `None` if it is in that form.
pub(super) fn normal(shape: &Shape, value: &Value) -> Result<Option<Value>, Problem> {
    match (shape, value) {
        (Shape::Any, _) | (Shape::IntOrString, Value::String(_)) | (Shape::Float, Value::Int(_)) => Ok(None),
        (Shape::Int32 | Shape::IntOrString, Value::Int(number)) if i32::try_from(*number).is_ok() => Ok(None),
        (Shape::Int32 | Shape::Int64, _) => Err(Problem::not_an_integer(value, None)),
        (Shape::IntOrString, _) => Err(Problem::not_an_integer(value, Some("int32"))),
        // A whole float prints without a fraction, and is read back as an integer.
        (Shape::Float, Value::Float(number)) => {
            Ok((number.fract() == 0.0 && number.abs() < 9e18).then_some(Value::Int(*number as i64)))
        }
        (Shape::Bytes, _) => bytes::normal(value),
        (Shape::Quantity, _) => quantity::normal(value).map_err(|error| Problem::Message(error.to_string())),
        (Shape::Time | Shape::MicroTime, Value::String(text)) => {
            time::normal(text, matches!(shape, Shape::MicroTime)).map_err(Problem::Message)
        }
        (Shape::Time | Shape::MicroTime, _) => Err(Problem::mismatch(value, Some("string"))),
        _ => Err(Problem::mismatch(value, None)),
    }
}
