//! The one list of what the cluster has taken to go well, because only a running image could tell.
//!
//! Webhooks, APIServices and simulated nodes add to it. It is stored in a collection that is not served, so it lasts
//! through restarts and snapshots, and servers that share an etcd share it.

use coracle_object::{GroupResource, Key, Str, Value, value};
use coracle_store::{CommitError, Proposal};
use ring::digest::{SHA256, digest};

use crate::Api;

static ASSUMPTIONS: GroupResource = GroupResource::of("internal.coracle", "assumptions");
const VERSION: i64 = 1;
/// Beyond so many, the oldest is forgotten. Hooks with random names would otherwise grow the list for ever.
const MOST_ASSUMPTIONS: usize = 2000;

/// Something that the cluster took to go well, without being able to check it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    /// `Secret`, `ConfigMap`, `Webhook`, `APIService`, `Hook`, `CSIDriver` or `PersistentVolumeClaim`.
    pub kind: Str,
    /// Empty for what has none.
    pub namespace: Str,
    pub name: Str,
    /// What was assumed of it, and why.
    pub message: String,
}

impl Assumption {
    pub fn new(kind: &str, namespace: &str, name: &str, message: impl Into<String>) -> Assumption {
        Assumption { kind: kind.into(), namespace: namespace.into(), name: name.into(), message: message.into() }
    }

    pub fn to_value(&self) -> Value {
        value!({ "kind": &self.kind, "namespace": &self.namespace, "name": &self.name, "message": &self.message })
    }
}

impl Api {
    /// False under `--assume-nothing`.
    pub fn may_assume(&self) -> bool {
        !self.settings.assume_nothing
    }

    /// Adds to the list, unless it is there.
    pub async fn assume(&self, assumption: &Assumption) {
        self.keep_record(&ASSUMPTIONS, assumption.to_value(), MOST_ASSUMPTIONS).await;
    }

    /// In order of kind, namespace and name.
    pub fn assumptions(&self) -> Vec<Assumption> {
        let read = |record: Value| {
            let [kind, namespace, name, message] =
                ["kind", "namespace", "name", "message"].map(|key| record[key].str());
            Assumption::new(kind, namespace, name, message)
        };
        let mut all: Vec<_> = self.records(&ASSUMPTIONS).map(read).collect();
        all.sort();
        all
    }

    /// What [`Api::keep_record`] has stored.
    pub fn records(&self, resource: &GroupResource) -> impl Iterator<Item = Value> + use<> {
        let stored = self.store.collection(resource).all("").into_iter();
        stored.filter(|record| record.value["version"].int() == VERSION).map(|record| record.value["record"].clone())
    }

    /// Stores a value once, in a collection that is not served and keeps the latest `most`.
    /// A failure is only logged, since the work that led to the record has been decided on.
    pub async fn keep_record(&self, resource: &GroupResource, record: Value, most: usize) {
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
        let metadata = value!({ "name": &name, "uid": self.entropy.uid(), "creationTimestamp": self.now() });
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
