//! Equality as Kubernetes judges it when it asks whether a field has changed.

use coracle_object::Value;

use crate::{Shape, Struct};

/// Quantities compare by amount, and what is empty equals what is absent, except behind a pointer.
pub fn semantic_eq(shape: &Shape, a: &Value, b: &Value) -> bool {
    if a.is_same(b) {
        return true;
    }
    match shape {
        Shape::Struct(found) => fields_eq(found, a, b),
        Shape::List(list) => {
            let (a, b) = (a.items(), b.items());
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| semantic_eq(&list.item, a, b))
        }
        Shape::Map(map) => {
            let (a, b) = (a.map(), b.map());
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && semantic_eq(&map.value, a.1, b.1))
        }
        Shape::Quantity => a.quantity().unwrap_or_default() == b.quantity().unwrap_or_default(),
        Shape::Any | Shape::Opaque(_) => a == b,
        // The number 0 is the zero of an int-or-string, and the empty string is not.
        Shape::IntOrString => a.as_str().or(b.as_str()).is_none() && a.int() == b.int(),
        _ => (a.is_null() || b.is_null()) && a.is_zero() && b.is_zero(),
    }
}

fn fields_eq(parent: &Struct, a: &Value, b: &Value) -> bool {
    let only_in_b = b.map().keys().filter(|key| !a.map().contains_key(key));
    a.map().keys().chain(only_in_b).all(|key| {
        let (a, b) = (&a[key], &b[key]);
        match parent.field(key) {
            Some(field) => (!field.pointer || a.is_set() == b.is_set()) && semantic_eq(&field.shape, a, b),
            None => a == b,
        }
    })
}
