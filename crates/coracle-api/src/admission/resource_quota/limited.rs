//! A ResourceQuotaConfiguration's `limitedResources`: what may be used only under a quota that covers it.

use coracle_kinds::quota::{is_in_scope, usage};
use coracle_object::resources::QUOTAS;
use coracle_object::{Quantity, Status, Value, value};

use crate::admission::config::{list, only_fields};
use crate::admission::{Attempt, Verdict};

#[derive(Default)]
pub(in crate::admission) struct Config(Vec<Value>);

impl Config {
    pub fn parse(settings: &Value) -> Result<Config, String> {
        only_fields(settings, &["apiVersion", "kind", "limitedResources"])?;
        let limited = list(settings, "limitedResources")?;
        for entry in limited {
            only_fields(entry, &["apiGroup", "resource", "matchContains", "matchScopes"])?;
            list(entry, "matchContains")?;
            for scope in list(entry, "matchScopes")? {
                only_fields(scope, &["scopeName", "operator", "values"])?;
            }
            if entry["resource"].is_zero() {
                return Err("each of limitedResources needs a resource".into());
            }
        }
        Ok(Config(limited.to_vec()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn check(&self, attempt: &Attempt, object: &Value) -> Verdict {
        let resource = attempt.request.resource.stored_name();
        let is_its =
            |it: &&Value| it["resource"] == resource.resource.as_str() && resource.group == it["apiGroup"].str();
        let entries: Vec<_> = self.0.iter().filter(is_its).collect();
        // An update is judged only where it could use more, as a claim's or a resize can.
        let used = |object: &Value| usage(resource, object, attempt.api.now());
        if entries.is_empty() || (attempt.old.is_set() && used(attempt.old) == used(object)) {
            return Ok(());
        }
        let stored = attempt.api.store.collection(&QUOTAS).all(&attempt.request.namespace);
        let quotas: Vec<_> = stored.iter().map(|it| &it.value).filter(|it| is_in_scope(it, resource, object)).collect();

        let is_limited =
            |name: &str| entries.iter().flat_map(|it| it["matchContains"].strings()).any(|it| name.contains(it));
        let is_covered = |name: &str| quotas.iter().any(|quota| quota.at("status.hard").get(name).is_some());
        let used = used(object);
        let consumed = used.iter().filter(|(_, amount)| **amount > Quantity::default()).map(|(name, _)| name.as_str());
        let mut uncovered: Vec<_> = consumed.filter(|name| is_limited(name) && !is_covered(name)).collect();
        uncovered.sort_unstable();
        if !uncovered.is_empty() {
            return Err(attempt.forbid(object, format!("insufficient quota to consume: {}", uncovered.join(","))));
        }

        let applies = |scope: &&Value| {
            is_in_scope(&value!({ "spec": { "scopeSelector": { "matchExpressions": [*scope] } } }), resource, object)
        };
        let lacks_quota = |scope: &&Value| !quotas.iter().any(|quota| has_scope(quota, &scope["scopeName"]));
        let scopes = entries.iter().flat_map(|it| it["matchScopes"].items()).filter(applies).filter(lacks_quota);
        let scopes: Vec<_> = scopes.map(in_go_words).collect();
        if scopes.is_empty() {
            return Ok(());
        }
        Err(Status::unexplained(format!("insufficient quota to match these scopes: [{}]", scopes.join(" "))))
    }
}

fn has_scope(quota: &Value, name: &Value) -> bool {
    let selected = quota.at("spec.scopeSelector.matchExpressions").items();
    quota.at("spec.scopes").items().contains(name) || selected.iter().any(|scope| scope["scopeName"] == *name)
}

fn in_go_words(scope: &Value) -> String {
    let values: Vec<_> = scope["values"].strings().collect();
    format!("{{{} {} [{}]}}", scope["scopeName"].str(), scope["operator"].str(), values.join(" "))
}
