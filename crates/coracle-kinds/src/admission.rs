//! The `admissionregistration.k8s.io` group.

mod binding;
mod client_config;
mod matching;
mod policy;

mod webhooks;

pub(crate) use client_config::{client_config, service_port};

use crate::group::Group;
use crate::{Kind, Traits};

pub(crate) static GROUP: Group = Group {
    kinds: &[&webhooks::MUTATING, &webhooks::VALIDATING, &policy::KIND, &binding::KIND],
    defaults: &[webhooks::DEFAULTS, matching::DEFAULTS, policy::DEFAULTS],
};

const BASE: Kind = Kind {
    api_version: "admissionregistration.k8s.io/v1",
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    generation: &["spec"],
    ..Kind::BASE
};
