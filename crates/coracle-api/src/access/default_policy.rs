//! The roles and bindings that every cluster has.
//!
//! `default_policy.txt` lists them as v1.34 has them. A line at the margin starts an object: its resource, its
//! `[namespace/]name`, and `into=ROLE` or `gathers` for aggregation, or `KIND:ROLE` for a binding. An indented line is
//! a rule, `VERBS GROUPS RESOURCES [NAMES]` or `VERBS /URLS` (`-` is the core group), or a subject,
//! `KIND [namespace/]name`.

use std::sync::LazyLock;

use coracle_object::{GroupResource, Key, Status, Value, value};
use futures_util::future::try_join_all;

use super::rbac::GROUP;
use crate::Api;
use crate::write::Seed;

const AUTO_UPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

/// Parsed once, so that the clusters of one process share it.
static OBJECTS: LazyLock<Vec<Seed>> = LazyLock::new(|| {
    parse(include_str!("default_policy.txt"))
        .into_iter()
        .map(|(resource, object)| Seed::new(resource, object))
        .collect()
});

fn parse(text: &'static str) -> Vec<(GroupResource, Value)> {
    let list = |words: &str| words.split(',').map(|word| if word == "-" { "" } else { word }).collect::<Value>();
    let aggregating_to = |role: &str| format!("{GROUP}/aggregate-to-{role}");
    let metadata = value!({ "labels": { "kubernetes.io/bootstrapping": "rbac-defaults" }, "annotations": { (AUTO_UPDATE): "true" } });
    let mut objects: Vec<(GroupResource, Value)> = Vec::new();
    for line in text.lines() {
        let words: Vec<_> = line.split(' ').collect();
        match (words.as_slice(), objects.last_mut()) {
            (["", kind @ ("User" | "Group" | "ServiceAccount"), key], Some((_, binding))) => {
                let key = Key::parse(key);
                binding["subjects"].items_mut().push(value!({ "kind": *kind, "name": key.name(), "namespace": key.namespace() }));
            }
            (["", verbs, urls], Some((_, role))) => role["rules"].items_mut().push(value!({ "verbs": list(verbs), "nonResourceURLs": list(urls) })),
            (["", verbs, groups, resources, names @ ..], Some((_, role))) => role["rules"].items_mut().push(value!({
                "verbs": list(verbs), "apiGroups": list(groups), "resources": list(resources), "resourceNames": names.first().map(|names| list(names)),
            })),
            ([plural, key, details @ ..], _) => {
                let (key, mut object) = (Key::parse(key), value!({ "metadata": &metadata }));
                object["metadata"].set("name", key.name());
                object["metadata"].set("namespace", key.namespace());
                for detail in details {
                    if let Some(role) = detail.strip_prefix("into=") {
                        object.at_mut("metadata.labels").set(&aggregating_to(role), "true");
                    } else if let Some((kind, name)) = detail.split_once(':') {
                        object.set("roleRef", value!({ "apiGroup": GROUP, "kind": kind, "name": name }));
                    } else {
                        object.set_at("aggregationRule.clusterRoleSelectors", value!([{ "matchLabels": { (aggregating_to(key.name())): "true" } }]));
                    }
                }
                objects.push((GroupResource::of(GROUP, plural), object));
            }
            _ => {}
        }
    }
    objects
}

/// The rules of the role `system:node` as it is shipped, whatever has become of the stored one.
pub(super) fn node_rules() -> &'static [Value] {
    static RULES: LazyLock<&[Value]> = LazyLock::new(|| {
        let role = OBJECTS
            .iter()
            .find(|role| role.resource.resource == "clusterroles" && role.object.meta().name() == "system:node");
        role.map(|role| role.object["rules"].items()).unwrap_or_default()
    });
    &RULES
}

/// Creates what is missing, and gives back the rules and subjects that were taken from the rest.
pub(crate) async fn restore(api: &Api) -> Result<(), Status> {
    try_join_all(OBJECTS.iter().map(|seed| restore_one(api, seed))).await.map(drop)
}

async fn restore_one(api: &Api, seed: &Seed) -> Result<(), Status> {
    let Seed { resource, object: wanted, .. } = seed;
    let (namespace, name) = (wanted.meta().namespace(), wanted.meta().name());
    let Some(live) = api.stored(resource, namespace, name) else {
        return seed.plant(api).await;
    };
    let mut restored = live.value.clone();
    for list in ["rules", "subjects"] {
        let is_among = |item: &&Value| {
            let has_all = |own: &Value| item.map().iter().all(|(key, part)| part.is_zero() || own[key] == *part);
            live.value[list].items().iter().any(has_all)
        };
        wanted[list]
            .items()
            .iter()
            .filter(|item| !is_among(item))
            .for_each(|item| restored[list].items_mut().push(item.clone()));
    }
    if restored == live.value || live.meta().annotation(AUTO_UPDATE) == Some("false") {
        return Ok(());
    }
    match Box::pin(api.update(&api.own_request(resource, namespace, name)?, restored)).await {
        // Another server is starting too.
        Err(refusal) if refusal.is_conflict() => Box::pin(restore_one(api, seed)).await,
        outcome => outcome.map(drop),
    }
}
