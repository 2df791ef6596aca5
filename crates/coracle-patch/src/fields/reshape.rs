//! Reading a set of fields in the light of a shape.

use coracle_object::Value;
use coracle_schema::Shape;

use super::set::{MEMBER, children, map_children, with_self};
use super::{child, is_declared, step};

fn under<'a>(shape: &'a Shape, step: &str) -> &'a Shape {
    step::field_name(step).map_or_else(|| shape.item().unwrap_or(&Shape::Any), |name| child(shape, name))
}

/// Adds each struct field on the way to a member: whoever owns a part has an interest in what holds it.
pub(crate) fn with_holders(shape: &Shape, set: &Value) -> Value {
    map_children(set, |step, node| {
        let node = with_holders(under(shape, step), node);
        if step::field_name(step).is_some_and(|name| is_declared(shape, name)) { with_self(&node) } else { node }
    })
}

/// Whoever owned a part of something that the schema has since made atomic now owns all of it.
pub(crate) fn with_atomics_whole(shape: &Shape, set: &Value) -> Value {
    map_children(set, |step, node| {
        if children(node).is_empty() {
            return MEMBER;
        }
        match under(shape, step) {
            Shape::Any => node.clone(),
            shape if shape.is_atomic() => MEMBER,
            shape => with_atomics_whole(shape, node),
        }
    })
}
