//! Taking a set of fields out of an object.

use coracle_object::Value;
use coracle_schema::Shape;

use super::set::{children, is_member};
use super::{Form, child, form, step};
use crate::zip::{filter_map, relist};

/// A collection that loses all it had becomes null.
pub(crate) fn remove(shape: &Shape, value: &Value, unwanted: &Value) -> Value {
    if children(unwanted).is_empty() {
        return value.clone();
    }
    let spare = |shape: &Shape, value: &Value, below: &Value| (!is_member(below)).then(|| remove(shape, value, below));
    let left = match form(shape, value) {
        Form::Leaf => return value.clone(),
        Form::Map => Value::Map(filter_map(value.map(), |key, value| {
            spare(child(shape, key), value, &unwanted[&step::field(key)])
        })),
        Form::List(list) => {
            let spare = |item| spare(&list.item, item, &unwanted[&step::item(list, item).unwrap_or_default()]);
            relist(value, value.items().iter().filter_map(spare).collect())
        }
    };
    if left.is_zero() { Value::Null } else { left }
}
