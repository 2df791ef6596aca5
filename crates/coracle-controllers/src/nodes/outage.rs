//! How fast failed nodes may be emptied. When many fail together, the fault is more likely ours or the network's.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Str, conditions};
use rustc_hash::FxHashMap;

use crate::cluster::Item;
use crate::placement::zone_of;

const EXCLUDED: &str = "node.kubernetes.io/exclude-disruption";
const SECONDS_BETWEEN_NODES: i64 = 10;
/// The same in a large zone that is unhealthy. A small one that is unhealthy is left alone.
const SECONDS_BETWEEN_NODES_IF_UNHEALTHY: i64 = 100;
const LARGE_ZONE: i64 = 50;
const UNHEALTHY_PERCENT: i64 = 55;

#[derive(Default)]
pub struct Outage {
    zones: FxHashMap<(Str, Str), Zone>,
    ready: i64,
}

#[derive(Default)]
struct Zone {
    ready: i64,
    failed: i64,
    latest_turn: Option<(Key, Timestamp)>,
}

impl Zone {
    fn seconds_between_nodes(&self) -> Option<i64> {
        let size = self.ready + self.failed;
        // A zone that is wholly down has really failed, if any other zone is in touch.
        if self.ready == 0 || self.failed <= 2 || self.failed * 100 < size * UNHEALTHY_PERCENT {
            return Some(SECONDS_BETWEEN_NODES);
        }
        (size > LARGE_ZONE).then_some(SECONDS_BETWEEN_NODES_IF_UNHEALTHY)
    }
}

impl Outage {
    /// Takes in a change to a node, and returns whether the pace has changed for others.
    pub fn update(&mut self, old: Option<&Item>, new: Option<&Item>) -> bool {
        let [old, new] = [old, new].map(|node| {
            let node = node.filter(|node| node.meta().label(EXCLUDED).is_none())?;
            Some((zone_of(node), conditions::is_true(&node["status"], "Ready")))
        });
        old != new && (old.is_some_and(|old| self.count(old, -1)) | new.is_some_and(|new| self.count(new, 1)))
    }

    fn count(&mut self, (zone, is_ready): ((Str, Str), bool), change: i64) -> bool {
        let zone = self.zones.entry(zone).or_default();
        let before = (self.ready == 0, zone.seconds_between_nodes());
        if is_ready {
            self.ready += change;
            zone.ready += change;
        } else {
            zone.failed += change;
        }
        before != (self.ready == 0, zone.seconds_between_nodes())
    }

    /// Whether no node at all is ready.
    pub fn is_total(&self) -> bool {
        self.ready == 0
    }

    /// When a failed node may be emptied, if it may. An answer of `now` takes its zone's turn.
    pub fn turn_of(&mut self, node: &Item, now: Timestamp) -> Option<Timestamp> {
        let zone = self.zones.entry(zone_of(node)).or_default();
        let seconds = zone.seconds_between_nodes()?;
        let others = zone.latest_turn.as_ref().filter(|(key, _)| *key != node.key);
        let turn = others.map_or(now, |(_, time)| add_seconds(*time, seconds).max(now));
        if turn == now {
            zone.latest_turn = Some((node.key.clone(), now));
        }
        Some(turn)
    }
}
