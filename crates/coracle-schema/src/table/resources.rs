//! The table of resources: `plural apiVersion kind …`, and below it `subresource apiVersion kind …`.

use std::sync::LazyLock;

use coracle_object::{Str, split_api_version};

use super::row::{self, Row};
use crate::{ResourceInfo, SubresourceInfo};

/// The resources of a default server in the order of its discovery, and then the legacy ones.
pub fn built_in_resources() -> &'static [ResourceInfo] {
    static RESOURCES: LazyLock<Vec<ResourceInfo>> =
        LazyLock::new(|| row::blocks(include_str!("../../tables/resources.txt")).map(resource).collect());
    &RESOURCES
}

fn resource(block: &'static str) -> ResourceInfo {
    let mut rows = block.lines().map(Row::new);
    let head = rows.next().unwrap_or_default();
    let SubresourceInfo { name, group, version, kind, verbs } = subresource(head);
    ResourceInfo {
        group,
        version,
        plural: name,
        singular: kind.to_ascii_lowercase(),
        list_kind: format!("{kind}List").into(),
        kind,
        namespaced: head.has("namespaced"),
        verbs,
        short_names: head.strings("short"),
        categories: head.strings("categories"),
        storage_version_hash: head.get("hash").unwrap_or_default().into(),
        subresources: rows.map(subresource).collect(),
        legacy: head.has("legacy"),
    }
}

fn subresource(row: Row) -> SubresourceInfo {
    let (group, version) = split_api_version(row.word(1));
    SubresourceInfo {
        name: Str::from_static_str(row.word(0)),
        group: Str::from_static_str(group),
        version: Str::from_static_str(version),
        kind: Str::from_static_str(row.word(2)),
        verbs: row.strings("verbs"),
    }
}
