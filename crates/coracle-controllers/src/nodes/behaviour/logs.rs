//! What simulated containers print.

use std::sync::Arc;

use coracle_api::{Api, LogLine, SimulatedLogs};
use coracle_object::Value;
use coracle_object::resources::CONFIG_MAPS;
use coracle_store::Collection;

use super::{ImageRule, Script};
use crate::nodes::pod_status::CONTAINER_LISTS;

/// Each run of a container prints its `logs` setting as it starts.
pub struct CannedLogs {
    config_maps: Arc<Collection>,
}

impl CannedLogs {
    pub fn new(api: &Api) -> CannedLogs {
        CannedLogs { config_maps: api.store().collection(&CONFIG_MAPS) }
    }
}

impl SimulatedLogs for CannedLogs {
    fn lines(&self, pod: &Value, status: &Value, previous: bool) -> Vec<LogLine> {
        let rules = ImageRule::stored_in(&self.config_maps);
        let behaviour = CONTAINER_LISTS.iter().find_map(|(list, _)| {
            let container = pod["spec"][*list].items().iter().find(|container| container["name"] == status["name"])?;
            Some(Script::of(pod, &rules).behaviour(container, *list == "containers"))
        });
        let runs = ["state.running", "state.terminated", "lastState.terminated"];
        let mut runs = runs.into_iter().skip(if previous { 2 } else { 0 });
        let time = runs.find_map(|run| status.at(run)["startedAt"].time()).unwrap_or_default();
        behaviour.unwrap_or_default().logs.lines().map(|line| LogLine { time, text: format!("{line}\n") }).collect()
    }
}
