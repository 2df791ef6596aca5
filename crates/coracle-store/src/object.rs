//! A stored object, and a change to one.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use coracle_object::{GroupResource, Key, Meta, Value};

/// One revision of an object.
#[derive(Debug)]
pub struct Object {
    pub value: Value,
    /// The same number as `metadata.resourceVersion`, or 0 if the object was never stored.
    pub revision: u64,
    encodings: [OnceLock<Box<Cached>>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Json,
    Protobuf,
}

/// Bytes that cached encodings may still take.
#[derive(Debug)]
pub(crate) struct Allowance(pub AtomicUsize);

#[derive(Debug)]
struct Cached {
    bytes: Bytes,
    allowance: Arc<Allowance>,
}

impl Drop for Cached {
    fn drop(&mut self) {
        self.allowance.0.fetch_add(self.bytes.len(), Ordering::Relaxed);
    }
}

impl Object {
    /// Stamps a value with its revision.
    pub fn at_revision(mut value: Value, revision: u64) -> Arc<Object> {
        value["metadata"].set("resourceVersion", revision.to_string());
        Arc::new(Object { value, revision, encodings: Default::default() })
    }

    /// Wraps a reply as it is.
    pub fn unstored(value: Value) -> Arc<Object> {
        let revision = value.meta().resource_version().parse().unwrap_or_default();
        Arc::new(Object { value, revision, encodings: Default::default() })
    }

    pub fn meta(&self) -> Meta<'_> {
        self.value.meta()
    }

    pub(crate) fn encoded<E>(
        &self,
        encoding: Encoding,
        allowance: &Arc<Allowance>,
        encode: impl FnOnce(&Value) -> Result<Vec<u8>, E>,
    ) -> Result<Bytes, E> {
        let slot = &self.encodings[encoding as usize];
        if let Some(cached) = slot.get() {
            return Ok(cached.bytes.clone());
        }
        let bytes = Bytes::from(encode(&self.value)?.into_boxed_slice());
        let take = |left: usize| left.checked_sub(bytes.len());
        if allowance.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok() {
            let _ = slot.set(Box::new(Cached { bytes: bytes.clone(), allowance: allowance.clone() }));
        }
        Ok(bytes)
    }
}

/// A create has no `previous`, and a removal no `new`.
#[derive(Clone, Debug)]
pub struct Change {
    pub resource: GroupResource,
    pub key: Key,
    pub revision: u64,
    pub new: Option<Arc<Object>>,
    pub previous: Option<Arc<Object>>,
}
