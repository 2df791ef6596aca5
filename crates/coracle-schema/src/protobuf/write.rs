//! Values to protobuf.

use coracle_object::Value;
use coracle_object::text::from_base64;

use super::layout::{Content, Numbered, name_bit};
use super::{ProtobufError, Writer};
use crate::normalize::time;
use crate::table::schema_props;
use crate::{Field, Opaque, Shape, Struct};

type Written = Result<(), ProtobufError>;

pub(super) fn fields(out: &mut Writer, parent: &Struct, value: &Value) -> Written {
    embedded(out, parent, &parent.facts.numbered, value)
}

fn embedded(out: &mut Writer, parent: &Struct, layout: &[Numbered], value: &Value) -> Written {
    let present = value.map().keys().fold(0, |bits, key| bits | name_bit(key));
    for Numbered { number, content } in layout {
        match content {
            Content::Field { place, name, bit, is_always_written } => {
                let child = if present & bit == 0 { Value::null() } else { &value[name] };
                if child.is_set() || *is_always_written {
                    field(out, *number, &parent.fields[*place], child)?;
                }
            }
            Content::Embedded(inner) => out.message(*number, |out| embedded(out, parent, inner, value))?,
        }
    }
    Ok(())
}

fn field(out: &mut Writer, number: u32, field: &Field, value: &Value) -> Written {
    match &field.shape {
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
        _ => out.json(1, value),
    }
    Ok(())
}
