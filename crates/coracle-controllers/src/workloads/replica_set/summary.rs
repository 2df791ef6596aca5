//! A ReplicaSet's Pods as counts. One that is available is not read again until it changes.

use coracle_object::resources::PODS;
use coracle_object::{Key, Str};
use rustc_hash::{FxHashMap, FxHashSet};

use super::deletion_order::Ranking;
use crate::cluster::Item;
use crate::engine::{Context, Plan};
use crate::pod::Pod;
use crate::workloads::Summary;

/// All but `terminating` is about the active Pods.
#[derive(Default)]
pub struct ReplicaPods {
    pub active: usize,
    pub ready: usize,
    pub fully_labeled: usize,
    pub terminating: usize,
    pub by_node: FxHashMap<Str, usize>,
    /// From the first time that some Pods had to be chosen to go.
    pub ranking: Option<Ranking>,
    /// Those that no plan has found available.
    open: FxHashSet<Key>,
}

fn is_fully_labeled(set: &Item, pod: &Item) -> bool {
    let mut wanted = set["spec"]["template"].meta().labels().iter();
    wanted.all(|(key, text)| pod.meta().label(key) == Some(text.str()))
}

impl Summary for ReplicaPods {
    const BASIS: &[&str] = &["spec.selector", "spec.template.metadata.labels", "spec.minReadySeconds"];

    fn add(&mut self, set: &Item, pod: &Item) {
        if !Pod(pod).is_active() {
            self.terminating += usize::from(!Pod(pod).is_finished());
            return;
        }
        self.active += 1;
        self.ready += usize::from(Pod(pod).is_ready());
        self.fully_labeled += usize::from(is_fully_labeled(set, pod));
        *self.by_node.entry(Pod(pod).node().into()).or_default() += 1;
        self.open.insert(pod.key.clone());
        if let Some(ranking) = &mut self.ranking {
            ranking.add(pod);
        }
    }

    fn remove(&mut self, set: &Item, pod: &Item) {
        if !Pod(pod).is_active() {
            self.terminating -= usize::from(!Pod(pod).is_finished());
            return;
        }
        self.active -= 1;
        self.ready -= usize::from(Pod(pod).is_ready());
        self.fully_labeled -= usize::from(is_fully_labeled(set, pod));
        match self.by_node.get_mut(Pod(pod).node()) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.by_node.remove(Pod(pod).node())),
        }
        self.open.remove(&pod.key);
        if let Some(ranking) = &mut self.ranking {
            ranking.remove(pod);
        }
    }
}

impl ReplicaPods {
    pub fn count_available(&mut self, set: &Item, context: &Context, plan: &mut Plan) -> usize {
        let min_ready = set["spec"]["minReadySeconds"].int();
        self.open.retain(|key| {
            let from = context.cluster.get(&PODS, key).and_then(|pod| Pod(pod).available_from(min_ready));
            from.is_none_or(|from| !plan.has_reached(from, context.now))
        });
        self.active - self.open.len()
    }
}
