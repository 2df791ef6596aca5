//! The Pods that wait for their victims to leave a node.

use std::sync::Arc;

use coracle_object::Key;

use super::Cache;
use crate::scheduler::node_index::NodeId;
use crate::scheduler::pod_info::PodInfo;
use crate::scheduler::rejection::News;

impl Cache {
    pub fn nomination_of(&self, pod: &Key) -> Option<NodeId> {
        self.nominations.get(pod).copied()
    }

    pub fn nominate(&mut self, node: &str, nominee: Arc<PodInfo>) {
        let former = self.nomination_of(&nominee.key).map(|id| &self.nodes[id]);
        if former.is_some_and(|former| former.name == node && former.nominees.contains(&nominee)) {
            return;
        }
        self.end_nomination(&nominee.key);
        let id = self.nodes.open(node);
        self.nominations.insert(nominee.key.clone(), id);
        self.nodes[id].nominees.push(nominee);
        self.version += 1;
    }

    pub fn end_nomination(&mut self, pod: &Key) {
        if let Some(id) = self.nominations.remove(pod) {
            self.nodes[id].nominees.retain(|nominee| nominee.key != *pod);
            self.nodes.close_if_unused(id);
            self.version += 1;
            self.news |= News::ROOM | News::COMPANY;
        }
    }
}
