//! The `rbac.authorization.k8s.io` group. That nobody grants more than they hold is checked on the write path.

mod binding;
mod role;

use crate::group::Group;
use crate::{Kind, Traits};

pub(crate) static GROUP: Group = Group {
    kinds: &[&role::ROLE, &role::CLUSTER_ROLE, &binding::ROLE_BINDING, &binding::CLUSTER_ROLE_BINDING],
    defaults: &[binding::DEFAULTS],
};

const BASE: Kind = Kind {
    api_version: "rbac.authorization.k8s.io/v1",
    traits: Traits { create_on_update: true, ..Traits::USUAL },
    ..Kind::BASE
};
