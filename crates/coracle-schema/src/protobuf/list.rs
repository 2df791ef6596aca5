//! A list in parts, so that it can be sent without being held whole.

use coracle_object::Value;

use super::{MAGIC, ProtobufError, Reader, Writer, close_envelope, message_of, open_envelope, write};
use crate::Types;

/// The number of a list's items, and also of the object in an envelope.
const ITEMS: u32 = 2;

/// What goes around a list's items.
pub struct ListFrame {
    envelope: Vec<u8>,
    /// The list's fields but for its items.
    fields: Vec<u8>,
}

impl ListFrame {
    /// `list` has no items.
    pub fn of(list: &Value) -> Result<ListFrame, ProtobufError> {
        let found = message_of(Types::ALL, list["apiVersion"].str(), list["kind"].str())?;
        if found.field("items").is_none_or(|items| items.facts.numbers != [ITEMS]) {
            return Err(ProtobufError::NoProtobufForm(list["kind"].str().into()));
        }
        let mut fields = Writer::default();
        write::fields(&mut fields, found, list)?;
        Ok(ListFrame { envelope: open_envelope(list).finish(), fields: fields.finish() })
    }

    /// An item, with its tag and length, cut from what [`encode`](super::encode) has written of it.
    pub fn item(enveloped: &[u8]) -> Result<&[u8], ProtobufError> {
        let mut reader = Reader(enveloped.strip_prefix(MAGIC).ok_or(ProtobufError::NoPrefix)?);
        let _type = reader.record()?;
        let from_the_object = reader.0;
        let _object = reader.record()?;
        Ok(&from_the_object[..from_the_object.len() - reader.0.len()])
    }

    /// What comes before and after items that take so many bytes in all.
    pub fn around(&self, items_bytes: usize) -> (Vec<u8>, Vec<u8>) {
        let mut head = Writer::after(&self.envelope, 16);
        head.announce(2, self.fields.len() + items_bytes);
        ([head.finish().as_slice(), &self.fields].concat(), close_envelope(Writer::default()))
    }
}
