//! Which Pods go first when a ReplicaSet has too many.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use coracle_object::resources::PODS;
use coracle_object::time::Timestamp;
use coracle_object::well_known::DELETION_COST;
use coracle_object::{Key, Str};
use rustc_hash::FxHashMap;

use super::members;
use super::summary::ReplicaPods;
use crate::cluster::{Cluster, Item};
use crate::engine::Context;
use crate::pod::Pod;
use crate::workloads::Summaries;

/// What counts before a Pod's node does: whether it is bound, running and ready, and its cost of deletion.
type Class = (bool, Option<usize>, bool, i32);

/// What counts after its node. Pods that are made together mostly share it.
#[derive(PartialEq, Eq, Hash)]
struct Past {
    ready_since: Option<Timestamp>,
    restarts: (i64, i64),
    created: Timestamp,
}

/// The keys of Pods that only their UIDs tell apart.
type Peers = BTreeMap<Str, Key>;

/// The active Pods, by class and node, and then by their past.
#[derive(Default)]
pub struct Ranking(FxHashMap<(Class, Str), FxHashMap<Past, Peers>>);

fn rank_of(item: &Item) -> ((Class, Str), Past) {
    let pod = Pod(item);
    let progress = ["Unknown", "Running"].iter().position(|&phase| phase == pod.phase());
    let cost = item.meta().annotation(DELETION_COST).and_then(|cost| cost.parse::<i32>().ok());
    let restarts = |field: &str| {
        item["status"][field].items().iter().map(|status| status["restartCount"].int()).max().unwrap_or(0)
    };
    let restarts = (restarts("containerStatuses"), restarts("initContainerStatuses"));
    let class = (pod.is_bound(), progress, pod.is_ready(), cost.unwrap_or(0));
    ((class, pod.node().into()), Past { ready_since: pod.ready_since(), restarts, created: item.meta().created() })
}

impl Ranking {
    pub fn add(&mut self, pod: &Item) {
        let (place, past) = rank_of(pod);
        self.0.entry(place).or_default().entry(past).or_default().insert(pod.uid.clone(), pod.key.clone());
    }

    pub fn remove(&mut self, pod: &Item) {
        let (place, past) = rank_of(pod);
        let Some(pasts) = self.0.get_mut(&place) else { return };
        if pasts.get_mut(&past).is_some_and(|peers| peers.remove(&pod.uid).is_some() && peers.is_empty()) {
            pasts.remove(&past);
        }
        if pasts.is_empty() {
            self.0.remove(&place);
        }
    }
}

/// The least missed first. Ages count by their order of magnitude, so that Pods of about the same age are picked at
/// random, and not node by node in the order of their creation.
pub fn least_missed<'a>(
    set: &Item,
    count: usize,
    summaries: &mut Summaries<ReplicaPods>,
    context: &Context<'a>,
) -> Vec<&'a Item> {
    let (cluster, crowding) = (context.cluster, crowding(set, summaries, context.cluster));
    let ranking = summaries.of(set).ranking.get_or_insert_with(|| {
        let mut ranking = Ranking::default();
        members(set, cluster).for_each(|pod| ranking.add(pod));
        ranking
    });
    let magnitude = |since: Timestamp| context.now.duration_since(since).as_nanos().checked_ilog2();
    // The one that would be missed most is on top.
    let mut chosen = BinaryHeap::<(_, _, &Str, &Key)>::new();
    for ((class, node), pasts) in &ranking.0 {
        let place = (class, Reverse(crowding.get(node)));
        if chosen.len() == count && chosen.peek().is_some_and(|(worst, ..)| *worst < place) {
            continue;
        }
        for (past, peers) in pasts {
            let past = (past.ready_since.map(magnitude), Reverse(past.restarts), magnitude(past.created));
            for (uid, key) in peers.iter().take(count) {
                chosen.push((place, past, uid, key));
                if chosen.len() > count {
                    chosen.pop();
                }
            }
        }
    }
    chosen.into_sorted_vec().into_iter().filter_map(|(.., key)| cluster.get(&PODS, key)).collect()
}

/// By node, the active Pods of all the sets that share this one's controller.
fn crowding(set: &Item, summaries: &mut Summaries<ReplicaPods>, cluster: &Cluster) -> FxHashMap<Str, usize> {
    let mut counts = FxHashMap::default();
    let mut count = |node: &str, pods: usize| *counts.entry(node.into()).or_default() += pods;
    for set in cluster.controller_of(set).into_iter().flat_map(|owner| cluster.controlled(owner, &set.resource)) {
        // That of a terminating set may leave out a Pod which it no longer selects.
        match summaries.kept(set).filter(|_| !set.is_terminating()) {
            Some(summary) => summary.by_node.iter().for_each(|(node, pods)| count(node, *pods)),
            None => {
                let active = cluster.controlled(set, &PODS).filter(|pod| Pod(pod).is_active());
                active.for_each(|pod| count(Pod(pod).node(), 1));
            }
        }
    }
    counts
}
