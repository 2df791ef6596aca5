//! Running the controllers: always, or on a shared store only while this server leads.

use std::net::SocketAddr;

use coracle_controllers::{Candidate, Config, is_ready};

use crate::{Cluster, Error, wait};

impl Cluster {
    pub(crate) fn run_controllers(&mut self, address: SocketAddr, config: &Config) {
        let (api, config) = (self.api.clone(), config.clone());
        let run = move || coracle_controllers::run(api.clone(), config.clone());
        if !self.api.store().is_shared() {
            self.tasks.spawn(run());
            return;
        }
        let host = std::fs::read_to_string("/etc/hostname").unwrap_or_default();
        let identity = [host.trim(), &address.to_string(), &self.api.entropy().uid()].join("_");
        let candidate = Candidate::new(self.api.clone(), identity.trim_start_matches('_'));
        self.tasks.spawn(self.candidate.insert(candidate).clone().run(run));
    }

    /// Waits for the nodes and the default ServiceAccount. `false` if they never came.
    pub(crate) async fn become_usable(&self, config: &Config) -> Result<(), Error> {
        // The nodes are another leader's business, and it may want fewer, or leave a deleted one deleted.
        let (started_at, without_nodes) = (self.api.store().revision(), Config { nodes: 0, ..config.clone() });
        let is_led = || self.candidate.as_ref().and_then(Candidate::renewed_by_another) > Some(started_at);
        let is_usable =
            wait::until(&self.api, || is_ready(&self.api, if is_led() { &without_nodes } else { config })).await;
        let problem = "the nodes or the default ServiceAccount never came up; --log-level debug shows why";
        if is_usable { Ok(()) } else { Err(Error::start(problem)) }
    }
}
