//! Gives each real node a block of each of the cluster's ranges for its Pods.
//!
//! One write is made at a time, to the waiting Node that has gone longest unchanged. So a write that a former leader
//! still has under way is for the Node that the next leader also takes first, and only one of the two can succeed.

use std::collections::BTreeSet;

use coracle_object::ip::Cidr;
use coracle_object::resources::NODES;
use coracle_object::{Key, value};

use super::cluster_cidr::{ClusterCidr, PodRange};
use super::simulated::is_simulated;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

pub static SPEC: Spec = Spec {
    component: "cidrAllocator",
    ..Spec::new("node-lifecycle", "node-controller", |config| {
        let ClusterCidr { ranges, excluded } = &config.cluster_cidr;
        let pools = ranges.iter().map(|range| Pool::new(*range, excluded)).collect();
        Box::new(Allocator { pools, ..Allocator::default() })
    })
};

/// The blocks of one family.
struct Pool {
    range: PodRange,
    /// For each block, how many Nodes have some of it.
    holders: Vec<i32>,
    /// The search goes on from here, so that a block that was just given up is the last to be used again.
    cursor: usize,
}

impl Pool {
    fn new(range: PodRange, excluded: &[Cidr]) -> Pool {
        let mut holders = vec![0; range.block_count()];
        excluded.iter().for_each(|cidr| holders[range.places_of(*cidr)].fill(1));
        Pool { range, holders, cursor: 0 }
    }

    fn free_block(&self) -> Option<String> {
        let place = (self.cursor..self.holders.len()).chain(0..self.cursor).find(|&at| self.holders[at] == 0)?;
        Some(self.range.block(place).to_string())
    }

    fn count(&mut self, cidr: Cidr, change: i32) {
        let places = self.range.places_of(cidr);
        if change > 0 && !places.is_empty() {
            self.cursor = places.end;
        }
        self.holders[places].iter_mut().for_each(|holders| *holders += change);
    }
}

#[derive(Default)]
struct Allocator {
    pools: Vec<Pool>,
    /// By revision.
    waiting: BTreeSet<(u64, Key)>,
    /// Nodes whose write was refused, and which must not hold up the others.
    refused: BTreeSet<Key>,
}

fn needs_range(node: &Item) -> bool {
    node["spec"]["podCIDRs"].is_zero() && !is_simulated(node) && !node.is_terminating()
}

impl Controller for Allocator {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if !change.is(&NODES) {
            return;
        }
        self.refused.remove(&change.item.key);
        change.old.map(|old| self.waiting.remove(&(old.revision, old.key.clone())));
        self.waiting.extend(change.new.filter(|node| needs_range(node)).map(|new| (new.revision, new.key.clone())));
        if change.touches(&["spec.podCIDRs"]) {
            change.old.inspect(|old| self.count(old, -1));
            change.new.inspect(|new| self.count(new, 1));
        }
        if !self.waiting.is_empty() {
            queue.add(&Key::default());
        }
    }

    fn plan(&mut self, _: &Key, context: &Context, plan: &mut Plan) {
        self.refused.extend(context.failure.map(|failure| failure.action.key.clone()));
        if self.refused.len() >= self.waiting.len() {
            self.refused.clear();
        }
        let waiting = self.waiting.iter().filter(|(_, key)| !self.refused.contains(key));
        let mut nodes = waiting.filter_map(|(_, key)| context.cluster.get(&NODES, key));
        let Some(blocks) = self.pools.iter().map(Pool::free_block).collect::<Option<Vec<_>>>() else {
            let message = |node: &Item| format!("Node {} status is now: CIDRNotAvailable", node.name());
            return nodes.for_each(|node| plan.event(Event::normal(node, "CIDRNotAvailable", message(node))));
        };
        let patch = value!({ "spec": { "podCIDR": blocks.first(), "podCIDRs": blocks.clone() } });
        plan.extend(nodes.next().map(|node| Action::patch(node, patch)));
    }
}

impl Allocator {
    fn count(&mut self, node: &Item, change: i32) {
        for cidr in node["spec"]["podCIDRs"].strings().filter_map(Cidr::parse) {
            self.pools.iter_mut().for_each(|pool| pool.count(cidr, change));
        }
    }
}
