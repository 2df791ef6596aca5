//! What two values have in common in memory.

use crate::{Str, Value};

impl Value {
    /// Equality in constant time: scalars by value, collections by identity. `false` does not mean unequal.
    #[inline]
    pub fn is_same(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::List(a), Value::List(b)) => a.is_same(b),
            (Value::Map(a), Value::Map(b)) => a.is_same(b),
            _ => self == other,
        }
    }

    /// Replaces each part that equals the same part of `other` by that part, so that the two share it.
    pub fn share_with(&mut self, other: &Value) {
        if self.is_same(other) {
            return;
        }
        if self == other {
            return self.clone_from(other);
        }
        match (self, other) {
            (Value::Map(map), Value::Map(others)) => {
                map.iter_mut().for_each(|(key, child)| child.share_with(others.get(key).unwrap_or(Value::null())));
            }
            (Value::List(list), Value::List(others)) => {
                list.make_mut().iter_mut().zip(others.iter()).for_each(|(item, other)| item.share_with(other));
            }
            _ => {}
        }
    }

    /// Roughly the bytes that this tree holds and `other` does not.
    pub fn weight_beyond(&self, other: &Value) -> usize {
        const HEADER: usize = 48;
        match self {
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => 0,
            _ if self.is_same(other) => 0,
            Value::String(text) if text.len() > size_of::<Str>() => text.len() + 16,
            Value::List(list) => {
                let item = |(index, item): (usize, &Value)| size_of::<Value>() + item.weight_beyond(&other[index]);
                HEADER + list.iter().enumerate().map(item).sum::<usize>()
            }
            Value::Map(map) if !map.is_empty() => {
                let entry = |(key, child): (&Str, &Value)| {
                    2 * size_of::<Value>() + child.weight_beyond(if other.is_null() { other } else { &other[key] })
                };
                HEADER + map.iter().map(entry).sum::<usize>()
            }
            _ => 0,
        }
    }
}
