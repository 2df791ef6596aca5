//! The stored objects that say which Service has an address or a node port.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use coracle_kinds::service::{IpFamily, Spec};
use coracle_object::ip::parse_ip;
use coracle_object::resources::{IP_ADDRESSES, SERVICES};
use coracle_object::time::add_seconds;
use coracle_object::{GroupResource, Key, Status, Value, value};
use coracle_store::{CommitError, Object, Proposal};
use futures_util::future::join_all;

use crate::{Api, DeleteOptions};

/// Shaped like IPAddresses, and not served.
const NODE_PORTS: GroupResource = GroupResource::of("internal.coracle", "nodeports");

const MANAGED_BY: &str = "ipaddress.kubernetes.io/managed-by";
const ALLOCATOR: &str = "ipallocator.k8s.io";
/// No write takes this long between reserving and storing its Service.
const LONGEST_WRITE_SECONDS: i64 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holding {
    Address(IpAddr),
    NodePort(i64),
}

/// What a Service's type gives it, of what its spec names.
pub(super) fn holdings(service: &Value) -> BTreeSet<Holding> {
    let spec = Spec(&service["spec"]);
    let addresses = spec.cluster_ips().filter(|_| spec.has_address()).filter_map(parse_ip);
    let health_check = Some(spec.health_check_port()).filter(|port| *port != 0 && spec.has_health_check());
    let ports = spec.node_ports().filter(|_| spec.has_node_ports()).chain(health_check);
    addresses.map(Holding::Address).chain(ports.map(Holding::NodePort)).collect()
}

/// The Service that a record was made for. An IPAddress that a user made has none.
fn holder_of(record: &Value) -> Option<Key> {
    let parent = record.at("spec.parentRef");
    let is_ours = record.meta().label(MANAGED_BY) == Some(ALLOCATOR) && parent["resource"] == "services";
    is_ours.then(|| Key::new(parent["namespace"].str(), parent["name"].str()))
}

impl Holding {
    pub fn all(api: &Api) -> Vec<Holding> {
        let [addresses, ports] = [&IP_ADDRESSES, &NODE_PORTS].map(|resource| api.store.collection(resource).all(""));
        let addresses = addresses.iter().filter_map(|record| parse_ip(record.meta().name())).map(Holding::Address);
        addresses
            .chain(ports.iter().filter_map(|record| record.meta().name().parse().ok()).map(Holding::NodePort))
            .collect()
    }

    fn place(self) -> (GroupResource, String) {
        match self {
            Holding::Address(address) => (IP_ADDRESSES.clone(), address.to_string()),
            Holding::NodePort(port) => (NODE_PORTS, port.to_string()),
        }
    }

    pub fn record(self, api: &Api) -> Option<Arc<Object>> {
        let (resource, name) = self.place();
        api.stored(&resource, "", &name)
    }

    /// Returns false if it is taken.
    pub async fn reserve(self, api: &Api, holder: &Key) -> Result<bool, Status> {
        let (resource, name) = self.place();
        let mut record = value!({
            "metadata": { "name": name.as_str(), "labels": { (MANAGED_BY): ALLOCATOR } },
            "spec": { "parentRef": { "resource": "services", "namespace": holder.namespace(), "name": holder.name() } },
        });
        if let Holding::Address(address) = self {
            record.at_mut("metadata.labels").set("ipaddress.kubernetes.io/ip-family", IpFamily::of(address).name());
            return match api.create(&api.own_request(&resource, "", "")?, record).await {
                Err(refusal) if refusal.is_already_exists() => Ok(false),
                outcome => outcome.map(|_| true),
            };
        }
        record["metadata"].set("uid", api.entropy.uid());
        record["metadata"].set("creationTimestamp", api.now());
        commit_port(api, &name, None, Some(record)).await
    }

    pub fn is_reserved_for(self, api: &Api, holder: &Key) -> bool {
        self.record(api).is_some_and(|record| holder_of(&record.value).as_ref() == Some(holder))
    }

