//! Telling a person what the controllers are still at.

use coracle_object::time::Timestamp;

use super::{Engine, Lane};

impl Engine {
    #[cfg(test)]
    pub fn reads(&self) -> u64 {
        self.cluster.reads()
    }

    /// A line for each controller that has work under way, or due by `horizon`.
    pub fn unfinished(&self, horizon: Timestamp) -> Vec<String> {
        let describe = |lane: &Lane| {
            let keys: Vec<_> = lane.queues().flat_map(|queue| queue.unfinished(horizon)).collect();
            let (key, failure) = keys.iter().min_by_key(|(key, failure)| (failure.is_none(), *key))?;
            let others = if keys.len() > 1 { format!(" and {} more", keys.len() - 1) } else { String::new() };
            let refusal = failure.map(|failure| format!(", after a refusal: {}", failure.refusal)).unwrap_or_default();
            Some(format!("the controller {} is at work on {key}{others}{refusal}", lane.spec.name))
        };
        self.lanes.iter().filter_map(describe).collect()
    }
}
