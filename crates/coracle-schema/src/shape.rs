//! What a value may hold, and how its parts merge. Built-in types and CRD schemas both take this form.

use std::ops::Deref;
use std::sync::Arc;

use coracle_object::{Str, Value};

#[derive(Clone, Debug)]
pub enum Shape {
    Bool,
    Int32,
    Int64,
    Float,
    String,
    /// Base64 in JSON.
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    /// Any JSON. Under apply its maps are granular and its lists atomic.
    Any,
    List(Arc<ListShape>),
    Map(Arc<MapShape>),
    Struct(StructRef),
}

#[derive(Debug)]
pub struct ListShape {
    pub item: Shape,
    pub kind: ListKind,
}

/// `x-kubernetes-list-type`.
#[derive(Clone, Debug, PartialEq)]
pub enum ListKind {
    Atomic,
    Set,
    /// The names of the key fields.
    Keyed(Vec<Str>),
}

#[derive(Debug)]
pub struct MapShape {
    pub value: Shape,
    pub atomic: bool,
}

#[derive(Debug)]
pub struct Struct {
    /// Such as `core.v1.PodSpec`; empty in a CRD's schema.
    pub name: Str,
    /// Sorted by name, as a `Map` is. Embedded Go structs are flattened.
    pub fields: Vec<Field>,
    /// The shape of keys that are no field, where a CRD keeps them.
    pub others: Option<Shape>,
    pub atomic: bool,
}

impl Struct {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.binary_search_by(|field| field.name.as_str().cmp(name)).ok().map(|index| &self.fields[index])
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Str,
    /// With the list type and atomicity that hold at this field.
    pub shape: Shape,
    /// In Go, a pointer: its zero is kept apart from its absence.
    pub pointer: bool,
    pub omit_empty: bool,
    pub required: bool,
    /// The schema's default, or null. It fills in a list key that an apply leaves out.
    pub default: Value,
    pub patch: PatchStrategy,
}

/// How a strategic merge patch treats a field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PatchStrategy {
    pub merge: bool,
    pub merge_key: Option<Str>,
    pub retain_keys: bool,
    pub replace: bool,
}

/// A struct of the type table, which may refer to itself, or one compiled from a CRD.
#[derive(Clone, Debug)]
pub enum StructRef {
    Custom(Arc<Struct>),
}

impl Deref for StructRef {
    type Target = Struct;

    fn deref(&self) -> &Struct {
        match self {
            StructRef::Custom(shared) => shared,
        }
    }
}

impl Shape {
    pub fn as_struct(&self) -> Option<&Struct> {
        if let Shape::Struct(found) = self { Some(found) } else { None }
    }

    /// The shape under a struct's field or a map's key.
    pub fn child(&self, key: &str) -> Option<&Shape> {
        match self {
            Shape::Struct(found) => found.field(key).map(|field| &field.shape).or(found.others.as_ref()),
            Shape::Map(map) => Some(&map.value),
            Shape::Any => Some(self),
            _ => None,
        }
    }

    /// The shape of a list's items.
    pub fn item(&self) -> Option<&Shape> {
        match self {
            Shape::List(list) => Some(&list.item),
            Shape::Any => Some(self),
            _ => None,
        }
    }
}
