//! Thin typed views of a tree, so that readers name each field once.

use std::marker::PhantomData;

use crate::time::Timestamp;
use crate::{Map, Quantity, Value};

/// A way to read a value. What is absent reads as Go's zero, or as `None`.
pub trait View<'a> {
    fn of(value: &'a Value) -> Self;
}

/// Declares views: each is a `Copy` wrapper of a borrowed [`Value`], with a method per field.
///
/// ```
/// use coracle_object::{Items, View, value, view};
///
/// view! {
///     pub struct Port { number: i64 = "containerPort" }
///     pub struct Container { ports: Items<'a, Port<'a>> = "ports", user: Option<i64> = "securityContext"."runAsUser" }
/// }
/// let container = value!({ "ports": [{ "containerPort": 80 }] });
/// assert_eq!(Container::of(&container).ports().map(Port::number).sum::<i64>(), 80);
/// ```
#[macro_export]
macro_rules! view {
    ($(
        $(#[$doc:meta])*
        $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $method:ident : $type:ty = $($key:literal).+),* $(,)? }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        $visibility struct $name<'a>(pub &'a $crate::Value);

        impl<'a> $crate::View<'a> for $name<'a> {
            fn of(value: &'a $crate::Value) -> Self {
                Self(value)
            }
        }

        impl<'a> $name<'a> {$(
            $(#[$field_doc])*
            #[inline]
            $visibility fn $method(self) -> $type {
                $crate::View::of(&self.0$([$key])+)
            }
        )*}
    )*};
}

macro_rules! scalar_views {
    ($($type:ty => $read:expr,)*) => {$(
        impl<'a> View<'a> for $type {
            #[inline]
            fn of(value: &'a Value) -> Self {
                $read(value)
            }
        }
    )*};
}

scalar_views! {
    &'a Value => std::convert::identity,
    &'a str => Value::str,
    &'a Map => Value::map,
    &'a [Value] => Value::items,
    bool => Value::bool,
    i64 => Value::int,
    Quantity => |value: &Value| value.quantity().unwrap_or_default(),
    Timestamp => |value: &Value| value.time().unwrap_or(Timestamp::MIN),
}

impl<'a, V: View<'a>> View<'a> for Option<V> {
    fn of(value: &'a Value) -> Self {
        value.is_set().then(|| V::of(value))
    }
}

/// The items of a list, each read as `V`.
#[derive(Clone, Debug)]
pub struct Items<'a, V>(std::slice::Iter<'a, Value>, PhantomData<V>);

impl<V> Items<'_, V> {
    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }
}

impl<'a, V> View<'a> for Items<'a, V> {
    fn of(value: &'a Value) -> Self {
        Items(value.items().iter(), PhantomData)
    }
}

impl<'a, V: View<'a>> Iterator for Items<'a, V> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        self.0.next().map(V::of)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<'a, V: View<'a>> ExactSizeIterator for Items<'a, V> {}
