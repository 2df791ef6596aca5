//! Who deleted what, with which policy, and which earlier deletion led to it.

use std::sync::{Arc, OnceLock};

use coracle_object::resources::{CRDS, NAMESPACES};
use coracle_object::time::{Clock, add_seconds};
use coracle_object::{GroupResource, Key, Str, Value};
use coracle_ownership::{DefaultPolicy, Propagation};
use coracle_store::Store;

use super::Subject;
use super::deletion_log::{Cause, Deletion, DeletionLog};
use crate::delete::default_policy;
use crate::{Catalog, Request};

const COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";
const NAMESPACE_CONTROLLER: &str = "system:serviceaccount:kube-system:namespace-controller";
/// Upstream's controller manager, when it uses one identity for everything.
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
const API_SERVER: &str = "system:apiserver";

pub(crate) struct Deletions {
    store: Arc<Store>,
    clock: Arc<dyn Clock>,
    log: DeletionLog,
}

impl Deletions {
    pub fn new(store: Arc<Store>, clock: Arc<dyn Clock>) -> Deletions {
        Deletions { log: DeletionLog::new(clock.now()), store, clock }
    }

    /// Runs the commit that begins an object's deletion, which yields `None` if the object has changed.
    ///
    /// The record is made first, because the collector may act on the commit before this request hears of it.
    pub(crate) async fn recording<T, E>(
        &self,
        request: &Request,
        object: &Value,
        policy: Propagation,
        commit: impl Future<Output = Result<Option<T>, E>>,
    ) -> Result<Option<T>, E> {
        if !is_recorded(request) || object.meta().is_terminating() {
            return commit.await;
        }
        let (record, is_first) = self.log.add(self.describe(request, object, policy));
        let outcome = commit.await;
        match (matches!(outcome, Ok(Some(_))), is_first) {
            (true, true) | (false, false) => {}
            (false, true) => self.log.retract(&record),
            // Of two at once, the one that was recorded has lost.
            (true, false) => {
                self.log.retract(&record);
                let own = self.describe(request, object, policy);
                self.log.add(Deletion { removal: record.removal.clone(), ..own });
            }
        }
        outcome
    }

    pub(crate) fn record_removal(&self, request: &Request, object: &Value) {
        let meta = object.meta();
        let begun_elsewhere = || {
            let policy = Propagation::asked_by(meta).unwrap_or(Propagation::Background);
            let known = self.describe(request, object, policy);
            let Some(due) = meta.deletion_timestamp() else { return self.log.add(known).0 };
            let requested = add_seconds(due, meta.deletion_grace_seconds().unwrap_or_default().saturating_neg());
            self.log.add(Deletion { user: Str::new(), manager: Str::new(), requested, cause: None, ..known }).0
        };
        if is_recorded(request) {
            let deletion = self.log.of(meta.uid()).unwrap_or_else(begun_elsewhere);
            deletion.removal.get_or_init(|| (self.clock.now(), request.user.name.clone()));
        }
    }

    /// The deletions of the objects that have had this name, newest first, and how far back the record reaches.
    pub fn of_name(&self, catalog: &Catalog, resource: &GroupResource, key: &Key) -> Value {
        let served = catalog.preferred(resource);
        let resource = served.as_ref().map_or(resource, |served| served.stored_name());
        // Once a CRD has gone, no client can look up its plural or its group.
        let may_be_meant = |it: &Subject| {
            (resource.group.is_empty() || it.resource.group == resource.group)
                && (it.resource.resource == resource.resource || it.kind.eq_ignore_ascii_case(&resource.resource))
        };
        let is_meant = |it: &Subject| it.resource == *resource || (served.is_none() && may_be_meant(it));
        self.log.list(|it| it.key == *key && is_meant(it))
    }

    fn describe(&self, request: &Request, object: &Value, policy: Propagation) -> Deletion {
        Deletion {
            subject: Subject::of(request, object),
            user: request.user.name.clone(),
            manager: request.manager().into(),
            policy,
            requested: self.clock.now(),
            owners: object["metadata"]["ownerReferences"].clone(),
            cause: self.cause_of(request, object),
            removal: OnceLock::new(),
        }
    }

    /// Only the controllers that carry out cascades delete because of another deletion.
    fn cause_of(&self, request: &Request, object: &Value) -> Option<Cause> {
        let container = |link, resource: &GroupResource, name: &str| {
            Some(Cause::new(link, self.log.of(self.store.get(resource, "", name)?.meta().uid())?))
        };
        let namespace = || container("namespace", &NAMESPACES, &request.namespace);
        let last_owner = || {
            let deleted = object.meta().owners().filter_map(|owner| self.log.of(owner.uid()));
            deleted.max_by_key(|owner| owner.requested).map(|owner| Cause::new("owner", owner))
        };
        match request.user.name.as_str() {
            COLLECTOR => last_owner(),
            NAMESPACE_CONTROLLER => namespace(),
            CONTROLLER_MANAGER => last_owner().or_else(namespace),
            API_SERVER => container("definition", &CRDS, request.resource.scheme.crd()?.key.name()),
            _ => None,
        }
    }
}

/// Expiring Events would crowd out everything else.
fn is_recorded(request: &Request) -> bool {
    !request.options.dry_run && default_policy(&request.resource) != DefaultPolicy::Unsupported
}
