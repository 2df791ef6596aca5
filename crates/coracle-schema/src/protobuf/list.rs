//! A list in parts, so that it can be sent without being held whole.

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
        let items = found.fields.iter().find(|field| field.name == "items");
        let items_number = items.and_then(|items| items.facts.numbers.first().copied());
        let items_number = items_number.ok_or_else(|| ProtobufError::NoProtobufForm(list["kind"].str().into()))?;
        let mut fields = Writer::after(&[]);
        write::fields(&mut fields, found, list)?;
        Ok(ListFrame { envelope: open_envelope(list).finish(), fields: fields.finish(), items_number })
    }

    /// The two parts of an item, from what [`encode`](super::encode) has written of it.
    pub fn item<'a>(&self, enveloped: &'a [u8]) -> Result<(Vec<u8>, &'a [u8]), ProtobufError> {
        let [_, body] = Reader::pick(enveloped.strip_prefix(MAGIC).ok_or(ProtobufError::NoPrefix)?)?;
        let body = body.bytes()?;
        let mut prefix = Writer::default();
        prefix.announce(self.items_number, body.len());
        Ok((prefix.finish(), body))
    }

    /// What comes before and after items whose parts take so many bytes in all.
    pub fn around(&self, items_bytes: usize) -> (Vec<u8>, Vec<u8>) {
        let mut head = Writer::after(&self.envelope);
        head.announce(2, self.fields.len() + items_bytes);
        ([head.finish().as_slice(), &self.fields].concat(), close_envelope(Writer::default()))
    }
}
