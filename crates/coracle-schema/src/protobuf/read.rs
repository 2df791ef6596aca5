//! Protobuf to normal values. Unknown fields are skipped.

use coracle_object::text::to_base64;
use coracle_object::{List, Map, Str, Value, json};
use jiff::SignedDuration;

use super::layout::{Content, Numbered};
use super::wire::{Reader, Record};
use super::{MAGIC, ProtobufError};
use crate::normalize::{absent, is_omitted, time};
use crate::table::schema_props;
use crate::{Field, Opaque, Shape, Stage, Struct, Types, normalize};

/// The most collections around a value: whatever is accepted here must be readable again as JSON.
const DEEPEST: usize = 120;

type Read = Result<Value, ProtobufError>;

/// What has been read for one field.
#[derive(Clone)]
enum Slot {
    One(Value),
    Items(Vec<Value>),
    Entries(Vec<(Str, Value)>),
}

pub(super) fn message(parent: &Struct, bytes: &[u8], depth: usize) -> Read {
    if depth > DEEPEST {
        return Err(ProtobufError::TooDeep);
    }
    let mut reading = Reading { parent, slots: vec![Slot::One(Value::Null); parent.fields.len()], depth: depth + 1 };
    reading.embedded(&parent.facts.numbered, bytes)?;
    let entry = |(field, slot): (&Field, Slot)| {
        let value = match slot {
            Slot::One(value) => value,
            Slot::Items(items) => List::from(items).into(),
            Slot::Entries(entries) => Map::from_entries(entries, |_| {}).into(),
        };
        let value = if is_omitted(field, &value, Stage::Stored) { absent(field)? } else { value };
        Some((field.name.clone(), value))
    };
    let mut entries: Vec<_> = parent.fields.iter().zip(reading.slots).filter_map(entry).collect();
    entries.shrink_to_fit();
    Ok(Map::from_sorted(entries).into())
}

struct Reading<'a> {
    parent: &'a Struct,
    slots: Vec<Slot>,
    depth: usize,
}

impl Reading<'_> {
    fn embedded(&mut self, layout: &[Numbered], bytes: &[u8]) -> Result<(), ProtobufError> {
        let mut reader = Reader(bytes);
        while let Some(record) = reader.record()? {
            let Ok(found) = layout.binary_search_by_key(&record.number, |it| it.number) else { continue };
            match &layout[found].content {
                Content::Field { place, .. } => self.field(*place, record)?,
                Content::Embedded(inner) => self.embedded(inner, record.bytes()?)?,
            }
        }
        Ok(())
    }

    fn field(&mut self, place: usize, record: Record) -> Result<(), ProtobufError> {
        let (field, depth) = (&self.parent.fields[place], self.depth);
        let slot = &mut self.slots[place];
        match (&field.shape, &mut *slot) {
            (Shape::List(list), Slot::Items(items)) if matches!(list.item, Shape::Int32 | Shape::Int64) => {
                for record in record.unpack()? {
                    items.push(single(&list.item, record, depth)?);
                }
            }
            (Shape::List(list), Slot::Items(items)) => items.push(single(&list.item, record, depth + 1)?),
            (Shape::Map(map), Slot::Entries(entries)) => {
                let [key, value] = Reader::pick(record.bytes()?)?;
                entries.push((key.text()?, single(&map.value, value, depth + 1)?));
            }
            (Shape::List(_), _) if !field.facts.wrapped => {
                *slot = Slot::Items(Vec::with_capacity(1));
                return self.field(place, record);
            }
            (Shape::Map(_), _) => {
                *slot = Slot::Entries(Vec::with_capacity(1));
                return self.field(place, record);
            }
            (shape, _) => *slot = Slot::One(single(shape, record, depth)?),
        }
        Ok(())
    }
}

