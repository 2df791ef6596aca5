//! Of the servers that share a store, the one that holds a Lease runs the controllers.
//!
//! Time only decides when to try. Safety comes from the store, which refuses a leader's writes once the Lease has
//! changed hands.

use std::sync::Arc;
use std::time::Duration;

use coracle_api::Api;
use coracle_object::resources::LEASES;
use coracle_object::time::format_micro;
use coracle_object::{Status, Str, Value, value};
use coracle_store::{Cursor, Interest, Object, Premise, Proposal, Topic};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

const NAMESPACE: &str = "kube-system";
const NAME: &str = "coracle-controllers";
/// Shorter than upstream's 15 s, since a needless change of leader is harmless.
const DURATION: Duration = Duration::from_secs(6);
const RENEW_EVERY: Duration = Duration::from_millis(1500);

/// The writes that begin or end a term, whoever makes them.
pub static LEADERSHIP: Topic = Topic { name: "leadership", is_moved_by: changes_term };

fn changes_term(Proposal { collection, key, value, .. }: &Proposal) -> bool {
    let term = |lease: &Value| ["holderIdentity", "acquireTime"].map(|field| lease["spec"][field].clone());
    *collection.resource() == LEASES
        && (key.namespace(), key.name()) == (NAMESPACE, NAME)
        && collection.get(key).map(|old| term(&old.value)) != value.as_ref().map(term)
}

/// One server's part in the election.
#[derive(Clone)]
pub struct Candidate {
    api: Arc<Api>,
    identity: Str,
}

impl Candidate {
    /// No two servers may have one identity, nor two runs of a server.
    pub fn new(api: Arc<Api>, identity: impl Into<Str>) -> Candidate {
        Candidate { api, identity: identity.into() }
    }

    /// Starts `work` afresh for each term, and drops it when the term ends.
    pub async fn run<F: Future<Output = ()> + Send + 'static>(self, work: impl Fn() -> F) {
        loop {
            let term = Premise::of_every_write(&LEADERSHIP, self.campaign().await);
            tracing::info!(identity = %self.identity, "running the controllers");
            // In a task of its own, so that it cannot hold up a renewal.
            let mut working = JoinSet::new();
            working.spawn(term.over(work()));
            tokio::select! {
                () = self.keep(&term) => tracing::warn!("lost the Lease, and stopped the controllers"),
                _ = working.join_next() => return,
            }
            working.shutdown().await;
        }
    }

    /// Lets another take over at once. Call it after [`Candidate::run`] has been dropped.
    pub async fn resign(&self) {
        if let Some(lease) = self.lease().filter(|lease| self.is_holder(lease)) {
            let _ = self.amend(Some(&lease), value!({ "holderIdentity": "" })).await;
        }
    }

    /// The revision at which another server last renewed the Lease, and so had been at work for a while.
    pub fn renewed_by_another(&self) -> Option<u64> {
        let is_renewed = |lease: &Object| lease.value.at("spec.renewTime") != lease.value.at("spec.acquireTime");
        self.lease().filter(|lease| !self.is_holder(lease) && is_renewed(lease)).map(|lease| lease.revision)
    }

    fn lease(&self) -> Option<Arc<Object>> {
        self.api.stored(&LEASES, NAMESPACE, NAME)
    }

    fn is_holder(&self, lease: &Object) -> bool {
        lease.value.at("spec.holderIdentity").str() == self.identity
    }

    /// Returns the revision at which the term began.
    async fn campaign(&self) -> u64 {
        loop {
            // The holder's clock is not ours, so what counts is for how long the Lease is seen not to change.
            let lease = self.lease();
            let spec = lease.as_ref().map_or(Value::null(), |lease| &lease.value["spec"]);
            let is_own = lease.as_ref().is_some_and(|lease| self.is_holder(lease));
            let seconds =
                if is_own || spec["holderIdentity"].is_zero() { 0 } else { spec["leaseDurationSeconds"].int() };
            if timeout(Duration::from_secs(seconds.unsigned_abs()), self.replaced(&lease)).await.is_ok() {
                continue;
            }
            let now = format_micro(self.api.now());
            let claim = value!({
                "holderIdentity": &self.identity,
                "leaseDurationSeconds": DURATION.as_secs().cast_signed(),
                "acquireTime": now.as_str(),
                "renewTime": now,
                "leaseTransitions": spec["leaseTransitions"].int() + i64::from(lease.is_some() && !is_own),
            });
            while self.lease().map(|now| now.revision) == lease.as_ref().map(|seen| seen.revision) {
                match self.amend(lease.as_ref(), claim.clone()).await {
                    Ok(revision) => return revision,
                    Err(refusal) if refusal.is_conflict() || refusal.is_already_exists() => {}
                    Err(refusal) => tracing::debug!(%refusal, "could not take the Lease"),
                }
                sleep(RENEW_EVERY / 6).await;
            }
        }
    }

    /// Renews the Lease until the term is over, or until no renewal has come back for so long that it soon will be.
    async fn keep(&self, term: &Premise) {
        loop {
            let (lease, since) = (self.lease(), Instant::now());
            if !self.api.store().holds(term) {
                return;
            }
            let renew = async {
                sleep(RENEW_EVERY).await;
                while self.api.store().holds(term) {
                    let renewal = value!({ "renewTime": format_micro(self.api.now()) });
                    if let Err(refusal) = self.amend(lease.as_ref(), renewal).await {
                        tracing::debug!(%refusal, "could not renew the Lease");
                    }
                    sleep(RENEW_EVERY / 6).await;
                }
            };
            tokio::select! {
                () = renew => return,
                replaced = timeout_at(since + DURATION, self.replaced(&lease)) => if replaced.is_err() { return },
            }
        }
    }

    /// Waits until the Lease is no longer `seen`.
    async fn replaced(&self, seen: &Option<Arc<Object>>) {
        let store = self.api.store();
        loop {
            let mut changes =
                Cursor::new(store.collection(&LEASES), store.revision(), Interest::Namespace(NAMESPACE.into()));
            let _ = changes.read();
            if self.lease().map(|now| now.revision) != seen.as_ref().map(|seen| seen.revision) {
                return;
            }
            changes.changed().await;
        }
    }

    /// Sets fields of the spec, unless the Lease has changed. It gives up soon, to try through another etcd member.
    async fn amend(&self, seen: Option<&Arc<Object>>, fields: Value) -> Result<u64, Status> {
        let mut lease = seen.map_or_else(|| value!({ "metadata": { "name": NAME } }), |seen| seen.value.clone());
        fields.map().iter().for_each(|(name, value)| lease["spec"].set(name, value));
        let request = self.api.own_request(&LEASES, NAMESPACE, if seen.is_some() { NAME } else { "" })?;
        let write = async {
            if seen.is_some() { self.api.update(&request, lease).await } else { self.api.create(&request, lease).await }
        };
        let reply =
            timeout(RENEW_EVERY, write).await.map_err(|_| Status::internal("storage did not answer in time"))?;
        Ok(reply?.revision)
    }
}
