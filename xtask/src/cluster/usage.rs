//! What a cluster's processes have used, where Linux tells.

use std::fs;
use std::time::Duration;

use super::{Cluster, Processes};

/// `/proc` counts in hundredths of a second on every architecture.
const TICK: Duration = Duration::from_millis(10);

impl Processes {
    pub fn cpu_time(&self) -> Option<Duration> {
        let of_process = |id| {
            let line = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
            let user_and_system = line.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
            user_and_system.map(|ticks| Some(TICK * ticks.parse().ok()?)).sum::<Option<Duration>>()
        };
        self.ids().into_iter().map(of_process).sum()
    }
}

impl Cluster {
    pub fn process_ids(&self) -> Vec<u32> {
        self.processes.ids()
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        self.processes.cpu_time()
    }

    pub fn peak_mebibytes(&self) -> Option<f64> {
        let of_process = |id| {
            let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
            let size = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())?;
            Some(size.parse::<f64>().ok()? / 1024.0)
        };
        self.process_ids().into_iter().map(of_process).sum()
    }
}
