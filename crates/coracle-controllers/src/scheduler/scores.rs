//! The best of the nodes that fit, by upstream's measures and weights. Each measure runs from 0 to 100.

use std::cmp::Reverse;

use super::cache::Cache;
use super::node_index::NodeId;
use super::node_info::NodeInfo;
use super::pending_pod::PendingPod;
use crate::placement::toleration_of;

const BEST: i64 = 100;

/// Upstream settles a tie by chance. Here it goes to the node with the fewest Pods.
pub fn best(pod: &PendingPod, fitting: &[NodeId], cache: &Cache) -> Option<NodeId> {
    if fitting.len() <= 1 {
        return fitting.first().copied();
    }
    let nodes: Vec<_> = fitting.iter().map(|&id| &cache.nodes[id]).collect();
    let each = |measure: &dyn Fn(&NodeInfo) -> i64| nodes.iter().map(|node| measure(node)).collect::<Vec<_>>();
    let weighted = [
        (-3, of_highest(each(&|node| reluctance(pod, node)))),
        (2, of_highest(each(&|node| pod.affinity.preference_for(&node.node)))),
        (2, of_range(each(&|node| pod.pod_affinity.attraction(node, cache)))),
        (2, solitude(pod.spread.crowding(&nodes, cache))),
        (2, of_highest(each(&|node| pod.devices.preference(&node.node)))),
        (1, each(&|node| room(pod, node))),
        (1, each(&|node| balance(pod, node))),
    ];
    let score = |index: usize| weighted.iter().map(|(weight, scores)| weight * scores[index]).sum::<i64>();
    (0..nodes.len()).min_by_key(|&index| (Reverse(score(index)), nodes[index].pod_infos.len())).map(|at| fitting[at])
}

fn of_highest(mut values: Vec<i64>) -> Vec<i64> {
    if let Some(highest) = values.iter().copied().max().filter(|&highest| highest > 0) {
        values.iter_mut().for_each(|value| *value = BEST * *value / highest);
    }
    values
}

fn of_range(mut values: Vec<i64>) -> Vec<i64> {
    let lowest = values.iter().copied().min().unwrap_or(0);
    values.iter_mut().for_each(|value| *value -= lowest);
    of_highest(values)
}

fn solitude(crowding: Vec<Option<i64>>) -> Vec<i64> {
    let known = || crowding.iter().flatten().copied();
    let (lowest, highest) = (known().min().unwrap_or(0), known().max().unwrap_or(0));
    let score = |crowd: i64| (BEST * (highest + lowest - crowd)).checked_div(highest).unwrap_or(BEST);
    crowding.iter().map(|crowd| crowd.map_or(0, score)).collect()
}

fn reluctance(pod: &PendingPod, node: &NodeInfo) -> i64 {
    let soft = node.taints.iter().filter(|taint| taint["effect"] == "PreferNoSchedule");
    soft.filter(|taint| toleration_of(pod.spec, taint).is_none()).count() as i64
}

/// The share of the node's CPU and memory that would be left.
fn room(pod: &PendingPod, node: &NodeInfo) -> i64 {
    let (more, load, there) = (&pod.pod_info.load, &node.load, &node.allocatable);
    let left = |used: i128, there: i128| (there > 0).then(|| ((there - used).max(0) * i128::from(BEST) / there) as i64);
    match (left(load.cpu + more.cpu, there.cpu), left(load.memory + more.memory, there.memory)) {
        (Some(cpu), Some(memory)) => (cpu + memory) / 2,
        (cpu, memory) => cpu.or(memory).unwrap_or(0),
    }
}

/// How alike the shares of CPU and memory that are asked for would be.
fn balance(pod: &PendingPod, node: &NodeInfo) -> i64 {
    let (more, taken, there) = (&pod.pod_info.requests, &node.requested, &node.allocatable);
    if (more.cpu, more.memory) == (0, 0) || there.cpu == 0 || there.memory == 0 {
        return BEST;
    }
    let share = |used: i128, there: i128| (used as f64 / there as f64).min(1.0);
    let gap = (share(taken.cpu + more.cpu, there.cpu) - share(taken.memory + more.memory, there.memory)).abs();
    ((1.0 - gap / 2.0) * BEST as f64) as i64
}
