//! What the Pods of each node use. The index is built when a node first asks, and takes in the latest changes
//! before each answer, so a cluster without kubelets pays nothing and an answer is never stale.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::resources::{PODS, PVCS};
use coracle_object::{GroupResource, Key, Str, Value};
use coracle_store::{Collection, Cursor, Expired, Interest, Store};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::references::{self, Reference};

pub(crate) struct Uses {
    pods: Arc<Collection>,
    index: Mutex<Option<Index>>,
}

/// How many Pods use each object.
type Counts = BTreeMap<Key, usize>;

struct Index {
    changes: Cursor,
    by_pod: FxHashMap<Key, (Str, Vec<Reference>)>,
    by_node: FxHashMap<(Str, GroupResource), Counts>,
}

impl Uses {
    pub fn new(store: &Store) -> Uses {
        Uses { pods: store.collection(&PODS), index: Mutex::default() }
    }

    pub fn has(&self, node: &str, resource: &GroupResource, namespace: &str, name: &str) -> bool {
        self.read(node, resource, |used| used.contains_key(&Key::new(namespace, name)))
    }

    pub fn claims(&self, node: &str) -> Vec<Key> {
        self.read(node, &PVCS, |used| used.keys().cloned().collect())
    }

    fn read<T>(&self, node: &str, resource: &GroupResource, look: impl FnOnce(&Counts) -> T) -> T {
        let mut slot = self.index.lock();
        slot.take_if(|index| index.catch_up().is_err());
        let index = slot.get_or_insert_with(|| Index::of(&self.pods));
        look(index.by_node.get(&(node.into(), resource.clone())).unwrap_or(&Counts::new()))
    }
}

impl Index {
    fn of(pods: &Arc<Collection>) -> Index {
        // A change that is both listed and read later does no harm, since each replaces what its Pod had.
        let changes = Cursor::new(pods.clone(), pods.last_change(), Interest::All);
        let mut index = Index { changes, by_pod: FxHashMap::default(), by_node: FxHashMap::default() };
        pods.all("").iter().for_each(|pod| index.put(pod.meta().key(), &pod.value));
        index
    }

    fn catch_up(&mut self) -> Result<(), Expired> {
        loop {
            let changes = self.changes.read()?;
            if changes.is_empty() {
                return Ok(());
            }
            for change in changes {
                self.put(change.key, change.new.as_ref().map_or(Value::null(), |pod| &pod.value));
            }
        }
    }

    fn put(&mut self, key: Key, pod: &Value) {
        let (former_node, formerly_used) = self.by_pod.remove(&key).unwrap_or_default();
        for (resource, object) in formerly_used {
            let place = (former_node.clone(), resource.clone());
            let counts = self.by_node.entry(place.clone()).or_default();
            if let Some(count @ 2..) = counts.remove(&object) {
                counts.insert(object, count - 1);
            } else if counts.is_empty() {
                self.by_node.remove(&place);
            }
        }
        let node = pod.at("spec.nodeName").to_str();
        if node.is_empty() {
            return;
        }
        let used = references::of_pod(pod);
        for &(resource, ref object) in &used {
            *self.by_node.entry((node.clone(), resource.clone())).or_default().entry(object.clone()).or_default() += 1;
        }
        self.by_pod.insert(key, (node, used));
    }
}
