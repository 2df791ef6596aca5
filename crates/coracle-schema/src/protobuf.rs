//! Kubernetes' protobuf format, driven by the type table.

mod layout;
mod list;
mod read;
mod wire;
mod write;

use coracle_object::{Str, Value};

pub(crate) use layout::{Numbered, layout};
pub use list::ListFrame;
pub use wire::Writer;

use crate::{Struct, Types};
use wire::Reader;

const MAGIC: &[u8] = b"k8s\0";
/// Enough for a small Pod.
const USUAL_BYTES: usize = 2048;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProtobufError {
    #[error("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]")]
    NoPrefix,
    #[error("no kind {kind:?} is registered for version {api_version:?}")]
    UnknownKind { api_version: String, kind: String },
    #[error(
        "object {0} does not implement the protobuf marshalling interface and cannot be encoded to a protobuf message"
    )]
    NoProtobufForm(String),
    #[error("unexpected EOF")]
    Truncated,
    #[error("proto: integer overflow")]
    Overflow,
    #[error("proto: illegal tag {number} (wire type {wire_type})")]
    IllegalTag { number: u64, wire_type: u8 },
    #[error("proto: wrong wireType = {wire_type} for field {number}")]
    WrongWireType { number: u32, wire_type: u8 },
    #[error("proto: exceeded max depth")]
    TooDeep,
    /// A quantity, time, number or piece of JSON that is not valid.
    #[error("{0}")]
    BadValue(String),
}

/// Reads an object in its `k8s\0` envelope. The result is normal, and has its apiVersion and kind.
pub fn decode(bytes: &[u8]) -> Result<Value, ProtobufError> {
    decode_or(Types::ALL, bytes, "", "")
}

/// [`decode`] as one release does, with the apiVersion and kind to assume where the envelope names none.
pub fn decode_or(types: Types, bytes: &[u8], api_version: &str, kind: &str) -> Result<Value, ProtobufError> {
    decode_at(types, bytes, [api_version, kind], 0)
}

fn decode_at(types: Types, bytes: &[u8], assumed: [&str; 2], depth: usize) -> Result<Value, ProtobufError> {
    let [type_meta, body] = Reader::pick(bytes.strip_prefix(MAGIC).ok_or(ProtobufError::NoPrefix)?)?;
    let [api_version, kind] = Reader::pick(type_meta.bytes()?)?;
    let or = |named: Str, assumed: &str| if named.is_empty() { assumed.into() } else { named };
    let (api_version, kind) = (or(api_version.text()?, assumed[0]), or(kind.text()?, assumed[1]));
    let found = message_of(types, &api_version, &kind)?;
    let mut object = read::message(found, body.bytes()?, depth)?;
    if found.field("kind").is_some() {
        object.set("apiVersion", api_version);
        object.set("kind", kind);
    }
    Ok(object)
}

/// Writes a normal object in its envelope, as the type that its apiVersion and kind name.
pub fn encode(object: &Value) -> Result<Vec<u8>, ProtobufError> {
    encode_as(Types::ALL, object)
}

/// [`encode`], without the zeros of the fields that only other releases have.
pub fn encode_as(types: Types, object: &Value) -> Result<Vec<u8>, ProtobufError> {
    let found = message_of(types, object["apiVersion"].str(), object["kind"].str())?;
    let mut out = open_envelope(object);
    out.message(2, |out| write::fields(out, found, object))?;
    Ok(close_envelope(out))
}

fn open_envelope(object: &Value) -> Writer {
    let mut out = Writer::after(MAGIC, USUAL_BYTES);
    out.message(1, |out| {
        out.bytes(1, object["apiVersion"].str());
        out.bytes(2, object["kind"].str());
    });
    out
}

/// Adds the content's encoding and type, which are always the default.
fn close_envelope(mut out: Writer) -> Vec<u8> {
    out.bytes(3, "");
    out.bytes(4, "");
    out.finish()
}

/// One event of a watch stream, with the length that frames it.
pub fn watch_frame(event_type: &str, enveloped_object: &[u8]) -> Vec<u8> {
    let mut out = Writer::after(&[0; 4], enveloped_object.len() + 32);
    out.bytes(1, event_type);
    out.message(2, |out| out.bytes(1, enveloped_object));
    let mut frame = out.finish();
    let length = (frame.len() - 4) as u32;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    frame
}

fn message_of(types: Types, api_version: &str, kind: &str) -> Result<&'static Struct, ProtobufError> {
    let unknown = || ProtobufError::UnknownKind { api_version: api_version.into(), kind: kind.into() };
    let found = types.kind(api_version, kind).and_then(|shape| shape.as_struct()).ok_or_else(unknown)?;
    if found.facts.numbered.is_empty() { Err(ProtobufError::NoProtobufForm(kind.into())) } else { Ok(found) }
}
