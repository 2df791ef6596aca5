//! A DaemonSet's Pods by node. A node where all is well is not looked at again until it or one of its Pods changes.

use std::collections::BTreeSet;

use coracle_object::resources::{NODES, PODS};
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{Key, Str};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{daemon, is_as_good_as_gone};
use crate::cluster::{Cluster, Item};
use crate::workloads::Summary;

#[derive(Default)]
pub struct Daemons {
    /// By the node that they are on or meant for.
    pods: FxHashMap<Str, FxHashSet<Key>>,
    /// How many Pods have each revision label.
    revisions: FxHashMap<Option<Str>, usize>,
    /// The nodes that need attention.
    open: BTreeSet<Str>,
    /// The nodes that are served: they should have a Pod, have just one, and it is available.
    pub updated: FxHashSet<Str>,
    pub outdated: BTreeSet<Str>,
    /// The revision that counted as the latest when the nodes were judged.
    hash: Option<Str>,
}

fn revision_of(item: &Item) -> Option<Str> {
    item.meta().label(REVISION_LABEL).map(Str::from)
}

impl Summary for Daemons {
    const BASIS: &[&str] = &["spec", "metadata.annotations"];

    fn add(&mut self, _: &Item, pod: &Item) {
        if is_as_good_as_gone(pod) {
            return;
        }
        *self.revisions.entry(revision_of(pod)).or_default() += 1;
        let node = daemon::target(pod);
        if !node.is_empty() {
            self.pods.entry(node.into()).or_default().insert(pod.key.clone());
            self.reopen(node);
        }
    }

    fn remove(&mut self, _: &Item, pod: &Item) {
        if is_as_good_as_gone(pod) {
            return;
        }
        self.revisions.entry(revision_of(pod)).and_modify(|count| *count -= 1);
        let node = daemon::target(pod);
        if let Some(keys) = self.pods.get_mut(node) {
            keys.remove(&pod.key);
            if keys.is_empty() {
                self.pods.remove(node);
            }
            self.reopen(node);
        }
    }
}

impl Daemons {
    /// The names of the nodes that need attention, in order. They need not exist.
    pub fn open_nodes(&mut self, hash: &str, cluster: &Cluster) -> Vec<Str> {
        if self.hash.as_deref() != Some(hash) {
            self.hash = Some(hash.into());
            cluster.all(&NODES).for_each(|node| self.reopen(node.name()));
        }
        self.open.iter().cloned().collect()
    }

    pub fn on<'a>(&self, node: &str, cluster: &'a Cluster) -> Vec<&'a Item> {
        cluster.each(&PODS, self.pods.get(node).into_iter().flatten())
    }

    pub fn use_revision(&self, revision: &Item) -> bool {
        self.revisions.get(&revision_of(revision)).is_some_and(|count| *count > 0)
    }

    pub fn served(&self) -> usize {
        self.updated.len() + self.outdated.len()
    }

    pub fn reopen(&mut self, node: &str) {
        self.updated.remove(node);
        self.outdated.remove(node);
        self.open.insert(node.into());
    }

    /// For a node that has no Pod, and should have none.
    pub fn close(&mut self, node: &str) {
        self.open.remove(node);
    }

    pub fn close_as_served(&mut self, node: &str, is_updated: bool) {
        self.close(node);
        match is_updated {
            true => self.updated.insert(node.into()),
            false => self.outdated.insert(node.into()),
        };
    }
}