    fn is_used_by(self, api: &Api, holder: &Key) -> bool {
        let service = api.stored(&SERVICES, holder.namespace(), holder.name());
        service.is_some_and(|service| holdings(&service.value).contains(&self))
    }

    /// Gives it back, if `holder` has it and does not use it, as it may after a rival write of the same Service.
    /// What a failure leaves behind is found by [`Holding::release_if_abandoned`].
    pub async fn release(self, api: &Api, holder: &Key) {
        if !self.is_used_by(api, holder) {
            self.remove_record(api, holder).await;
        }
    }

    pub async fn remove_record(self, api: &Api, holder: &Key) {
        let Some(record) = self.record(api).filter(|record| holder_of(&record.value).as_ref() == Some(holder)) else {
            return;
        };
        let (resource, name) = self.place();
        let removal = async {
            if let Holding::NodePort(_) = self {
                return commit_port(api, &name, Some(record.revision), None).await.map(drop);
            }
            let options = DeleteOptions { uid: Some(record.meta().uid().into()), ..DeleteOptions::default() };
            api.delete(&api.own_request(&resource, "", &name)?, &options).await.map(drop)
        };
        if let Err(refusal) = removal.await {
            tracing::warn!(%resource, name, %refusal, "could not release what a Service held");
        }
    }

    /// Gives it back if the write that reserved it never stored its Service, as after a crash.
    pub async fn release_if_abandoned(self, api: &Api) {
        let Some(record) = self.record(api) else { return };
        let Some(holder) = holder_of(&record.value) else { return };
        let is_old = add_seconds(record.meta().created(), LONGEST_WRITE_SECONDS) <= api.now();
        // Another server may have stored the Service, or have replaced the record.
        if is_old
            && !self.is_used_by(api, &holder)
            && api.catch_up().await.is_ok()
            && self.record(api).is_some_and(|now| now.revision == record.revision)
        {
            self.release(api, &holder).await;
        }
    }
}

async fn commit_port(api: &Api, name: &str, expected: Option<u64>, value: Option<Value>) -> Result<bool, Status> {
    let (collection, key) = (api.store.collection(&NODE_PORTS), Key::new("", name));
    match api.store.commit(Proposal { collection, key, expected, value }).await {
        Ok(_) => Ok(true),
        Err(CommitError::Stale) => Ok(false),
        Err(error) => Err(crate::shared::refusal(error)),
    }
}

/// What one write has taken so far. A dry run only takes note.
pub(super) struct Reservations<'a> {
    pub api: &'a Api,
    pub dry_run: bool,
    holder: Key,
    taken: BTreeSet<Holding>,
}

impl<'a> Reservations<'a> {
    pub fn new(api: &'a Api, service: &Value, dry_run: bool) -> Reservations<'a> {
        Reservations { api, dry_run, holder: service.meta().key(), taken: BTreeSet::new() }
    }

    /// Takes the one that was asked for. Returns false if it is in use.
    pub async fn take(&mut self, holding: Holding) -> Result<bool, Status> {
        if !self.dry_run {
            holding.release_if_abandoned(self.api).await;
        }
        self.take_first([holding]).await.map(|taken| taken.is_some())
    }

    pub async fn take_first(&mut self, choice: impl IntoIterator<Item = Holding>) -> Result<Option<Holding>, Status> {
        for holding in choice {
            let looks_free = !self.taken.contains(&holding) && holding.record(self.api).is_none();
            if looks_free && (self.dry_run || holding.reserve(self.api, &self.holder).await?) {
                self.taken.insert(holding);
                return Ok(Some(holding));
            }
        }
        Ok(None)
    }

    pub async fn undo(self) {
        if !self.dry_run {
            join_all(self.taken.iter().map(|holding| holding.release(self.api, &self.holder))).await;
        }
    }
}
