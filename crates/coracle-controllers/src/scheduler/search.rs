//! Finding enough nodes that fit to choose among, without looking at all of a large cluster.

use super::cache::Cache;
use super::node_index::{NodeId, Pool};
use super::pending_pod::PendingPod;
use super::rejection::Rejection;
use super::scores;

/// Among so many nodes or fewer, all are compared.
const SMALL: usize = 100;
/// Among more, so many are compared for a Pod that prefers nothing but room.
const SHORTLIST: usize = 32;

/// The nodes that were tried, none of which fits. The Pod's affinity rules out any others by name.
pub type Rejections = Vec<(NodeId, Rejection)>;

#[derive(Default)]
pub struct Search {
    /// Each search begins where the last one ended, so that every node has its turn.
    turn: usize,
}

impl Search {
    /// A node that has been kept for the Pod is taken if it fits.
    pub fn run(&mut self, pod: &mut PendingPod, kept: Option<NodeId>, cache: &mut Cache) -> Result<NodeId, Rejections> {
        if let Some(id) = kept.filter(|&id| cache.nodes[id].node.is_set() && pod.rejection(id, cache).is_none()) {
            return Ok(id);
        }
        let nodes = &cache.nodes;
        if let Some(names) = pod.affinity.named_nodes() {
            let pool: Vec<_> = names.iter().filter_map(|name| nodes.find(name)).collect();
            return self.among(&pool, pod, cache);
        }
        let labelled = pod.affinity.demanded_labels().map(|(key, value)| nodes.labelled(key, value));
        let (all, narrowest) = (nodes.all().clone(), labelled.min_by_key(|pool| pool.len()));
        match narrowest.filter(|pool: &Pool| pool.len() < all.len()).map(|pool| self.among(&pool, pod, cache)) {
            Some(Ok(id)) => Ok(id),
            _ => self.among(&all, pod, cache),
        }
    }

    fn among(&mut self, pool: &[NodeId], pod: &mut PendingPod, cache: &mut Cache) -> Result<NodeId, Rejections> {
        let (size, stride) = (pool.len(), stride(pool.len()));
        let enough = match size {
            ..=SMALL => SMALL,
            // As upstream: half of a small cluster, down to a twentieth of a huge one.
            _ if pod.has_preferences(cache) => SMALL.max(size * 50_usize.saturating_sub(size / 125).max(5) / 100),
            _ => SHORTLIST,
        };
        let (mut fitting, mut rejections) = (Vec::with_capacity(enough.min(size)), Vec::new());
        let first = if size > SMALL { self.turn % size } else { 0 };
        for id in (first..first + size).map(|turn| pool[turn * stride % size]) {
            match pod.rejection(id, cache) {
                Some(rejection) => rejections.push((id, rejection)),
                None => fitting.push(id),
            }
            if fitting.len() == enough {
                break;
            }
        }
        if size > SMALL {
            self.turn = self.turn.wrapping_add(fitting.len() + rejections.len());
        }
        scores::best(pod, &fitting, cache).ok_or(rejections)
    }
}

/// A step that reaches every node once. The golden ratio makes any run of steps a fair sample of zones and groups.
fn stride(size: usize) -> usize {
    let is_coprime = |&step: &usize| {
        let (mut a, mut b) = (step, size);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    if size <= SMALL { 1 } else { (size * 618 / 1000..size).find(is_coprime).unwrap_or(1) }
}
