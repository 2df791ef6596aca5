//! The fields that applying a value would own.

use coracle_object::Value;
use coracle_schema::Shape;

use super::set::Builder;
use super::{Form, child, form, is_declared, step};

/// Leaves, list items and map keys are members. A struct's field that only holds others is not.
pub(crate) fn fields_of(shape: &Shape, value: &Value) -> Value {
    walk(shape, value, false)
}

fn walk(shape: &Shape, value: &Value, member: bool) -> Value {
    let mut node = Builder::default();
    match form(shape, value) {
        Form::Leaf => return node.finish(true),
        Form::Map => {
            for (key, value) in value.map().iter() {
                let member = value.is_null() || value.as_map().is_some_and(|map| map.is_empty());
                node.add(|| step::field(key), walk(child(shape, key), value, member || !is_declared(shape, key)));
            }
        }
        Form::List(list) => {
            let keyed = value.items().iter().filter_map(|item| Some((step::item(list, item).ok()?, item)));
            let mut items: Vec<_> = keyed.collect();
            items.sort_by(|a, b| a.0.cmp(&b.0));
            for group in items.chunk_by(|a, b| a.0 == b.0) {
                let item = if let [(_, only)] = group { only } else { Value::null() };
                node.add(|| group[0].0.clone(), walk(&list.item, item, true));
            }
        }
    }
    node.finish(member)
}
