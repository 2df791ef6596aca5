//! ResourceQuota: a write is charged to each quota's status before it is stored, by compare-and-swap,
//! so that writers who race cannot both take the last of something.

mod limited;

use std::collections::BTreeSet;

use coracle_kinds::check::resources::amount;
use coracle_kinds::pod::Amounts;
use coracle_kinds::quota::{counted_by, is_in_scope, usage_in};
use coracle_object::resources::{PODS, QUOTAS};
use coracle_object::{GroupResource, Key, Quantity, Status, Str, Value};

pub(super) use self::limited::Config;
use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "ResourceQuota",
    handles: |attempt| {
        let request = attempt.request;
        attempt.operation != Operation::Delete
            && !request.namespace.is_empty()
            && matches!(request.subresource.as_str(), "" | "resize")
            && request.resource.allows("watch")
            && !(attempt.api.store.collection(&QUOTAS).is_empty() && attempt.config().quota.is_empty())
    },
    mutate: Mutate::Nothing,
    validate: Validate::Later(|attempt, object| Box::pin(charge(attempt, object))),
};

async fn charge(attempt: &Attempt<'_>, object: &Value) -> Verdict {
    let (api, namespace) = (attempt.api, &attempt.request.namespace);
    attempt.config().quota.check(attempt, object)?;
    let mut paid = BTreeSet::new();
    'afresh: loop {
        // All must have room before any is charged.
        let quotas = api.store.collection(&QUOTAS).all(namespace);
        let unpaid = quotas.iter().filter(|quota| !paid.contains(quota.meta().uid()));
        let charged: Vec<_> =
            unpaid.map(|quota| charged(attempt, &quota.value, object)).collect::<Result<_, Status>>()?;
        for quota in charged.into_iter().flatten().filter(|_| !attempt.request.options.dry_run) {
            let request = api.own_request(&QUOTAS, namespace, quota.meta().name())?.through("status");
            match api.update(&request, quota.clone()).await {
                Ok(_) => drop(paid.insert(quota.meta().uid().to_owned())),
                Err(refusal) if refusal.is_conflict() || refusal.is_not_found() && request.live().is_err() => {
                    continue 'afresh;
                }
                Err(refusal) => return Err(refusal),
            }
        }
        return Ok(());
    }
}

/// The quota with this write added to its usage, or `None` if it uses nothing that the quota limits.
fn charged(attempt: &Attempt, quota: &Value, object: &Value) -> Result<Option<Value>, Status> {
    let (resource, name, status) = (attempt.request.resource.stored_name(), quota.meta().name(), &quota["status"]);
    let (api, release) = (attempt.api, attempt.api.release());
    let limited: Vec<_> =
        status["hard"].map().keys().filter(|name| counted_by(name, release).contains(resource)).collect();
    let get = |resource: &GroupResource, key: &Key| {
        api.stored(resource, key.namespace(), key.name()).map(|found| found.value.clone()).unwrap_or_default()
    };
    let counted = |object: &Value| {
        (object.is_set() && is_in_scope(quota, resource, object))
            .then(|| usage_in(release, resource, object, api.now(), &get))
    };
    let Some(after) = counted(object).filter(|_| !limited.is_empty()) else { return Ok(None) };
    let before = counted(attempt.old);
    if before.as_ref() == Some(&after) {
        return Ok(None);
    }
    if *resource == PODS {
        check_stated(&limited, &object["spec"])
            .map_err(|why| attempt.forbid(object, format!("failed quota: {name}: {why}")))?;
    }
    if limited.iter().any(|name| status["used"][*name].is_null()) {
        let names = limited.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(",");
        return Err(attempt.forbid(object, format!("status unknown for quota: {name}, resources: {names}")));
    }

    let of =
        |amounts: Option<&Amounts>, name| amounts.and_then(|amounts| amounts.get(name)).copied().unwrap_or_default();
    let added = limited.iter().map(|&name| (name, of(Some(&after), name) - of(before.as_ref(), name)));
    let added: Vec<_> = added.filter(|(_, more)| *more > Quantity::default()).collect();
    let exceeded: Vec<_> = added
        .iter()
        .filter(|(name, more)| amount(&status["used"][*name]) + *more > amount(&status["hard"][*name]))
        .collect();
    if !exceeded.is_empty() {
        let list = |show: &dyn Fn(&Str, Quantity) -> Quantity| {
            exceeded.iter().map(|(name, more)| format!("{name}={}", show(name, *more))).collect::<Vec<_>>().join(",")
        };
        let [used, hard] = ["used", "hard"].map(|part| list(&|name, _| amount(&status[part][name])));
        let requested = list(&|_, more| more);
        return Err(attempt
            .forbid(object, format!("exceeded quota: {name}, requested: {requested}, used: {used}, limited: {hard}")));
    }
    let mut charged = quota.clone();
    added
        .iter()
        .for_each(|(name, more)| charged.at_mut("status.used").set(name, amount(&status["used"][*name]) + *more));
    Ok((!added.is_empty()).then_some(charged))
}

/// A container that states no CPU or memory could take any amount, so a quota on them makes stating it a must.
fn check_stated(limited: &[&Str], spec: &Value) -> Result<(), String> {
    if !spec["resources"].is_zero() {
        return Ok(());
    }
    let unstated = limited.iter().filter_map(|name| {
        let (list, resource) = name.split_once('.').unwrap_or(("requests", name));
        let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
        let silent = containers.filter(|container| {
            matches!(resource, "cpu" | "memory") && container["resources"][list][resource].is_null()
        });
        let silent: BTreeSet<_> = silent.map(|container| container["name"].str()).collect();
        (!silent.is_empty()).then(|| format!("{name} for: {}", Vec::from_iter(silent).join(",")))
    });
    let unstated: Vec<_> = unstated.collect();
    if unstated.is_empty() { Ok(()) } else { Err(format!("must specify {}", unstated.join("; "))) }
}
