//! The nodes, by name and by label.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use coracle_object::{Str, Value};
use rustc_hash::FxHashMap;

use super::node_info::NodeInfo;

pub type NodeId = usize;
/// Shared, so that a search can go through one while it tries changes on the nodes.
pub type Pool = Arc<Vec<NodeId>>;

#[derive(Default)]
pub struct NodeIndex {
    node_infos: Vec<NodeInfo>,
    vacant: Vec<NodeId>,
    by_name: FxHashMap<Str, NodeId>,
    existing: Pool,
    by_label: FxHashMap<(Str, Str), Pool>,
}

impl NodeIndex {
    /// The nodes that exist.
    pub fn all(&self) -> &Pool {
        &self.existing
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied().filter(|&id| self[id].node.is_set())
    }

    pub fn labelled(&self, key: &str, value: &str) -> Pool {
        self.by_label.get(&(key.into(), value.into())).cloned().unwrap_or_default()
    }

    /// The entry of this name, whether its node exists or not.
    pub fn open(&mut self, name: &str) -> NodeId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let id = self.vacant.pop().unwrap_or(self.node_infos.len());
        self.node_infos.resize_with(self.node_infos.len().max(id + 1), NodeInfo::default);
        self.node_infos[id].name = name.into();
        self.by_name.insert(name.into(), id);
        id
    }

    pub fn close_if_unused(&mut self, id: NodeId) {
        if self[id].is_unused() {
            self.by_name.remove(&std::mem::take(&mut self.node_infos[id]).name);
            self.vacant.push(id);
        }
    }

    /// A null node is one that has gone.
    pub fn set_node(&mut self, id: NodeId, node: &Value) {
        let (old, new) = (self[id].labels.clone(), node.meta().labels());
        for (key, value) in old.iter().filter(|(key, value)| new.get(key) != Some(value)) {
            let label = (key.clone(), value.to_str());
            if self.by_label.get_mut(&label).is_some_and(|pool| remove(pool, id).is_empty()) {
                self.by_label.remove(&label);
            }
        }
        for (key, value) in new.iter().filter(|(key, value)| old.get(key) != Some(value)) {
            Arc::make_mut(self.by_label.entry((key.clone(), value.to_str())).or_default()).push(id);
        }
        match (self[id].node.is_set(), node.is_set()) {
            (false, true) => Arc::make_mut(&mut self.existing).push(id),
            (true, false) => _ = remove(&mut self.existing, id),
            _ => {}
        }
        self[id].set_node(node);
    }
}

fn remove(pool: &mut Pool, id: NodeId) -> &Pool {
    Arc::make_mut(pool).retain(|&other| other != id);
    pool
}

impl Index<NodeId> for NodeIndex {
    type Output = NodeInfo;

    fn index(&self, id: NodeId) -> &NodeInfo {
        &self.node_infos[id]
    }
}

impl IndexMut<NodeId> for NodeIndex {
    fn index_mut(&mut self, id: NodeId) -> &mut NodeInfo {
        &mut self.node_infos[id]
    }
}
