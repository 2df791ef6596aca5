//! What two values have in common in memory.

use crate::extent::HEADER_BYTES;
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
        match (self, other) {
            _ if self.is_same(other) => 0,
            (Value::List(list), Value::List(_)) => {
                let item = |(index, item): (usize, &Value)| size_of::<Value>() + item.weight_beyond(&other[index]);
                HEADER_BYTES + list.iter().enumerate().map(item).sum::<usize>()
            }
            (Value::Map(map), Value::Map(_)) => {
                let entry = |(key, child): (&Str, &Value)| 2 * size_of::<Value>() + child.weight_beyond(&other[key]);
                HEADER_BYTES + map.iter().map(entry).sum::<usize>()
            }
            _ => self.extent().weight,
        }
    }
}
