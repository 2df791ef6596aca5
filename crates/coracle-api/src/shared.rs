//! What the API needs when other servers write to its store too.
//!
//! Every read in this crate is of memory. Whoever brings a request first calls `Api::catch_up`, or else binds the
//! request's write by [`RULES`].

use coracle_object::resources::QUOTAS;
use coracle_object::{GroupResource, Status, Value};
use coracle_store::{CommitError, Proposal, Store, Topic};

/// The objects by which other writes are authorized, understood and admitted.
pub static RULES: Topic = Topic { name: "rules", is_moved_by: changes_rules };

pub fn holds_rules(resource: &GroupResource) -> bool {
    matches!(
        (resource.group.as_str(), resource.resource.as_str()),
        ("", "limitranges" | "namespaces" | "resourcequotas" | "serviceaccounts")
            | ("admissionregistration.k8s.io" | "apiextensions.k8s.io" | "apiregistration.k8s.io", _)
            | ("node.k8s.io" | "rbac.authorization.k8s.io" | "scheduling.k8s.io", _)
            | ("networking.k8s.io", "ingressclasses" | "servicecidrs")
            | ("resource.k8s.io", "deviceclasses")
            | ("storage.k8s.io", "storageclasses")
    )
}

fn changes_rules(Proposal { collection, key, value, .. }: &Proposal) -> bool {
    if *collection.resource() != QUOTAS {
        return holds_rules(collection.resource());
    }
    // Usage moves with every write that is charged, and the charge is a compare-and-swap of its own.
    let limits = |quota: &Value| [quota["spec"].clone(), quota.at("status.hard").clone()];
    collection.get(key).map(|old| limits(&old.value)) != value.as_ref().map(limits)
}

pub(crate) async fn catch_up(store: &Store) -> Result<(), Status> {
    store.catch_up().await.map_err(|error| Status::new(503, "ServiceUnavailable", error).retry_after(1))
}

pub(crate) fn refusal(error: CommitError) -> Status {
    match error {
        CommitError::TooDeep(_) => Status::bad_request(error),
        CommitError::TooLarge => Status::unexplained(error),
        // With no Retry-After, since clients would send it again.
        CommitError::Uncertain(_) => Status::new(504, "Timeout", error),
        _ => Status::internal(error),
    }
}

/// Whether a write that was refused may be stored all the same.
pub(crate) fn may_be_stored<T>(outcome: &Result<T, Status>) -> bool {
    outcome.as_ref().is_err_and(|refusal| refusal.code == 504 && refusal.reason == "Timeout")
}
