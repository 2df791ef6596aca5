//! The Pods that a budget selects, as counts, so that a plan need not read them all.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::resources::PODS;
use coracle_object::{Key, Str};

use crate::cluster::{Cluster, Item};
use crate::pod::Pod;

#[derive(Default)]
pub struct Selected {
    pub count: usize,
    pub healthy: usize,
    /// By the UID of their controller.
    by_controller: BTreeMap<Option<Str>, BTreeSet<Key>>,
}

pub fn is_healthy(pod: &Item) -> bool {
    Pod(pod).is_ready() && !pod.is_terminating()
}

pub fn all<'a>(budget: &'a Item, cluster: &'a Cluster) -> impl Iterator<Item = &'a Item> {
    budget.selector().into_iter().flat_map(|selector| cluster.select(&PODS, budget.namespace(), selector))
}

fn controller_of(pod: &Item) -> Option<Str> {
    pod.meta().controller().map(|controller| controller.uid().into())
}

impl Selected {
    pub fn by(budget: &Item, cluster: &Cluster) -> Selected {
        let mut selected = Selected::default();
        all(budget, cluster).for_each(|pod| selected.add(pod));
        selected
    }

    pub fn add(&mut self, pod: &Item) {
        self.count += 1;
        self.healthy += usize::from(is_healthy(pod));
        self.by_controller.entry(controller_of(pod)).or_default().insert(pod.key.clone());
    }

    pub fn remove(&mut self, pod: &Item) {
        self.count -= 1;
        self.healthy -= usize::from(is_healthy(pod));
        let controller = controller_of(pod);
        if self.by_controller.get_mut(&controller).is_some_and(|keys| keys.remove(&pod.key) && keys.is_empty()) {
            self.by_controller.remove(&controller);
        }
    }

    /// One Pod of each controller, and one of those that have none.
    pub fn samples<'a>(&self, cluster: &'a Cluster) -> Vec<&'a Item> {
        cluster.each(&PODS, self.by_controller.values().filter_map(BTreeSet::first))
    }
}
