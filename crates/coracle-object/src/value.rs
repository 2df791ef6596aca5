//! The tree that every object is.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::{List, Map, Str};

/// A JSON value whose clones share their children. Writing copies only the path down to the change.
///
/// Reading never fails: what is absent reads as `Null`, and `Null` reads as Go's zero of whatever is asked for.
///
/// ```
/// use coracle_object::value;
///
/// let mut pod = value!({ "spec": { "nodeName": "a" } });
/// assert_eq!(pod["status"]["phase"].str(), "");
/// pod["status"]["phase"] = "Running".into();
/// assert_eq!(pod["status"]["phase"], "Running");
/// ```
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Str),
    List(List),
    Map(Map),
}

static NULL: Value = Value::Null;
static NO_ENTRIES: Map = Map::new();

// A Pod is hundreds of these, so their size sets the cluster's memory.
const _: () = assert!(size_of::<Value>() <= 16 || size_of::<usize>() != 8);

impl Value {
    /// A `Null` that can be borrowed for any lifetime.
    pub fn null() -> &'static Value {
        &NULL
    }

    pub const fn empty_map() -> Value {
        Value::Map(Map::new())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Whether a Go pointer would be set.
    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    /// Whether this is null, false, zero or empty.
    pub fn is_zero(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Bool(flag) => !flag,
            Value::Int(number) => *number == 0,
            Value::Float(number) => *number == 0.0,
            Value::String(text) => text.is_empty(),
            Value::List(list) => list.is_empty(),
            Value::Map(map) => map.is_empty(),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    /// Either kind of number.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Value::List(list) = self { Some(list) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    pub fn bool(&self) -> bool {
        self.as_bool().unwrap_or_default()
    }

    pub fn int(&self) -> i64 {
        self.as_int().unwrap_or_default()
    }

    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The string as an owned value that shares its bytes.
    pub fn to_str(&self) -> Str {
        if let Value::String(text) = self { text.clone() } else { Str::new() }
    }

    pub fn items(&self) -> &[Value] {
        self.as_list().map_or(&[], |list| list)
    }

    /// The items of a list of strings.
    pub fn strings(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.items().iter().map(Value::str)
    }

    pub fn map(&self) -> &Map {
        self.as_map().unwrap_or(&NO_ENTRIES)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Follows a dotted path such as `spec.nodeName`.
    pub fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }

    /// Follows a dotted path for writing, creating maps on the way.
    pub fn at_mut(&mut self, path: &str) -> &mut Value {
        path.split('.').fold(self, |value, key| &mut value[key])
    }

    /// The map to write to; anything else is first replaced by an empty map.
    pub fn map_mut(&mut self) -> &mut Map {
        match self {
            Value::Map(map) => map,
            other => {
                *other = Value::empty_map();
                other.map_mut()
            }
        }
    }

    /// The items to write to; anything else is first replaced by an empty list.
    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        match self {
            Value::List(list) => list.make_mut(),
            other => {
                *other = Value::List(List::new());
                other.items_mut()
            }
        }
    }

    /// Sets a key, or removes it when `value` is null. Copies nothing when nothing changes.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => drop(self.remove(key)),
            value if self[key].is_same(&value) => {}
            value => drop(self.map_mut().insert(key, value)),
        }
    }

    /// [`Value::set`] along a dotted path. Removing creates nothing on the way.
    pub fn set_at(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.at(path).is_same(&value) {
            return;
        }
        match path.rsplit_once('.') {
            Some((parent, key)) => self.at_mut(parent).set(key, value),
            None => self.set(path, value),
        }
    }

    /// Sets a key that is null or absent.
    pub fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        if self[key].is_null() {
            self.set(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        if let Value::Map(map) = self { map.remove(key) } else { None }
    }

    /// Runs `change` on a child that is set, and copies this map only if the child changed.
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Value)) {
        if let Some(mut child) = self.get(key).filter(|child| child.is_set()).cloned() {
            change(&mut child);
            self.set(key, child);
        }
    }

    /// Runs `change` on each item, and copies this list only if one changed.
    pub fn edit_items(&mut self, mut change: impl FnMut(&mut Value)) {
        for index in 0..self.items().len() {
            let mut item = self[index].clone();
            change(&mut item);
            if !item.is_same(&self[index]) {
                self.items_mut()[index] = item;
            }
        }
    }

    /// Equality in constant time: scalars by value, collections by identity. `false` does not mean unequal.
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
                map.iter_mut().for_each(|(key, child)| child.share_with(others.get(key).unwrap_or(&NULL)));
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
            _ if self.is_same(other) => 0,
            Value::String(text) if text.len() > size_of::<Str>() => text.len() + 16,
            Value::List(list) => {
                let item = |(index, item): (usize, &Value)| size_of::<Value>() + item.weight_beyond(&other[index]);
                HEADER + list.iter().enumerate().map(item).sum::<usize>()
            }
            Value::Map(map) if !map.is_empty() => {
                let entry = |(key, child): (&Str, &Value)| 2 * size_of::<Value>() + child.weight_beyond(&other[key]);
                HEADER + map.iter().map(entry).sum::<usize>()
            }
            _ => 0,
        }
    }

    /// Whether lists and maps nest more than `levels` deep. Looks no deeper than that.
    pub fn is_deeper_than(&self, levels: usize) -> bool {
        match self {
            Value::List(list) => levels == 0 || list.iter().any(|item| item.is_deeper_than(levels - 1)),
            Value::Map(map) => levels == 0 || map.values().any(|child| child.is_deeper_than(levels - 1)),
            _ => false,
        }
    }

    /// JSON's name for this kind of value, as Go's decoder spells it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "bool",
            Value::Int(_) | Value::Float(_) => "number",
            Value::String(_) => "string",
            Value::List(_) => "array",
            Value::Map(_) => "object",
        }
    }
}

impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

impl Index<&Str> for Value {
    type Output = Value;

    fn index(&self, key: &Str) -> &Value {
        &self[key.as_str()]
    }
}

impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or(&NULL)
    }
}

impl IndexMut<&str> for Value {
    fn index_mut(&mut self, key: &str) -> &mut Value {
        self.map_mut().entry(key)
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&crate::json::to_vec(self)))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
