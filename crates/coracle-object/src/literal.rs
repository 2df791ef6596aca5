//! Writing values in Rust: the `value!` macro, conversions and comparisons.

use std::cmp::Ordering;

use crate::{List, Map, Str, Value};

/// Builds a [`Value`] from JSON-like text. Any expression that converts into a `Value` may stand for one,
/// and an expression in parentheses for a key. An entry whose *expression* is null or `None` is left out;
/// write `null` to keep the key.
///
/// ```
/// use coracle_object::value;
///
/// let (name, reason) = ("web", None::<&str>);
/// let built = value!({ "name": name, "reason": reason, "gone": null, "ports": [80, { "port": 1 + 1 }] });
/// assert_eq!(built.to_string(), r#"{"gone":null,"name":"web","ports":[80,{"port":2}]}"#);
/// ```
#[macro_export]
macro_rules! value {
    (@items [$($done:expr,)*]) => { ::std::vec![$($done),*] };
    (@items [$($done:expr,)*] null $(, $($rest:tt)*)?) => {
        $crate::value!(@items [$($done,)* $crate::Value::Null,] $($($rest)*)?)
    };
    (@items [$($done:expr,)*] [$($list:tt)*] $(, $($rest:tt)*)?) => {
        $crate::value!(@items [$($done,)* $crate::value!([$($list)*]),] $($($rest)*)?)
    };
    (@items [$($done:expr,)*] {$($map:tt)*} $(, $($rest:tt)*)?) => {
        $crate::value!(@items [$($done,)* $crate::value!({$($map)*}),] $($($rest)*)?)
    };
    (@items [$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@items [$($done,)* $crate::Value::from($item),] $($($rest)*)?)
    };
    (@entries [$(($key:expr, $done:expr),)*]) => {
        $crate::Value::from_literal(&mut [$(($crate::Str::from($key), $done)),*])
    };
    (@entries [$($done:tt)*] $key:tt : null $(, $($rest:tt)*)?) => {
        $crate::value!(@entries [$($done)* ($key, None),] $($($rest)*)?)
    };
    (@entries [$($done:tt)*] $key:tt : [$($list:tt)*] $(, $($rest:tt)*)?) => {
        $crate::value!(@entries [$($done)* ($key, Some($crate::value!([$($list)*]))),] $($($rest)*)?)
    };
    (@entries [$($done:tt)*] $key:tt : {$($map:tt)*} $(, $($rest:tt)*)?) => {
        $crate::value!(@entries [$($done)* ($key, Some($crate::value!({$($map)*}))),] $($($rest)*)?)
    };
    (@entries [$($done:tt)*] $key:tt : $item:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@entries [$($done)* ($key, Some($crate::Value::from($item))),] $($($rest)*)?)
    };
    (null) => { $crate::Value::Null };
    ([$($items:tt)*]) => { $crate::Value::List($crate::List::from($crate::value!(@items [] $($items)*))) };
    ({$($entries:tt)*}) => { $crate::value!(@entries [] $($entries)*) };
    ($other:expr) => { $crate::Value::from($other) };
}

impl Value {
    /// `None` stands for a written `null`.
    #[doc(hidden)]
    pub fn from_literal(entries: &mut [(Str, Option<Value>)]) -> Value {
        let mut kept = Vec::with_capacity(entries.len());
        for (key, value) in entries.iter_mut().filter(|(_, value)| !matches!(value, Some(Value::Null))) {
            kept.push((std::mem::take(key), value.take().unwrap_or_default()));
        }
        Value::Map(Map::from_entries(kept, |_| {}))
    }

    /// A float as it is after a trip through JSON text, where a whole one loses its fraction.
    pub fn number(number: f64) -> Value {
        if number.fract() == 0.0 && number.abs() < 9e18 { Value::Int(number as i64) } else { Value::Float(number) }
    }

    /// A total order, for sorting and for keys: by type, then by value. `1` and `1.0` are equal in it.
    pub fn total_cmp(&self, other: &Value) -> Ordering {
        let rank = |value: &Value| match value {
            Value::Int(_) | Value::Float(_) => 0,
            Value::String(_) => 1,
            Value::Bool(_) => 2,
            Value::List(_) => 3,
            Value::Map(_) => 4,
            Value::Null => 5,
        };
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::String(a), Value::String(b)) => a.cmp(b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::List(a), Value::List(b)) => {
                let mut orders = a.iter().zip(b.iter()).map(|(a, b)| a.total_cmp(b));
                orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
            }
            (Value::Map(a), Value::Map(b)) => {
                let mut orders = a.iter().zip(b.iter()).map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.total_cmp(b.1)));
                orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
            }
            _ => match (self.as_float(), other.as_float()) {
                (Some(a), Some(b)) => a.total_cmp(&b),
                _ => rank(self).cmp(&rank(other)),
            },
        }
    }
}

macro_rules! conversions {
    ($($from:ty => |$name:ident| $to:expr,)*) => {$(
        impl From<$from> for Value {
            fn from($name: $from) -> Value {
                $to
            }
        }
    )*};
}

conversions! {
    bool => |flag| Value::Bool(flag),
    i64 => |number| Value::Int(number),
    i32 => |number| Value::Int(number.into()),
    u16 => |number| Value::Int(number.into()),
    u32 => |number| Value::Int(number.into()),
    usize => |number| Value::Int(i64::try_from(number).unwrap_or(i64::MAX)),
    f64 => |number| Value::Float(number),
    &str => |text| Value::String(text.into()),
    String => |text| Value::String(text.into()),
    &String => |text| Value::String(text.into()),
    Str => |text| Value::String(text),
    &Str => |text| Value::String(text.clone()),
    List => |list| Value::List(list),
    Map => |map| Value::Map(map),
    &Map => |map| Value::Map(map.clone()),
    &Value => |value| value.clone(),
}

impl<V: Into<Value>> From<Option<V>> for Value {
    fn from(value: Option<V>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

impl<V: Into<Value>> From<Vec<V>> for Value {
    fn from(items: Vec<V>) -> Value {
        items.into_iter().collect()
    }
}

/// Collects a list; collect a [`Map`] for entries.
impl<V: Into<Value>> FromIterator<V> for Value {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Value {
        Value::List(items.into_iter().collect())
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(*text)
    }
}
