//! Where a struct's fields lie in its protobuf message.

use coracle_object::Str;

use crate::{Field, Shape};

/// One number of a message.
#[derive(Clone, Debug)]
pub(crate) struct Numbered {
    pub(super) number: u32,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    /// Most fields are absent from an object, and this is enough to pass one over without reading its `Field`.
    Field { place: usize, name: Str, bit: u64, is_always_written: bool },
    /// A struct that Go embeds: JSON flattens it, and protobuf does not.
    Embedded(Vec<Numbered>),
}

/// A Bloom filter of one bit: a map has no field whose bit none of its keys has.
pub(super) fn name_bit(name: &str) -> u64 {
    1 << ((name.len() * 7 + usize::from(name.bytes().next().unwrap_or_default())) % 64)
}

/// The fields that protobuf carries, in the order of their numbers.
pub(crate) fn layout(fields: &[Field]) -> Vec<Numbered> {
    let mut places: Vec<usize> = (0..fields.len()).filter(|&place| !fields[place].facts.numbers.is_empty()).collect();
    places.sort_by_key(|&place| &fields[place].facts.numbers);
    embedded(fields, &places, 0)
}

/// The fields at `places` all lie in one struct that is embedded `level` deep.
fn embedded(fields: &[Field], places: &[usize], level: usize) -> Vec<Numbered> {
    let number_at = |place: usize| fields[place].facts.numbers[level];
    let numbered = |group: &[usize]| {
        let (place, first) = (group[0], &fields[group[0]]);
        let content = if first.facts.numbers.len() > level + 1 {
            Content::Embedded(embedded(fields, group, level + 1))
        } else {
            let (name, bit) = (first.name.clone(), name_bit(&first.name));
            Content::Field { place, name, bit, is_always_written: is_always_written(first) }
        };
        Numbered { number: number_at(place), content }
    };
    places.chunk_by(|a, b| number_at(*a) == number_at(*b)).map(numbered).collect()
}

/// As in Go, a field that cannot be nil is written even when it is zero.
fn is_always_written(field: &Field) -> bool {
    match field.shape {
        _ if field.pointer => false,
        Shape::List(_) => field.facts.wrapped,
        Shape::Bytes | Shape::Map(_) => false,
        _ => true,
    }
}
