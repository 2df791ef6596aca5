//! What another release would refuse of a cluster's objects, the next time that their writers send them.

use std::collections::BTreeSet;

use coracle_kinds::{BuiltInRules, Rules as _, Write, kind_for};
use coracle_object::time::Timestamp;
use coracle_object::well_known::LAST_APPLIED;
use coracle_object::{User, Value, json, split_api_version};
use coracle_release::{Release, Version};
use coracle_schema::{Types, built_in_resources, normalize};

use crate::Dump;
use crate::dump::{group_kind, is_a};

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub object: Value,
    pub message: String,
}

/// Objects that a controller makes are its to keep up with, and what the original's release refuses too is no news.
pub fn refusals(dump: &Dump, version: Version, now: Timestamp) -> Vec<Refusal> {
    let (own, mut found) = (dump.release(), Vec::new());
    let is_older = dump.minor_version().is_some_and(|minor| minor < own.minor().into());
    let is_written_by_users = |object: &&Value| object.meta().controller().is_none() && !is_a(object, "", "Event");
    for object in dump.objects.iter().filter(is_written_by_users) {
        let (group, kind) = group_kind(object);
        let rows = built_in_resources().iter().filter(|info| info.group == group && info.kind == kind);
        if rows.clone().next().is_none() {
            // No CRD's group is without a dot.
            let was_built_in = is_older && !group.is_empty() && !group.contains('.');
            let message = "is of a kind that is no longer served".to_owned();
            found.extend(was_built_in.then(|| Refusal { object: object.clone(), message }));
            continue;
        }
        let is_served = |api_version: &str, version: Version| {
            let (group, name) = split_api_version(api_version);
            let mut rows = built_in_resources().iter().filter(|info| info.kind == kind && !info.legacy);
            rows.any(|info| info.group == group && info.version == name && info.is_in(version))
        };
        let removed = versions_written_in(object)
            .into_iter()
            .filter(|it| !is_served(it, version) && (is_older || is_served(it, own)));
        let mut messages: Vec<_> = removed.map(|it| format!("is written as {it}, which is no longer served")).collect();
        let news = problems(object, version, now);
        if !news.is_empty() {
            messages.extend(&news - &problems(object, own, now));
        }
        found.extend(messages.into_iter().map(|message| Refusal { object: object.clone(), message }));
    }
    found
}

fn versions_written_in(object: &Value) -> BTreeSet<String> {
    let applied = object.meta().annotation(LAST_APPLIED).and_then(|text| json::from_slice(text.as_bytes()).ok());
    let is_a_users = |entry: &&Value| !entry["manager"].str().starts_with("kube-") && entry["subresource"].is_null();
    let writes = object["metadata"]["managedFields"].items().iter().filter(is_a_users).chain(&applied).chain([object]);
    writes.filter_map(|write| write["apiVersion"].as_str()).map(str::to_owned).collect()
}

/// Of creating the object in a release.
fn problems(object: &Value, version: Version, now: Timestamp) -> BTreeSet<String> {
    let (release, types) = (Release::of(version), Types::of(version));
    let Some(row) = kind_for(object["apiVersion"].str(), object["kind"].str()) else { return BTreeSet::new() };
    let Some(shape) = types.kind(row.api_version, row.name) else { return BTreeSet::new() };
    let Some(mut created) = row.convert(types, object, row.api_version) else { return BTreeSet::new() };
    created.remove("status");
    let unknown = normalize(shape, &mut created, Value::null()).unwrap_or_default();
    let rules = BuiltInRules::new(row, release);
    if rules.decode(shape, &mut created, Value::null()).is_err() {
        return BTreeSet::new();
    }
    let write = Write {
        old: Value::null(),
        release: &release,
        subresource: "",
        api_version: row.api_version,
        shape,
        namespaced: !object.meta().namespace().is_empty(),
        namespace: &Value::default,
        user: &User::default(),
        now,
        is_heard: false,
    };
    rules.prepare(&mut created, &write);
    let invalid = rules.validate(&created, &write).errors.into_iter().map(|error| format!("is invalid: {error}"));
    unknown.into_iter().map(|path| format!("has the unknown field {path}")).chain(invalid).collect()
}
