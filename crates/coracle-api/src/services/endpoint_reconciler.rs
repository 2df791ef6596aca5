//! Keeps the servers' addresses behind the `kubernetes` Service.
//!
//! Each server puts itself in the Endpoints. Only while several are listed does each also renew a heartbeat, and one
//! whose heartbeat stands still is dropped. That is judged on the observer's clock, so clocks need not agree.

mod listing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS, SERVER_HEARTBEATS, SERVICES};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Status, value};
use coracle_store::{CommitError, Cursor, Interest, Proposal};
use futures_util::future::select_all;

use crate::Api;

const BEAT_SECONDS: i64 = 4;
const SILENCE_SECONDS: i64 = 15;

pub struct EndpointReconciler {
    api: Arc<Api>,
    address: SocketAddr,
    /// Whether other servers may use the same store. If not, any other address is left from an earlier run.
    is_shared: bool,
    next_beat: Timestamp,
    /// The revision of each other server's heartbeat, and when it was first seen.
    heard: BTreeMap<SocketAddr, (Option<u64>, Timestamp)>,
}

impl EndpointReconciler {
    pub fn new(api: Arc<Api>, address: SocketAddr, is_shared: bool) -> EndpointReconciler {
        EndpointReconciler { api, address, is_shared, next_beat: Timestamp::MIN, heard: BTreeMap::new() }
    }

    /// Lists this server, and returns what keeps it listed. A refusal, as by a webhook, is no reason not to start.
    pub async fn start(mut self) -> impl Future<Output = ()> {
        drop(self.reconcile().await);
        self.run()
    }

    /// Mends the Service and its endpoints whenever they change.
    async fn run(mut self) {
        let api = self.api.clone();
        loop {
            let cursors = [&SERVICES, &ENDPOINTS, &ENDPOINT_SLICES].map(|resource| {
                let collection = api.store.collection(resource);
                Cursor::new(collection.clone(), collection.last_change(), Interest::Namespace("default".into()))
            });
            let outcome = self.reconcile().await;
            let wake = outcome.inspect_err(|refusal| tracing::debug!(%refusal, "cannot list this server yet"));
            let changed = select_all(cursors.map(|cursor| Box::pin(listing::next_change(cursor))));
            match wake {
                Ok(None) => drop(changed.await),
                Ok(Some(time)) => tokio::select! { _ = changed => {}, () = api.clock.sleep_until(time) => {} },
                Err(_) => api.clock.sleep_until(add_seconds(api.now(), 1)).await,
            }
        }
    }

    /// Says when to look again, even if nothing changes.
    async fn reconcile(&mut self) -> Result<Option<Timestamp>, Status> {
        let (api, own) = (self.api.clone(), self.address);
        if api.stored(&SERVICES, "default", "kubernetes").is_none() {
            super::start(&api, own.port()).await?;
        }
        let (endpoints, now) = (api.stored(&ENDPOINTS, "default", "kubernetes"), api.now());
        let mut servers = listing::servers_in(endpoints.as_deref());
        servers.retain(|&server| server != own && self.is_shared && self.is_alive(server, now));
        self.heard.retain(|server, _| servers.contains(server));
        let has_company = !servers.is_empty();
        // Endpoints may not name a loopback address, which would mean another host to each Pod.
        if !own.ip().is_loopback() {
            servers.insert(own);
            if has_company && now >= self.next_beat {
                self.write_heartbeat(Key::parse(&own.to_string()), Some(now)).await?;
                self.next_beat = add_seconds(now, BEAT_SECONDS);
            }
        }
        listing::publish(&api, endpoints.as_deref(), &servers).await?;
        for heartbeat in api.store.collection(&SERVER_HEARTBEATS).all("") {
            if !heartbeat.meta().name().parse().is_ok_and(|server| servers.contains(&server)) {
                self.write_heartbeat(heartbeat.meta().key(), None).await?;
            }
        }
        Ok(has_company.then(|| if self.next_beat > now { self.next_beat } else { add_seconds(now, BEAT_SECONDS) }))
    }

    fn is_alive(&mut self, server: SocketAddr, now: Timestamp) -> bool {
        let beat = self.api.stored(&SERVER_HEARTBEATS, "", &server.to_string()).map(|heartbeat| heartbeat.revision);
        let heard = self.heard.entry(server).or_insert((beat, now));
        if heard.0 != beat {
            *heard = (beat, now);
        }
        now < add_seconds(heard.1, SILENCE_SECONDS)
    }

    async fn write_heartbeat(&self, key: Key, time: Option<Timestamp>) -> Result<(), Status> {
        let collection = self.api.store.collection(&SERVER_HEARTBEATS);
        let expected = collection.get(&key).map(|heartbeat| heartbeat.revision);
        let metadata = value!({ "name": key.name(), "uid": self.api.entropy.uid() });
        let value = time.map(|time| value!({ "metadata": metadata, "renewTime": time }));
        if expected.is_none() && value.is_none() {
            return Ok(());
        }
        match self.api.store.commit(Proposal { collection, key, expected, value }).await {
            Ok(_) | Err(CommitError::Stale) => Ok(()),
            Err(error) => Err(Status::internal(error)),
        }
    }
}
