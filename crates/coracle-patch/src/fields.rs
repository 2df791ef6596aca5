//! Sets of fields, and the walks over an object and its shape that make and use them. One walk to a file.

pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod merge;
pub(crate) mod owned;
pub(crate) mod remove;
pub(crate) mod reshape;
pub(crate) mod set;
pub(crate) mod step;

use coracle_object::Value;
use coracle_schema::{ListShape, Shape};

/// How a value's parts can be owned.
#[derive(Clone, Copy)]
enum Form<'a> {
    /// Only as a whole.
    Leaf,
    Map,
    List(&'a ListShape),
}

/// Null stands for an empty collection. A value that does not fit its shape is a leaf.
fn form<'a>(shape: &'a Shape, value: &Value) -> Form<'a> {
    match (shape, value) {
        _ if shape.is_atomic() => Form::Leaf,
        (Shape::Struct(_) | Shape::Map(_) | Shape::Any, Value::Map(_) | Value::Null) => Form::Map,
        (Shape::List(list), Value::List(_) | Value::Null) => Form::List(list),
        _ => Form::Leaf,
    }
}

fn child<'a>(shape: &'a Shape, key: &str) -> &'a Shape {
    shape.child(key).unwrap_or(&Shape::Any)
}

/// Whether a key is a struct's field, and so belongs to the type and not to whoever wrote it.
fn is_declared(shape: &Shape, key: &str) -> bool {
    shape.as_struct().is_some_and(|fields| fields.field(key).is_some())
}
