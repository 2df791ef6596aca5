//! The roles and bindings that every cluster has.
//!
//! `default_policy.txt` lists those of every release. A line at the margin starts an object: its resource, its
//! `[namespace/]name`, and `into=ROLE` or `gathers` for aggregation, or `KIND:ROLE` for a binding. An indented line is
//! a rule, `VERBS GROUPS RESOURCES [NAMES]` or `VERBS /URLS` (`-` is the core group), or a subject,
//! `KIND [namespace/]name`. After ` if `, a line names the gates that it needs, or says `since=` or `until=` a release.

use std::sync::{Arc, LazyLock};

use coracle_auth::{Access, rules};
use coracle_object::{GroupResource, Key, Status, Value, value};
use coracle_release::Release;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::rbac::GROUP;
use crate::Api;
use crate::write::Seed;

const AUTO_UPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

/// Parsed once for a release, so that the clusters of one process share it.
fn objects(release: &Release) -> Arc<[Seed]> {
    static PARSED: LazyLock<Mutex<FxHashMap<Release, Arc<[Seed]>>>> = LazyLock::new(Mutex::default);
    let seeds = || parse(lines_of(release)).into_iter().map(|(resource, object)| Seed::new(resource, object)).collect();
    PARSED.lock().entry(*release).or_insert_with(seeds).clone()
}

/// An object that is left out takes its indented lines with it.
fn lines_of(release: &Release) -> impl Iterator<Item = &'static str> {
    let holds = |condition: &str| match condition.split_once('=') {
        Some(("since", first)) => release.version().is_within(Some(first), None),
        Some((_, first_without)) => release.version().is_within(None, Some(first_without)),
        None => release.has_named(condition),
    };
    let mut has_object = true;
    include_str!("default_policy.txt").lines().filter_map(move |line| {
        let (line, conditions) = line.split_once(" if ").unwrap_or((line, ""));
        let is_there = conditions.split_whitespace().all(holds);
        if !line.starts_with(' ') {
            has_object = is_there;
        }
        (has_object && is_there).then_some(line)
    })
}

fn parse(lines: impl Iterator<Item = &'static str>) -> Vec<(GroupResource, Value)> {
    let list = |words: &str| words.split(',').map(|word| if word == "-" { "" } else { word }).collect::<Value>();
    let aggregating_to = |role: &str| format!("{GROUP}/aggregate-to-{role}");
    let metadata = value!({ "labels": { "kubernetes.io/bootstrapping": "rbac-defaults" }, "annotations": { (AUTO_UPDATE): "true" } });
    let mut objects: Vec<(GroupResource, Value)> = Vec::new();
    for line in lines {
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

/// By the role `system:node` as it is shipped, whatever has become of the stored one.
pub(super) fn allows_nodes(release: &Release, access: &Access) -> bool {
    let is_for_nodes =
        |role: &&Seed| role.resource.resource == "clusterroles" && role.object.meta().name() == "system:node";
    let objects = objects(release);
    let mut granted = objects.iter().find(is_for_nodes).into_iter().flat_map(|role| role.object["rules"].items());
    granted.any(|rule| rules::allows(rule, access))
}

/// Creates what is missing, and gives back the rules and subjects that were taken from the rest.
pub(crate) async fn restore(api: &Api) -> Result<(), Status> {
    try_join_all(objects(api.release()).iter().map(|seed| restore_one(api, seed))).await.map(drop)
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
