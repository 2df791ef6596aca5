//! An object's stored bytes: its JSON without the resourceVersion, encrypted if its resource is to be.

use coracle_object::{GroupResource, Key, Value, json};

/// The default encrypts nothing. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Codec {}

/// Prints as one line that names the object.
#[derive(Debug, thiserror::Error)]
#[error("{path:?} {problem}")]
pub struct CodecError {
    path: String,
    problem: String,
}

/// An object's name among all resources, to which encryption binds its bytes.
pub(crate) fn path(resource: &GroupResource, key: &Key) -> String {
    format!("{resource}/{key}")
}

impl Codec {
    pub fn encode(&self, _resource: &GroupResource, _key: &Key, value: &Value) -> Result<Vec<u8>, CodecError> {
        let mut value = value.clone();
        value.set_at("metadata.resourceVersion", Value::Null);
        Ok(json::to_vec(&value))
    }

    /// The value has no resourceVersion yet.
    pub fn decode(&self, resource: &GroupResource, key: &Key, bytes: &[u8]) -> Result<Value, CodecError> {
        let damaged = |error| CodecError { path: path(resource, key), problem: format!("is damaged: {error}") };
        json::from_slice(bytes).map_err(damaged)
    }

    /// Whether the bytes are under another key than [`Codec::encode`] would use. A backend rewrites those at start.
    pub fn is_outdated(&self, _resource: &GroupResource, _bytes: &[u8]) -> bool {
        false
    }
}
