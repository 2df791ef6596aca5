//! A list in parts, so that it can be sent without being held whole.

use std::borrow::Cow;

use coracle_object::Value;

use super::{MAGIC, ProtobufError, Reader, Writer, close_envelope, message_of, open_envelope, write};
use crate::Types;

/// What goes around a list's items.
pub struct ListFrame {
    envelope: Vec<u8>,
    /// The list's fields but for its items.
    fields: Vec<u8>,
    items_number: u32,
}

impl ListFrame {
    /// `list` has no items.
    pub fn of(list: &Value) -> Result<ListFrame, ProtobufError> {
        let found = message_of(Types::ALL, list["apiVersion"].str(), list["kind"].str())?;
        let items_number = found.field("items").and_then(|items| items.facts.numbers.first().copied());
        let items_number = items_number.ok_or_else(|| ProtobufError::NoProtobufForm(list["kind"].str().into()))?;
        let mut fields = Writer::default();
        write::fields(&mut fields, found, list)?;
        Ok(ListFrame { envelope: open_envelope(list).finish(), fields: fields.finish(), items_number })
    }

    /// An item with its tag and length, from what [`encode`](super::encode) has written of it.
    pub fn item<'a>(&self, enveloped: &'a [u8]) -> Result<Cow<'a, [u8]>, ProtobufError> {
        let mut reader = Reader(enveloped.strip_prefix(MAGIC).ok_or(ProtobufError::NoPrefix)?);
        let _type = reader.record()?;
        let from_the_object = reader.0;
        let object = reader.record()?.ok_or(ProtobufError::Truncated)?;
        // Nearly every list gives its items the number that the envelope gives its object.
        if object.number == self.items_number {
            return Ok(from_the_object[..from_the_object.len() - reader.0.len()].into());
        }
        let mut item = Writer::default();
        item.bytes(self.items_number, object.bytes()?);
        Ok(item.finish().into())
    }

    /// What comes before and after items that take so many bytes in all.
    pub fn around(&self, items_bytes: usize) -> (Vec<u8>, Vec<u8>) {
        let mut head = Writer::after(&self.envelope, 16);
        head.announce(2, self.fields.len() + items_bytes);
        ([head.finish().as_slice(), &self.fields].concat(), close_envelope(Writer::default()))
    }
}
