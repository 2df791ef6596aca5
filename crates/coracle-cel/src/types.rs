//! The types that the checker reasons about.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use coracle_object::Str;

use crate::decl::Decl;

#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    Dyn,
    /// As `Dyn`, under the name that device attributes have.
    Any,
    /// Of an expression that was already reported.
    Error,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    Generic(Generic, Arc<[Type]>),
    /// A library's type, such as `kubernetes.Quantity`.
    Opaque(&'static str),
    Object(Arc<Object>),
    /// Not yet inferred.
    Unknown(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Generic {
    List,
    Map,
    Optional,
    Type,
}

/// Objects are told apart by name, however alike their fields are.
#[derive(Clone)]
pub(crate) struct Object {
    pub name: String,
    /// By the name that expressions use: the key in the data, and what it holds.
    pub fields: BTreeMap<Str, (Str, Arc<Decl>)>,
    /// Whether it has every field, each of which is `dyn`.
    pub is_open: bool,
}

impl Object {
    /// A reserved word may be written with or without its escape.
    pub fn field(&self, name: &str) -> Option<&(Str, Arc<Decl>)> {
        let escaped = || crate::syntax::RESERVED.contains(&name).then(|| format!("__{name}__"));
        self.fields.get(name).or_else(|| self.fields.get(escaped()?.as_str()))
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        self.name == other.name
    }
}

impl Type {
    pub fn list(item: Type) -> Type {
        Type::Generic(Generic::List, Arc::new([item]))
    }

    pub fn map(key: Type, value: Type) -> Type {
        Type::Generic(Generic::Map, Arc::new([key, value]))
    }

    pub fn optional(inner: Type) -> Type {
        Type::Generic(Generic::Optional, Arc::new([inner]))
    }

    /// The parameters, if this is that generic type.
    pub fn of(&self, generic: Generic) -> &[Type] {
        match self {
            Type::Generic(own, parameters) if *own == generic => parameters,
            _ => &[],
        }
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self, Type::Dyn | Type::Any)
    }

    pub fn is_fixed_size(&self) -> bool {
        matches!(self, Type::Bool | Type::Int | Type::Uint | Type::Double | Type::Duration | Type::Timestamp)
            || self.of(Generic::Optional).iter().any(Type::is_fixed_size)
    }

    /// A copy with each part that has no parameters replaced.
    pub fn map_leaves(&self, replace: &impl Fn(&Type) -> Type) -> Type {
        match self {
            Type::Generic(generic, parameters) => {
                Type::Generic(*generic, parameters.iter().map(|parameter| parameter.map_leaves(replace)).collect())
            }
            leaf => replace(leaf),
        }
    }

    /// How many names it takes to spell.
    pub fn weight(&self) -> usize {
        if let Type::Generic(_, parameters) = self { 1 + parameters.iter().map(Type::weight).sum::<usize>() } else { 1 }
    }
}

pub(crate) fn list_of(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

/// The alternate form uses the names that values have at run time.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Null if f.alternate() => "null_type",
            Type::Duration if f.alternate() => "google.protobuf.Duration",
            Type::Timestamp if f.alternate() => "google.protobuf.Timestamp",
            Type::Dyn => "dyn",
            Type::Any => "any",
            Type::Error => "!error!",
            Type::Null => "null",
            Type::Bool => "bool",
            Type::Int => "int",
            Type::Uint => "uint",
            Type::Double => "double",
            Type::String => "string",
            Type::Bytes => "bytes",
            Type::Duration => "duration",
            Type::Timestamp => "timestamp",
            Type::Opaque(name) => name,
            Type::Object(object) => &object.name,
            Type::Unknown(number) => return write!(f, "_var{number}"),
            Type::Generic(generic, parameters) => {
                let name = match generic {
                    Generic::List => "list",
                    Generic::Map => "map",
                    Generic::Optional => "optional_type",
                    Generic::Type => "type",
                };
                return if parameters.is_empty() {
                    f.write_str(name)
                } else {
                    write!(f, "{name}({})", list_of(parameters))
                };
            }
        })
    }
}
