//! Values while an expression runs. Stored data is read where it lies.

mod dict;
mod seq;

use std::cmp::Ordering;
use std::sync::Arc;

use coracle_object::ip::Cidr;
use coracle_object::text::from_base64;
use coracle_object::time::SignedDuration;
use coracle_object::{Quantity, Str, Value};
use jiff::tz::Offset;

use crate::decl::Decl;
use crate::go::{self, Url};
use crate::library::{Decision, NamedFormat, Pattern, Question, Semver};
use crate::types::Type;
pub(crate) use dict::Dict;
pub(crate) use seq::Seq;

#[derive(Clone)]
pub(crate) enum Val {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Str),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    /// Since 1970, with the offset that it prints in.
    Time(SignedDuration, Offset),
    List(Seq),
    Map(Dict),
    Optional(Option<Arc<Val>>),
    Type(&'static str),
    /// A string literal that stands where a regular expression is expected.
    Pattern(Arc<Pattern>),
    /// With whether it was written in whole units, without which upstream takes it for no integer.
    Quantity(Arc<Quantity>, bool),
    Url(Arc<Url>),
    Ip(std::net::IpAddr),
    Cidr(Cidr),
    Semver(Arc<Semver>),
    Format(&'static NamedFormat),
    Question(Arc<Question>),
    Decision(Arc<Decision>),
}

impl Val {
    /// Data that does not fit its declaration is read as if it had none.
    pub fn read(value: &Value, decl: Option<&Arc<Decl>>) -> Val {
        let ty = decl.map(|decl| &decl.ty);
        match value {
            Value::Null => Val::Null,
            Value::Bool(flag) => Val::Bool(*flag),
            Value::Int(number) if matches!(ty, Some(Type::Double)) => Val::Double(*number as f64),
            Value::Int(number) => Val::Int(*number),
            Value::Float(number) => Val::Double(*number),
            Value::String(text) => match ty {
                Some(Type::Bytes) => {
                    from_base64(&text.replace('-', "+").replace('_', "/")).map(|b| Val::Bytes(b.into()))
                }
                Some(Type::Duration) => go::schema_duration(text).map(Val::Duration),
                Some(Type::Timestamp) => {
                    go::date(text).or_else(|| go::date_time(text)).map(|(time, offset)| Val::Time(time, offset))
                }
                _ => None,
            }
            .unwrap_or_else(|| Val::Text(text.clone())),
            Value::List(list) => Val::List(Seq::stored(list.clone(), decl.cloned())),
            Value::Map(map) => Val::Map(Dict::Stored(map.clone(), decl.cloned())),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::Text(_) | Val::Pattern(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::Duration(_) => "google.protobuf.Duration",
            Val::Time(..) => "google.protobuf.Timestamp",
            Val::List(_) => "list",
            Val::Map(_) => "map",
            Val::Optional(_) => "optional_type",
            Val::Type(_) => "type",
            Val::Quantity(..) => "kubernetes.Quantity",
            Val::Url(_) => "kubernetes.URL",
            Val::Ip(_) => "net.IP",
            Val::Cidr(_) => "net.CIDR",
            Val::Semver(_) => "kubernetes.Semver",
            Val::Format(_) => "kubernetes.NamedFormat",
            Val::Question(question) => question.type_name,
            Val::Decision(_) => "kubernetes.authorization.Decision",
        }
    }

    /// What `size()` gives, and what costs are reckoned by.
    pub fn size(&self) -> u64 {
        (match self {
            Val::Text(text) => text.chars().count(),
            Val::Pattern(pattern) => pattern.size,
            Val::Bytes(bytes) => bytes.len(),
            Val::List(list) => list.len(),
            Val::Map(map) => map.len(),
            Val::Optional(Some(inner)) => return inner.size(),
            _ => 1,
        }) as u64
    }

    /// Roughly the bytes that this would take if it shared nothing with other computed values.
    pub fn weight(&self) -> usize {
        match self {
            Val::Text(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            Val::List(list) => list.weight(),
            Val::Map(map) => map.weight(),
            Val::Optional(Some(inner)) => inner.weight(),
            _ => 0,
        }
    }

    pub fn is_zero(&self) -> bool {
        match self {
            Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
            Val::Double(number) => *number == 0.0,
            Val::Time(time, _) => time.as_secs() == go::FIRST_SECOND,
            Val::Text(_) | Val::Bytes(_) | Val::List(_) | Val::Map(_) => self.size() == 0,
            _ => false,
        }
    }

    /// None for values that have no order between them.
    pub fn compare(&self, other: &Val) -> Option<Ordering> {
        match (self, other) {
            (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => Some(a.cmp(b)),
            (Val::Text(a), Val::Text(b)) => Some(a.cmp(b)),
            (Val::Bool(a), Val::Bool(b)) => Some(a.cmp(b)),
            (Val::Bytes(a), Val::Bytes(b)) => Some(a.cmp(b)),
            (Val::Time(a, _), Val::Time(b, _)) => Some(a.cmp(b)),
            (Val::Double(a), _) => a.partial_cmp(&other.as_double()?),
            (_, Val::Double(b)) => self.as_double()?.partial_cmp(b),
            _ => Some(self.as_whole()?.cmp(&other.as_whole()?)),
        }
    }

    pub fn as_double(&self) -> Option<f64> {
        if let Val::Double(number) = self { Some(*number) } else { self.as_whole().map(|whole| whole as f64) }
    }

    /// Any number without a fraction.
    pub fn as_whole(&self) -> Option<i128> {
        match *self {
            Val::Int(number) => Some(number.into()),
            Val::Uint(number) => Some(number.into()),
            Val::Double(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }
}

impl PartialEq for Val {
    fn eq(&self, other: &Val) -> bool {
        match (self, other) {
            (Val::Null, Val::Null) => true,
            (Val::List(a), Val::List(b)) => a == b,
            (Val::Map(a), Val::Map(b)) => a == b,
            (Val::Optional(a), Val::Optional(b)) => a == b,
            (Val::Type(a), Val::Type(b)) => a == b,
            (Val::Quantity(a, _), Val::Quantity(b, _)) => a == b,
            (Val::Url(a), Val::Url(b)) => a == b,
            (Val::Ip(a), Val::Ip(b)) => a == b,
            (Val::Cidr(a), Val::Cidr(b)) => a == b,
            (Val::Semver(a), Val::Semver(b)) => a == b,
            (Val::Format(a), Val::Format(b)) => a.name == b.name,
            (Val::Decision(a), Val::Decision(b)) => a == b,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $make:expr),* $(,)?) => {
        $(impl From<$from> for Val {
            fn from(value: $from) -> Val {
                $make(value)
            }
        })*
    };
}

conversions! {
    bool => Val::Bool,
    i64 => Val::Int,
    u64 => Val::Uint,
    f64 => Val::Double,
    Ordering => |order| Val::Int(order as i64),
    Str => Val::Text,
    &str => |text: &str| Val::Text(text.into()),
    String => |text: String| Val::Text(text.into()),
    (Quantity, bool) => |(amount, whole)| Val::Quantity(Arc::new(amount), whole),
    Option<Val> => |inner: Option<Val>| Val::Optional(inner.map(Arc::new)),
}

impl<V: Into<Val>> FromIterator<V> for Val {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Val {
        Val::List(Seq::built(items.into_iter().map(Into::into).collect(), None))
    }
}
