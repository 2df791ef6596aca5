//! The core group's configuration and cluster kinds.
//!
//! Each kind has a file. Start at `config_map.rs`, a small one.

mod component_status;
mod config_map;
mod limit_range;
mod namespace;
mod node;
mod resource_quota;
mod secret;
mod service_account;

use crate::Kind;
use crate::group::Group;

pub(crate) static GROUP: Group = Group {
    kinds: &[
        &Kind { api_version: "v1", name: "Binding", ..Kind::BASE },
        &component_status::KIND,
        &config_map::KIND,
        &limit_range::KIND,
        &namespace::KIND,
        &node::KIND,
        &resource_quota::KIND,
        &secret::KIND,
        &service_account::KIND,
    ],
    defaults: &[limit_range::DEFAULTS, namespace::DEFAULTS, node::DEFAULTS, resource_quota::DEFAULTS, secret::DEFAULTS],
};
