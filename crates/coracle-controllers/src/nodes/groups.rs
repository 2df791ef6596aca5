//! What the simulated nodes are: groups of alike ones, from a file or by default.

pub mod devices;
mod field;
mod file;
mod stored;
mod traits;

use std::sync::Arc;

use coracle_object::{Str, Value};
pub use traits::Traits;

use crate::placement::ZONE;

/// The most nodes that a cluster simulates.
pub const MOST_NODES: usize = 100_000;

#[derive(Clone, Debug)]
pub struct NodeGroups(Arc<[Group]>);

#[derive(Debug)]
struct Group {
    name: Str,
    count: usize,
    /// Its nodes take these in turn.
    zones: Vec<Value>,
    traits: Traits,
}

/// One node of a group, numbered from 1.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    group: &'a Group,
    number: usize,
}

/// As many plain nodes as are asked for.
impl Default for NodeGroups {
    fn default() -> NodeGroups {
        let plain = Group { name: "coracle".into(), count: usize::MAX, zones: Vec::new(), traits: Traits::default() };
        NodeGroups([plain].into())
    }
}

impl NodeGroups {
    pub fn node_count(&self) -> usize {
        self.0.iter().map(|group| group.count).sum()
    }

    /// The first `count` nodes.
    pub(crate) fn members(&self, mut count: usize) -> Vec<Member<'_>> {
        let mut members = Vec::new();
        for group in self.0.iter() {
            members.extend((1..=group.count.min(count)).map(|number| Member { group, number }));
            count = count.saturating_sub(group.count);
        }
        members
    }
}

impl Member<'_> {
    pub fn name(self) -> String {
        format!("{}-{}", self.group.name, self.number)
    }

    pub fn traits(self) -> Traits {
        let (mut traits, zones) = (self.group.traits.clone(), &self.group.zones);
        if !zones.is_empty() {
            traits.labels.insert(ZONE, &zones[(self.number - 1) % zones.len()]);
        }
        traits
    }
}
