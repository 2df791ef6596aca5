//! The `admissionregistration.k8s.io` group.

mod binding;
mod client_config;
mod matching;
mod mutating_policy;
mod policy;
mod webhooks;

pub(crate) use client_config::{client_config, service_port};

use crate::group::Group;
use crate::{Kind, Traits};

pub(crate) static GROUP: Group = Group {
    kinds: &[
        &webhooks::MUTATING,
        &webhooks::VALIDATING,
        &policy::KIND,
        &binding::KIND,
        &mutating_policy::POLICY,
        &mutating_policy::BINDING,
    ],
    defaults: &[webhooks::DEFAULTS, matching::DEFAULTS, policy::DEFAULTS, mutating_policy::DEFAULTS],
};

const BASE: Kind = Kind {
    api_version: "admissionregistration.k8s.io/v1",
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    generation: &["spec"],
    ..Kind::BASE
};
