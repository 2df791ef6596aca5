//! Running the controllers: always, or on a shared store only while this server leads.

use std::net::SocketAddr;
use std::sync::Arc;

use coracle_controllers::{Candidate, Config, is_ready};
use parking_lot::Mutex;

use crate::shape::record;
use crate::{Cluster, Error, wait};

/// What the controllers were last started with.
type InUse = Arc<Mutex<Config>>;

impl Cluster {
    pub(crate) fn run_controllers(&mut self, address: SocketAddr, config: &Config) -> InUse {
        let (api, in_use) = (self.api.clone(), Arc::new(Mutex::new(config.clone())));
        let shared = in_use.clone();
        let run = move || {
            let mut config = shared.lock();
            // Another server may have changed the shape since this one started, and a new leader must not undo that.
            if api.store().is_shared()
                && let Ok(Some(record)) = record::read(api.store())
                && let Ok(shape) = record.shape.parse()
            {
                *config = shape.configure(config.clone());
            }
            coracle_controllers::run(api.clone(), config.clone())
        };
        if !self.api.store().is_shared() {
            self.tasks.spawn(run());
            return in_use;
        }
        let host = std::fs::read_to_string("/etc/hostname").unwrap_or_default();
        let identity = [host.trim(), &address.to_string(), &self.api.entropy().uid()].join("_");
        let candidate = Candidate::new(self.api.clone(), identity.trim_start_matches('_'));
        self.tasks.spawn(self.candidate.insert(candidate).clone().run(run));
        in_use
    }

    /// Waits for the nodes and the default ServiceAccount. Fails if they never come.
    pub(crate) async fn become_usable(&self, in_use: &InUse) -> Result<(), Error> {
        // The nodes are another leader's business, and it may want fewer, or leave a deleted one deleted.
        let started_at = self.api.store().revision();
        let is_led = || self.candidate.as_ref().and_then(Candidate::renewed_by_another) > Some(started_at);
        let has_come_up = || {
            let config = in_use.lock();
            if is_led() {
                return is_ready(&self.api, &Config { nodes: 0, ..config.clone() });
            }
            is_ready(&self.api, &config)
        };
        let is_usable = wait::until(&self.api, has_come_up).await;
        let problem = "the nodes or the default ServiceAccount never came up; --log-level debug shows why";
        if is_usable { Ok(()) } else { Err(Error::start(problem)) }
    }
}
