//! A Pod that wants a node, read once for all nodes.

use std::sync::Arc;

use coracle_object::Value;

use super::cache::Cache;
use super::filters;
use super::node_index::NodeId;
use super::pod_affinity::PodAffinity;
use super::pod_info::PodInfo;
use super::rejection::Rejection;
use super::spread::Spread;
use crate::cluster::{Cluster, Item};
use crate::devices::placement::Devices;
use crate::placement::Affinity;
use crate::volumes::placement::Storage;

pub struct PendingPod<'a> {
    pub spec: &'a Value,
    pub pod_info: Arc<PodInfo>,
    pub affinity: Affinity,
    pub storage: Storage<'a>,
    pub devices: Devices<'a>,
    pub spread: Spread,
    pub pod_affinity: PodAffinity,
    pub cluster: &'a Cluster,
}

impl<'a> PendingPod<'a> {
    pub fn new(
        pod: &'a Item,
        pod_info: Arc<PodInfo>,
        affinity: Affinity,
        storage: Storage<'a>,
        devices: Devices<'a>,
        cache: &mut Cache,
        cluster: &'a Cluster,
    ) -> PendingPod<'a> {
        let (spread, pod_affinity) =
            (Spread::of(pod, &pod_info, cache, cluster), PodAffinity::of(&pod_info, cache, cluster));
        PendingPod { spec: &pod["spec"], pod_info, affinity, storage, devices, spread, pod_affinity, cluster }
    }

    /// The Pod must fit both with the node's equally important nominees and without, since they may never come.
    pub fn rejection(&mut self, id: NodeId, cache: &mut Cache) -> Option<Rejection> {
        let own = &self.pod_info;
        let goes_first = |other: &&Arc<PodInfo>| other.priority >= own.priority && other.key != own.key;
        let rivals: Vec<_> = cache.nodes[id].nominees.iter().filter(goes_first).cloned().collect();
        if !rivals.is_empty() {
            rivals.iter().for_each(|rival| cache.suppose(id, rival, 1, self.cluster));
            self.pod_affinity.stances = cache.stances.concerning(own, self.cluster);
            let rejection = filters::rejection(self, &cache.nodes[id], cache);
            rivals.iter().for_each(|rival| cache.suppose(id, rival, -1, self.cluster));
            if rejection.is_some() {
                return rejection;
            }
        }
        filters::rejection(self, &cache.nodes[id], cache)
    }

    pub fn has_preferences(&self, cache: &Cache) -> bool {
        self.affinity.has_preferences() || self.spread.has_preferences() || self.pod_affinity.has_preferences(cache)
    }
}
