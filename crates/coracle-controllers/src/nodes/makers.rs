//! Whether a simulated Pod would plausibly have made a Secret or ConfigMap that another Pod misses.
//!
//! A maker is a Pod that has started on a simulated node, and whose ServiceAccount may write the object. That alone
//! is no evidence, since most operators may write any Secret. One of these must hold as well:
//!
//! - the maker names the object: in its command, arguments or variables, as an optional volume, or in its roles;
//! - a custom object that the maker watches names it (`custom_objects`);
//! - the maker is a Job that was given the right in this very namespace, and says nothing of what it makes.

mod custom_objects;
mod maker;

use coracle_api::{Api, Assumption};
use coracle_auth::{service_account_of, service_account_user};
use coracle_kubelet::Reference;
use coracle_object::resources::{NAMESPACES, PODS};
use coracle_object::well_known::SIMULATED_PREFIX;
use coracle_object::{GroupResource, Key, Value, value};
use rustc_hash::FxHashSet;

use self::maker::Maker;
use super::pod_status::all_statuses;
use super::programs::is_real;

/// Pods that have ended. Helm deletes a hook, and its roles, before the Pods that need its work are made.
static PAST_MAKERS: GroupResource = GroupResource::of("internal.coracle", "makers");
const IN_THE_ORIGINAL: &str = "someone in the original cluster, since this copy lacks some of its objects";
const MOST_PAST_MAKERS: usize = 1000;
/// A name this few edits from a known one is that one, mistyped.
const TYPO: usize = 2;

/// Why something that is missing is taken as made, if it is.
pub fn maker_of(api: &Api, namespace: &str, missing: &Reference) -> Option<String> {
    if !api.assumptions().are_allowed() {
        return None;
    }
    if api.lacks(missing.resource, namespace, &missing.name) {
        return Some(IN_THE_ORIGINAL.to_owned());
    }
    let existing = api.stored(missing.resource, namespace, &missing.name);
    let verbs: &[&str] = if existing.is_some() { &["update", "patch"] } else { &["create"] };
    let mut makers = running_makers(api, namespace, missing, verbs);
    makers.extend(past_makers(api, namespace).filter(|maker| maker.may(verbs, missing)));

    // An object that has other keys is filled in by someone only if that key is spoken of.
    let key = missing.key.as_ref().filter(|_| existing.as_ref().is_some_and(|object| !object.value["data"].is_zero()));
    let by_name = |maker: &Maker| {
        let names_it = maker.names(missing) && key.is_none_or(|key| maker.mentions(key));
        names_it.then(|| format!("{}, which names it and may write it", maker.title()))
    };
    let by_custom_object = |maker: &Maker| {
        let object = custom_objects::asking_for(api, maker, namespace, missing)?;
        Some(format!("{}, for {object}", maker.title()))
    };
    let by_purpose = |maker: &Maker| {
        let stored = || api.store().collection(missing.resource).all(namespace);
        let is_typo = |known: &str| strsim::osa_distance(known, &missing.name) <= TYPO;
        let fits = existing.is_none()
            && maker.makes_unnamed(missing)
            && !maker.words().any(is_typo)
            && !stored().iter().any(|object| is_typo(object.meta().name()));
        fits.then(|| format!("{}, which was given the right to create {} here", maker.title(), missing.resource))
    };
    (makers.iter().find_map(by_name))
        .or_else(|| makers.iter().find_map(by_custom_object))
        .or_else(|| makers.iter().find_map(by_purpose))
}

pub async fn assume_made(api: &Api, namespace: &str, missing: &Reference) -> bool {
    let Some(maker) = maker_of(api, namespace, missing) else { return false };
    let message = format!("is taken as made by {maker}");
    api.assumptions().add(&Assumption::new(missing.kind(), namespace, &missing.name, message)).await;
    true
}

pub async fn remember(api: &Api, pod: &Key) {
    let Some(pod) = api.stored(&PODS, pod.namespace(), pod.name()) else { return };
    let namespace = pod.meta().namespace();
    let user = service_account_user(namespace, pod.value.at("spec.serviceAccountName").str());
    if let Some(maker) = Maker::of(api, &pod.value, api.authorizer().rules_in(&user, namespace)) {
        let record = value!({ "namespaceUID": namespace_uid(api, namespace), "maker": maker.to_record() });
        api.internal_records().keep(&PAST_MAKERS, record, MOST_PAST_MAKERS).await;
    }
}

fn namespace_uid(api: &Api, name: &str) -> Value {
    api.stored(&NAMESPACES, "", name).map(|namespace| namespace.value.at("metadata.uid").clone()).into()
}

/// What one made went with its namespace.
fn past_makers(api: &Api, namespace: &str) -> impl Iterator<Item = Maker> {
    let is_current = |record: &Value| record["namespaceUID"] == namespace_uid(api, record.at("maker.namespace").str());
    api.internal_records()
        .all(&PAST_MAKERS)
        .filter(is_current)
        .map(move |record| Maker::from_record(&record["maker"], namespace))
}

/// One Pod of each workload.
fn running_makers(api: &Api, namespace: &str, missing: &Reference, verbs: &[&str]) -> Vec<Maker> {
    // In a copy every container is simulated, whichever runtime started it.
    let id_prefix = if api.settings().original.is_some() { "" } else { SIMULATED_PREFIX };
    let mut makers = Vec::new();
    for user in api.authorizer().users_bound_in(namespace) {
        let Some((home, account)) = service_account_of(&user) else { continue };
        let rules = || api.authorizer().rules_in(&service_account_user(home, account), namespace);
        if !rules().iter().any(|held| maker::allows(&held.rule, verbs, missing)) {
            continue;
        }
        let mut workloads = FxHashSet::default();
        for pod in api.store().collection(&PODS).all(home) {
            let workload = pod.meta().controller().map_or(pod.meta().uid(), |owner| owner.uid());
            if pod.value.at("spec.serviceAccountName") == account
                && has_started_with(&pod.value, id_prefix)
                && workloads.insert(workload.to_owned())
            {
                makers.extend(Maker::of(api, &pod.value, rules()));
            }
        }
    }
    makers
}

/// Whether a simulated container is running, or has succeeded.
pub fn has_started(pod: &Value) -> bool {
    has_started_with(pod, SIMULATED_PREFIX)
}

fn has_started_with(pod: &Value, id_prefix: &str) -> bool {
    all_statuses(&pod["status"]).any(|status| {
        let is_at_work = status["ready"].bool() || status.at("state.terminated.exitCode").as_int() == Some(0);
        let is_starting = status.at("state.running").is_set() && status["restartCount"].int() == 0;
        status["containerID"].str().starts_with(id_prefix) && !is_real(status) && (is_at_work || is_starting)
    })
}
