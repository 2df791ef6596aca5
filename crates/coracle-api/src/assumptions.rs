//! The one list of what the cluster has taken to go well, because only a running image could tell.
//!
//! Webhooks, APIServices and simulated nodes add to it. It is stored in a collection that is not served, so it lasts
//! through restarts and snapshots, and servers that share an etcd share it.

use coracle_object::{GroupResource, Str, Value, value};

use crate::InternalRecords;

static ASSUMPTIONS: GroupResource = GroupResource::of("internal.coracle", "assumptions");
/// Beyond so many, the oldest is forgotten. Hooks with random names would otherwise grow the list for ever.
const MOST_ASSUMPTIONS: usize = 2000;

/// Something that the cluster took to go well, without being able to check it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    /// `Secret`, `ConfigMap`, `Webhook`, `Conversion`, `APIService`, `Hook`, `CSIDriver` or `PersistentVolumeClaim`.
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

#[derive(Clone)]
pub struct Assumptions {
    records: InternalRecords,
    are_allowed: bool,
}

impl Assumptions {
    pub(crate) fn new(records: InternalRecords, are_allowed: bool) -> Assumptions {
        Assumptions { records, are_allowed }
    }

    /// False under `--assume-nothing`.
    pub fn are_allowed(&self) -> bool {
        self.are_allowed
    }

    /// Adds to the list, unless it is there.
    pub async fn add(&self, assumption: &Assumption) {
        self.records.keep(&ASSUMPTIONS, assumption.to_value(), MOST_ASSUMPTIONS).await;
    }

    /// In order of kind, namespace and name.
    pub fn all(&self) -> Vec<Assumption> {
        let read = |record: Value| {
            let [kind, namespace, name, message] =
                ["kind", "namespace", "name", "message"].map(|key| record[key].str());
            Assumption::new(kind, namespace, name, message)
        };
        let mut all: Vec<_> = self.records.all(&ASSUMPTIONS).map(read).collect();
        all.sort();
        all
    }
}
