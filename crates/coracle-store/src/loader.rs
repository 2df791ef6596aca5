//! Reading stored objects back, from a database file or a snapshot.

use coracle_object::{GroupResource, Key, Value};

use crate::{Codec, Entry, Object};

pub(crate) struct Loader<'a> {
    codec: &'a Codec,
    neighbour: Value,
}

impl Loader<'_> {
    pub fn new(codec: &Codec) -> Loader<'_> {
        Loader { codec, neighbour: Value::Null }
    }

    pub fn load(&mut self, path: &str, revision: u64, bytes: &[u8]) -> Result<Entry, String> {
        let (resource, key) = path.split_once('/').ok_or_else(|| format!("{path:?} names no object"))?;
        let (resource, key) = (GroupResource::parse(resource), Key::parse(key));
        let mut value = self.codec.decode(&resource, &key, bytes).map_err(|error| error.to_string())?;
        // Replicas sort next to each other, so this restores the sharing that they had when written.
        value.share_with(&self.neighbour);
        let object = Object::at_revision(value, revision);
        self.neighbour = object.value.clone();
        Ok(Entry { resource, key, object })
    }
}
