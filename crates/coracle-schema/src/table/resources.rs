//! The table of resources: `plural apiVersion kind …`, and below it `subresource apiVersion kind …`.
//!
//! It is kept by hand, from each release's discovery. `since=`, `until=` and `gate=` say when a row is there, and `off`
//! that `--runtime-config` must switch it on. Without `verbs=`, a row has the usual ones. Where upstream
//! changed the version that it stores, `hash=` goes on with `,1.35:HASH`.

use std::sync::LazyLock;

use coracle_object::{Str, split_api_version};

use super::row::{self, Row};
use crate::{Availability, ResourceInfo, SubresourceInfo};

const RESOURCE_VERBS: &str = "create,delete,deletecollection,get,list,patch,update,watch";
const SUBRESOURCE_VERBS: &str = "get,patch,update";

/// The resources of every release in the order of discovery, and then the legacy ones.
pub fn built_in_resources() -> &'static [ResourceInfo] {
    static RESOURCES: LazyLock<Vec<ResourceInfo>> =
        LazyLock::new(|| row::blocks(include_str!("../../tables/resources.txt")).map(resource).collect());
    &RESOURCES
}

fn resource(block: &'static str) -> ResourceInfo {
    let mut rows = block.lines().map(Row::new);
    let head = rows.next().unwrap_or_default();
    let SubresourceInfo { name, group, version, kind, verbs, availability } = subresource(head, RESOURCE_VERBS);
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
        subresources: rows.map(|row| subresource(row, SUBRESOURCE_VERBS)).collect(),
        legacy: head.has("legacy"),
        is_off_by_default: head.has("off"),
        availability,
    }
}

fn subresource(row: Row, usual_verbs: &'static str) -> SubresourceInfo {
    let (group, version) = split_api_version(row.word(1));
    SubresourceInfo {
        name: Str::from_static_str(row.word(0)),
        group: Str::from_static_str(group),
        version: Str::from_static_str(version),
        kind: Str::from_static_str(row.word(2)),
        verbs: row.get("verbs").unwrap_or(usual_verbs).split(',').map(Str::from_static_str).collect(),
        availability: Availability { since: row.get("since"), until: row.get("until"), gate: row.get("gate") },
    }
}
