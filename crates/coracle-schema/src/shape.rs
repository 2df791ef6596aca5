//! What a value may hold, and how its parts merge. Built-in types and CRD schemas both take this form.

use std::ops::Deref;
use std::sync::Arc;

use coracle_object::text::order;
use coracle_object::{Str, Value};

use crate::table::{FieldFacts, StructFacts, Types};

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
    /// A built-in type with a JSON form of its own. Apply and patches treat it as one value, like a scalar.
    Opaque(Opaque),
    List(Arc<ListShape>),
    Map(Arc<MapShape>),
    Struct(StructRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    RawExtension,
    FieldsV1,
    /// A default, example or enum value in a CRD's schema.
    Json,
    SchemaOrArray,
    SchemaOrBool,
    SchemaOrStrings,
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

#[derive(Clone, Debug)]
pub struct Struct {
    /// Such as `core.v1.PodSpec`; empty in a CRD's schema.
    pub name: Str,
    /// Sorted by name, as a `Map` is. Embedded Go structs are flattened.
    pub fields: Vec<Field>,
    /// The shape of keys that are no field, where a CRD keeps them.
    pub others: Option<Shape>,
    pub atomic: bool,
    pub facts: StructFacts,
}

impl Struct {
    /// A struct without a name that is not atomic and keeps no other keys. The fields may come in any order.
    pub fn new(mut fields: Vec<Field>) -> Struct {
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        Struct { name: Str::new(), fields, others: None, atomic: false, facts: StructFacts::default() }
    }

    /// The fields of a built-in struct in the order of their Go declaration.
    pub fn declared(&self) -> impl Iterator<Item = &Field> {
        self.facts.declared.iter().map(|&index| &self.fields[index])
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.binary_search_by(|field| order(&field.name, name)).ok().map(|index| &self.fields[index])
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
    pub facts: FieldFacts,
}

impl Field {
    /// An optional field with no default, whose zero is kept apart from its absence.
    pub fn new(name: impl Into<Str>, shape: Shape) -> Field {
        Field {
            name: name.into(),
            shape,
            pointer: true,
            omit_empty: true,
            required: false,
            default: Value::Null,
            patch: PatchStrategy::default(),
            facts: FieldFacts::default(),
        }
    }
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
    BuiltIn(Types, u32),
    Custom(Arc<Struct>),
}

impl StructRef {
    /// The place of a built-in struct in the table, below [`built_in_count`](crate::built_in_count).
    #[inline]
    pub fn index(&self) -> Option<usize> {
        if let StructRef::BuiltIn(_, index) = self { Some(*index as usize) } else { None }
    }
}

impl Deref for StructRef {
    type Target = Struct;

    #[inline]
    fn deref(&self) -> &Struct {
        match self {
            StructRef::BuiltIn(types, index) => types.struct_at(*index as usize),
            StructRef::Custom(shared) => shared,
        }
    }
}

impl From<Struct> for Shape {
    fn from(custom: Struct) -> Shape {
        Shape::Struct(StructRef::Custom(Arc::new(custom)))
    }
}

impl Shape {
    /// Whether a manager owns all of such a value or none of it.
    pub fn is_atomic(&self) -> bool {
        match self {
            Shape::Struct(fields) => fields.atomic,
            Shape::Map(map) => map.atomic,
            Shape::List(list) => list.kind == ListKind::Atomic,
            _ => false,
        }
    }

    #[inline]
    pub fn as_struct(&self) -> Option<&Struct> {
        if let Shape::Struct(found) = self { Some(found) } else { None }
    }

    /// The shape under a struct's field or a map's key.
    #[inline]
    pub fn child(&self, key: &str) -> Option<&Shape> {
        match self {
            Shape::Struct(found) => found.field(key).map(|field| &field.shape).or(found.others.as_ref()),
            Shape::Map(map) => Some(&map.value),
            Shape::Any => Some(self),
            _ => None,
        }
    }

    /// What lists and maps of this shape hold in the end; any other shape is its own.
    pub fn innermost(&self) -> &Shape {
        match self {
            Shape::List(list) => list.item.innermost(),
            Shape::Map(map) => map.value.innermost(),
            _ => self,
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
