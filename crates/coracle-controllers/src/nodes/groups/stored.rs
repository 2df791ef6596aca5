//! Working out, from stored Nodes, the file of groups that gave them.

use std::collections::BTreeMap;

use coracle_object::{Value, value};

use super::{MOST_NODES, NodeGroups, Traits};
use crate::nodes::simulated::is_simulated;
use crate::placement::ZONE;

impl NodeGroups {
    /// The text of a file under which the simulated ones among these Nodes stay as they are.
    pub fn file_for<'a>(nodes: impl Iterator<Item = &'a Value>) -> String {
        let mut groups = BTreeMap::<&str, BTreeMap<usize, Traits>>::new();
        for node in nodes.filter(|node| is_simulated(node)) {
            if let Some((name, number)) = node.meta().name().rsplit_once('-')
                && let Ok(number @ 1..=MOST_NODES) = number.parse()
            {
                groups.entry(name).or_default().insert(number, Traits::of(node));
            }
        }
        let groups: Value = groups.iter().filter_map(|(name, members)| group(name, members)).collect();
        value!({ "groups": groups }).to_string()
    }
}

fn group(name: &str, members: &BTreeMap<usize, Traits>) -> Option<Value> {
    let (&count, last) = members.last_key_value()?;
    let Traits { mut labels, taints, capacity, devices } = last.clone();
    let zones = labels.remove(ZONE).map(|zone| zones(members, count, &zone));
    Some(value!({
        "name": name, "count": count as i64, "zones": zones, "labels": labels, "taints": taints, "capacity": capacity,
        "devices": devices,
    }))
}

/// The shortest list that gives each member its zone, when they are taken in turn.
fn zones(members: &BTreeMap<usize, Traits>, count: usize, for_gaps: &Value) -> Value {
    let of_length = |length: usize| {
        let mut places = BTreeMap::new();
        for (number, traits) in members {
            let zone = traits.labels.get(ZONE).unwrap_or(for_gaps);
            if *places.entry((number - 1) % length).or_insert(zone) != zone {
                return None;
            }
        }
        Some((0..length).map(|place| places.get(&place).copied().unwrap_or(for_gaps).clone()).collect::<Value>())
    };
    (1..=count).find_map(of_length).unwrap_or_default()
}
