//! Values that the server keeps for itself, in collections that are not served.

use std::sync::Arc;

use coracle_object::time::Clock;
use coracle_object::{Entropy, GroupResource, Key, Value, value};
use coracle_store::{CommitError, Proposal, Store};
use ring::digest::{SHA256, digest};

const VERSION: i64 = 1;

#[derive(Clone)]
pub struct InternalRecords {
    store: Arc<Store>,
    clock: Arc<dyn Clock>,
    entropy: Arc<Entropy>,
}

impl InternalRecords {
    pub(crate) fn new(store: Arc<Store>, clock: Arc<dyn Clock>, entropy: Arc<Entropy>) -> InternalRecords {
        InternalRecords { store, clock, entropy }
    }

    /// What [`InternalRecords::keep`] has stored.
    pub fn all(&self, resource: &GroupResource) -> impl Iterator<Item = Value> + use<> {
        let stored = self.store.collection(resource).all("").into_iter();
        stored.filter(|record| record.value["version"].int() == VERSION).map(|record| record.value["record"].clone())
    }

    /// Stores a value once, in a collection that is not served and keeps the latest `most`.
    /// A failure is only logged, since the work that led to the record has been decided on.
    pub async fn keep(&self, resource: &GroupResource, record: Value, most: usize) {
        let sum = digest(&SHA256, record.to_string().as_bytes());
        let name: String = sum.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let (collection, key) = (self.store.collection(resource), Key::new("", &name));
        if collection.get(&key).is_some() {
            return;
        }
        let mut proposals = Vec::new();
        if collection.len() >= most
            && let Some(oldest) = collection.all("").into_iter().min_by_key(|stored| stored.revision)
        {
            let (key, expected) = (oldest.meta().key(), Some(oldest.revision));
            proposals.push(Proposal { collection: collection.clone(), key, expected, value: None });
        }
        let metadata = value!({ "name": &name, "uid": self.entropy.uid(), "creationTimestamp": self.clock.now() });
        let value = value!({ "metadata": metadata, "version": VERSION, "record": record });
        proposals.push(Proposal { collection, key, expected: None, value: Some(value) });
        for proposal in proposals {
            match self.store.commit(proposal).await {
                Ok(_) | Err(CommitError::Stale) => {}
                Err(error) => tracing::warn!(%resource, %error, "cannot store a record"),
            }
        }
    }
}
