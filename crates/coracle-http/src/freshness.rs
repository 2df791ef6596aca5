//! Answering from memory when other servers write to the store too.
//!
//! Most requests first wait for memory to catch up, before even their credentials are read. A plain write saves that
//! round trip: it goes ahead on the premise that the rules have not changed, which its transaction checks. If it does
//! not get that far, the answer is checked afterwards.

use coracle_api::{Request, holds_rules};
use coracle_auth::Access;
use coracle_object::Status;

use crate::call::Call;
use crate::exchange::Exchange;
use crate::identity::Peer;
use crate::query::Query;
use crate::refusals;
use crate::server::Server;

impl Server {
    /// As [`Server::admit`], with memory as fresh as the request needs.
    pub(crate) async fn admit_afresh<'a>(
        self: &'a std::sync::Arc<Self>,
        peer: &Peer,
        exchange: &mut Exchange<'a>,
        path: &str,
        query: &'a Query<'_>,
    ) -> Result<Call<'a>, Status> {
        let store = self.api.store();
        if !store.is_shared() || is_health_check(path) {
            return self.admit(peer, exchange, path, query);
        }
        let revision = store.revision();
        // Whether the system's users exist, and what they may do, depends on Pods, Nodes and Secrets too.
        if self.is_plain_write(exchange)
            && let Ok(call) = self.admit(peer, exchange, path, query)
            && exchange.impersonated.is_none()
            && !call.user.name.starts_with("system:")
        {
            return Ok(Call { unverified_since: Some(revision), ..call });
        }
        if !accepts_stale(exchange, query) {
            self.api.catch_up().await?;
        } else if store.outage().is_none() {
            let _ = tokio::time::timeout(crate::health::STORAGE_TIME, self.api.catch_up()).await;
        }
        self.admit(peer, exchange, path, query)
    }

    /// One that a webhook may hold is not: the rules could change much meanwhile, and the webhook be called twice.
    fn is_plain_write(&self, exchange: &Exchange) -> bool {
        let Some(target) = exchange.target else { return false };
        matches!(exchange.verb, "create" | "update" | "patch" | "delete")
            && self.api.catalog().find(target.group, target.version, target.resource).is_some_and(|resource| {
                let is_stored = resource.allows("watch");
                let has_status = || resource.subresource("status").is_some();
                is_stored
                    && !holds_rules(resource.stored_name())
                    && !self.api.dynamic_admission().has_webhooks_for(&resource)
                    && (target.subresource.is_empty() || target.subresource == "status" && has_status())
            })
    }
}

fn is_health_check(path: &str) -> bool {
    matches!(path.split('/').nth(1), Some("healthz" | "livez" | "readyz"))
}

/// Documents such as discovery, and reads of "any version", are still answered while etcd is away.
fn accepts_stale(exchange: &Exchange, query: &Query) -> bool {
    match exchange.target {
        None => exchange.verb == "get" && !exchange.head.uri.path().starts_with(crate::control::PREFIX),
        Some(_) => matches!(exchange.verb, "get" | "list") && query.text("resourceVersion") == "0",
    }
}

/// Catches up, and tells whether memory has moved since `revision`.
pub(crate) async fn was_behind(call: &Call<'_>, revision: u64) -> Result<bool, Status> {
    call.server.api.catch_up().await?;
    Ok(call.server.api.store().revision() != revision)
}

/// Authorizes a write and finds its resource under the current rules, and forgets the first try's warnings.
pub(crate) fn admit_again(call: &Call, request: &mut Request, verb: &str) -> Result<(), Status> {
    let (api, target) = (&call.server.api, request.target());
    api.authorizer().permit(&Access { user: &call.user, verb, path: None, target })?;
    let resource = api.catalog().find(target.group, target.version, target.resource);
    request.resource = resource.ok_or_else(refusals::no_such_resource)?;
    request.begin_again();
    request.resource.deprecation.iter().for_each(|warning| request.warn(warning));
    Ok(())
}