fn single(shape: &Shape, record: Record, depth: usize) -> Read {
    match shape {
        Shape::Bool => Ok((record.int()? != 0).into()),
        Shape::Int32 => Ok(Value::Int((record.int()? as i32).into())),
        Shape::Int64 => Ok(record.int()?.into()),
        Shape::Float => match record.double()? {
            number if number.is_finite() => normal(shape, number.into()),
            number => Err(ProtobufError::BadValue(format!("json: unsupported value: {number}"))),
        },
        Shape::String => Ok(record.text()?.into()),
        Shape::Bytes => Ok(to_base64(record.bytes()?).into()),
        Shape::Struct(found) => message(found, record.bytes()?, depth),
        Shape::List(list) => repeated(&list.item, 1, record.bytes()?, depth),
        _ => special(shape, record.bytes()?, depth),
    }
}

fn repeated(shape: &Shape, number: u32, bytes: &[u8], depth: usize) -> Read {
    let (mut reader, mut items) = (Reader(bytes), Vec::new());
    while let Some(record) = reader.record()? {
        if record.number == number {
            items.push(single(shape, record, depth + 1)?);
        }
    }
    Ok(List::from(items).into())
}

/// A message that JSON does not print as an object of its fields.
fn special(shape: &Shape, bytes: &[u8], depth: usize) -> Read {
    let [first, second, third] = Reader::pick(bytes)?;
    match shape {
        Shape::Quantity => normal(shape, if first.is_present() { first.text()?.into() } else { Value::Null }),
        Shape::IntOrString if first.int()? == 0 => single(&Shape::Int32, second, depth),
        Shape::IntOrString => Ok(third.text()?.into()),
        Shape::Time | Shape::MicroTime if bytes.is_empty() => Ok(Value::Null),
        Shape::Time => timestamp(first.int()?, 0, false),
        Shape::MicroTime => timestamp(first.int()?, second.int()? as i32 / 1000, true),
        Shape::Opaque(Opaque::SchemaOrBool) if second.is_present() => single(schema_props(), second, depth),
        Shape::Opaque(Opaque::SchemaOrBool) => single(&Shape::Bool, first, depth),
        Shape::Opaque(Opaque::SchemaOrArray) if second.is_present() => repeated(schema_props(), 2, bytes, depth),
        Shape::Opaque(Opaque::SchemaOrStrings) if second.is_present() => repeated(&Shape::String, 2, bytes, depth),
        Shape::Opaque(Opaque::SchemaOrArray | Opaque::SchemaOrStrings) if first.is_present() => {
            single(schema_props(), first, depth)
        }
        _ => raw(first.bytes()?, depth),
    }
}

fn normal(shape: &Shape, mut value: Value) -> Read {
    normalize(shape, &mut value, Value::null()).map_err(|error| ProtobufError::BadValue(error.to_string()))?;
    Ok(value)
}

fn timestamp(seconds: i64, micros: i32, micro: bool) -> Read {
    let since = SignedDuration::from_secs(seconds).saturating_add(SignedDuration::from_micros(micros.into()));
    match time::EPOCH.checked_add(since) {
        Ok(time) if time.year() >= 0 => Ok(time::print(time, micro)),
        _ => Err(ProtobufError::BadValue(format!("the time {seconds} lies outside the years 0 to 9999"))),
    }
}

/// JSON, or as in a watch event, another enveloped object.
fn raw(bytes: &[u8], depth: usize) -> Read {
    fn fits(value: &Value, room: usize) -> bool {
        value.items().iter().chain(value.map().values()).all(|child| room > 0 && fits(child, room - 1))
    }
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    if bytes.starts_with(MAGIC) {
        return super::decode_at(Types::ALL, bytes, ["", ""], depth);
    }
    let value = json::from_slice(bytes).map_err(|error| ProtobufError::BadValue(error.to_string()))?;
    if fits(&value, DEEPEST.saturating_sub(depth)) { Ok(value) } else { Err(ProtobufError::TooDeep) }
}
