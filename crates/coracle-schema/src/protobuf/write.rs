//! Values to protobuf. As in Go, a field that is no pointer is written even when it is zero.

use coracle_object::text::from_base64;
use coracle_object::{Value, json};

use super::{ProtobufError, Writer};
use crate::normalize::time;
use crate::table::schema_props;
use crate::{Field, Opaque, Shape, Struct};

type Written = Result<(), ProtobufError>;

pub(super) fn fields(out: &mut Writer, parent: &Struct, value: &Value) -> Written {
    embedded(out, parent, &parent.facts.numbered, 0, value)
}

/// Writes the fields at `places`, which all lie in one struct that is embedded `level` deep.
fn embedded(out: &mut Writer, parent: &Struct, places: &[usize], level: usize, value: &Value) -> Written {
    let number_at = |place: usize| parent.fields[place].facts.numbers[level];
    for group in places.chunk_by(|a, b| number_at(*a) == number_at(*b)) {
        let (first, number) = (&parent.fields[group[0]], number_at(group[0]));
        if first.facts.numbers.len() > level + 1 {
            out.message(number, |out| embedded(out, parent, group, level + 1, value))?;
        } else {
            field(out, number, first, &value[&first.name])?;
        }
    }
    Ok(())
}

fn field(out: &mut Writer, number: u32, field: &Field, value: &Value) -> Written {
    match &field.shape {
        shape if value.is_null() && (field.pointer || matches!(shape, Shape::Bytes)) => Ok(()),
        Shape::List(list) if !field.facts.wrapped => repeated(out, number, &list.item, value),
        Shape::Map(map) => value.map().iter().try_for_each(|(key, child)| {
            out.message(number, |out| {
                out.bytes(1, key);
                single(out, 2, &map.value, child)
            })
        }),
        shape => single(out, number, shape, value),
    }
}

fn repeated(out: &mut Writer, number: u32, shape: &Shape, list: &Value) -> Written {
    list.items().iter().try_for_each(|item| single(out, number, shape, item))
}

fn single(out: &mut Writer, number: u32, shape: &Shape, value: &Value) -> Written {
    match shape {
        Shape::Bool => out.int(number, value.bool()),
        Shape::Int32 | Shape::Int64 => out.int(number, value.int()),
        Shape::Float => out.double(number, value.as_float().unwrap_or_default()),
        Shape::String => out.bytes(number, value.str()),
        Shape::Bytes => {
            let bytes = from_base64(value.str()).ok_or_else(|| ProtobufError::BadValue("illegal base64 data".into()));
            out.bytes(number, bytes?);
        }
        _ => out.message(number, |out| contents(out, shape, value))?,
    }
    Ok(())
}

/// The fields of the message that stands for a value.
fn contents(out: &mut Writer, shape: &Shape, value: &Value) -> Written {
    match (shape, value) {
        (Shape::Struct(found), _) => fields(out, found, value)?,
        (Shape::List(list), _) => repeated(out, 1, &list.item, value)?,
        (Shape::Quantity, _) => out.bytes(1, value.as_str().unwrap_or("0")),
        (Shape::IntOrString, _) => {
            out.int(1, value.as_str().is_some());
            out.int(2, value.int());
            out.bytes(3, value.str());
        }
        (_, Value::Null) => {}
        (Shape::Time | Shape::MicroTime, _) => {
            let time = time::parse(value.str(), matches!(shape, Shape::MicroTime)).map_err(ProtobufError::BadValue)?;
            let whole = time.duration_since(time::EPOCH) - jiff::SignedDuration::new(0, time.subsec_nanosecond());
            out.int(1, whole.as_secs());
            out.int(2, time.subsec_nanosecond());
        }
        (Shape::Opaque(Opaque::SchemaOrBool), _) => {
            out.int(1, value.as_bool().unwrap_or(true));
            if value.as_map().is_some() {
                single(out, 2, schema_props(), value)?;
            }
        }
        (Shape::Opaque(Opaque::SchemaOrArray), Value::List(_)) => repeated(out, 2, schema_props(), value)?,
        (Shape::Opaque(Opaque::SchemaOrStrings), Value::List(_)) => repeated(out, 2, &Shape::String, value)?,
        (Shape::Opaque(Opaque::SchemaOrArray | Opaque::SchemaOrStrings), _) => single(out, 1, schema_props(), value)?,
        _ => out.bytes(1, json::to_vec(value)),
    }
    Ok(())
}
