//! Every API group's kinds and defaults.

use crate::Kind;
use crate::group::{GatedDefault, Group};

pub(crate) static GROUPS: &[&Group] = &[
    &crate::admission::GROUP,
    &crate::apiextensions::GROUP,
    &crate::certificates::GROUP,
    &crate::cluster::GROUP,
    &crate::devices::GROUP,
    &crate::flow_control::GROUP,
    &crate::rbac::GROUP,
    &crate::reviews::GROUP,
    &crate::storage::GROUP,
    &crate::storage_migration::GROUP,
    &crate::core::GROUP,
    &crate::pod::GROUP,
    &crate::apps::GROUP,
    &crate::autoscaling::GROUP,
    &crate::batch::GROUP,
    &crate::event::GROUP,
    &crate::networking::GROUP,
    &crate::policy::GROUP,
    &crate::service::GROUP,
];

pub(crate) static GATED_DEFAULTS: &[&[GatedDefault]] = &[
    crate::apps::GATED_DEFAULTS,
    crate::batch::GATED_DEFAULTS,
    crate::devices::GATED_DEFAULTS,
    crate::pod::GATED_DEFAULTS,
    crate::storage::GATED_DEFAULTS,
];

/// The row of the kind that is stored or served as `api_version`.
pub fn kind_for(api_version: &str, kind: &str) -> Option<&'static Kind> {
    let serves = |row: &&Kind| row.api_version == api_version || row.alias(api_version).is_some();
    GROUPS.iter().flat_map(|group| group.kinds).copied().filter(|row| row.name == kind).find(serves)
}

#[cfg(test)]
mod tests {
    use coracle_object::join_api_version;

    #[test]
    fn every_served_resource_has_a_row() {
        for info in coracle_schema::built_in_resources() {
            let api_version = join_api_version(&info.group, &info.version);
            assert!(super::kind_for(&api_version, &info.kind).is_some(), "{api_version} {}", info.kind);
        }
    }
}
