//! Gives each real node a /24 of the cluster's range for its Pods.
//!
//! One write is made at a time, to the waiting Node that has gone longest unchanged. So a write that a former leader
//! still has under way is for the Node that the next leader also takes first, and only one of the two can succeed.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;
use std::str::FromStr;

use coracle_object::ip::Cidr;
use coracle_object::resources::NODES;
use coracle_object::text::quote;
use coracle_object::{Key, value};

use super::simulated::is_simulated;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Note;

const NODE_PREFIX: u8 = 24;
const HOST_BITS: u8 = 32 - NODE_PREFIX;
const SERVICE_RANGE: Cidr = Cidr { address: IpAddr::V4(Ipv4Addr::new(10, 96, 0, 0)), length: 12 };

pub static SPEC: Spec = Spec {
    component: "cidrAllocator",
    ..Spec::new("node-lifecycle", "node-controller", |config| {
        let range = config.cluster_cidr.clone();
        Box::new(Allocator { holders: vec![0; range.blocks.len()], range, ..Allocator::default() })
    })
};

/// The addresses of the Pods on real nodes.
#[derive(Clone, Debug)]
pub struct ClusterCidr {
    /// A block is an address without its host bits.
    blocks: Range<u32>,
}

fn blocks_of(cidr: Cidr) -> Range<u32> {
    let IpAddr::V4(network) = cidr.network().address else { return 0..0 };
    let first = network.to_bits() >> HOST_BITS;
    first..first + (1 << NODE_PREFIX.saturating_sub(cidr.length))
}

impl ClusterCidr {
    pub fn overlaps(&self, cidr: Cidr) -> bool {
        !self.places_of(cidr).is_empty()
    }

    /// The blocks that `cidr` touches, counted from the range's first.
    fn places_of(&self, cidr: Cidr) -> Range<usize> {
        let (blocks, Range { start, end }) = (blocks_of(cidr), self.blocks.clone());
        let place = |block: u32| (block.clamp(start, end) - start) as usize;
        place(blocks.start)..place(blocks.end)
    }
}

impl Default for ClusterCidr {
    fn default() -> ClusterCidr {
        ClusterCidr { blocks: blocks_of(Cidr { address: Ipv4Addr::new(10, 244, 0, 0).into(), length: 16 }) }
    }
}

impl FromStr for ClusterCidr {
    type Err = String;

    fn from_str(text: &str) -> Result<ClusterCidr, String> {
        let refusal = |problem: &str| format!("{} {problem}; give a range such as 10.244.0.0/16", quote(text));
        let cidr = Cidr::parse(text).filter(|cidr| cidr.address.is_ipv4());
        let cidr = cidr.ok_or_else(|| refusal("is not an IPv4 range"))?;
        let range = ClusterCidr { blocks: blocks_of(cidr) };
        if !(8..=NODE_PREFIX).contains(&cidr.length) {
            return Err(refusal("must have a prefix from /8 to /24, since each node gets a /24"));
        } else if range.overlaps(SERVICE_RANGE) {
            return Err(refusal(&format!("overlaps the Service range {SERVICE_RANGE}")));
        }
        Ok(range)
    }
}

#[derive(Default)]
struct Allocator {
    range: ClusterCidr,
    /// For each block, how many Nodes have some of it.
    holders: Vec<i32>,
    /// The search goes on from here, so that a block that was just given up is the last to be used again.
    cursor: usize,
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
        let Some(place) = (self.cursor..self.holders.len()).chain(0..self.cursor).find(|&at| self.holders[at] == 0)
        else {
            let message = |node: &Item| format!("Node {} status is now: CIDRNotAvailable", node.name());
            return nodes.for_each(|node| plan.note(Note::normal(node, "CIDRNotAvailable", message(node))));
        };
        let network = Ipv4Addr::from_bits((self.range.blocks.start + place as u32) << HOST_BITS);
        let block = format!("{network}/{NODE_PREFIX}");
        let patch = value!({ "spec": { "podCIDR": &block, "podCIDRs": [&block] } });
        plan.extend(nodes.next().map(|node| Action::patch(node, patch)));
    }
}

impl Allocator {
    fn count(&mut self, node: &Item, change: i32) {
        for places in node["spec"]["podCIDRs"].strings().filter_map(Cidr::parse).map(|it| self.range.places_of(it)) {
            if change > 0 && !places.is_empty() {
                self.cursor = places.end;
            }
            self.holders[places].iter_mut().for_each(|holders| *holders += change);
        }
    }
}
