//! The tree that every object is.

mod edit;
mod sharing;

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
    #[inline]
    pub fn null() -> &'static Value {
        &NULL
    }

    pub const fn empty_map() -> Value {
        Value::Map(Map::new())
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Whether a Go pointer would be set.
    #[inline]
    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    /// Whether this is null, false, zero or empty.
    #[inline]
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

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    #[inline]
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

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn as_list(&self) -> Option<&List> {
        if let Value::List(list) = self { Some(list) } else { None }
    }

    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    #[inline]
    pub fn bool(&self) -> bool {
        self.as_bool().unwrap_or_default()
    }

    #[inline]
    pub fn int(&self) -> i64 {
        self.as_int().unwrap_or_default()
    }

    #[inline]
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The string as an owned value that shares its bytes.
    pub fn to_str(&self) -> Str {
        if let Value::String(text) = self { text.clone() } else { Str::new() }
    }

    #[inline]
    pub fn items(&self) -> &[Value] {
        self.as_list().map_or(&[], |list| list)
    }

    /// The items of a list of strings.
    #[inline]
    pub fn strings(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.items().iter().map(Value::str)
    }

    #[inline]
    pub fn map(&self) -> &Map {
        self.as_map().unwrap_or(&NO_ENTRIES)
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Follows a dotted path such as `spec.nodeName`.
    pub fn at(&self, path: &str) -> &Value {
        let (mut value, mut rest) = (self, path);
        // `split` is built for long texts.
        while let Some(dot) = rest.bytes().position(|byte| byte == b'.') {
            (value, rest) = (&value[&rest[..dot]], &rest[dot + 1..]);
        }
        &value[rest]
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

    #[inline]
    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

impl Index<&Str> for Value {
    type Output = Value;

    #[inline]
    fn index(&self, key: &Str) -> &Value {
        &self[key.as_str()]
    }
}

impl Index<usize> for Value {
    type Output = Value;

    #[inline]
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
