//! The API groups that have a single kind.

mod api_service;
mod lease;
mod priority_class;
mod runtime_class;

pub use priority_class::SYSTEM_PRIORITIES;

use crate::group::Group;

pub(crate) static GROUP: Group = Group {
    kinds: &[&api_service::KIND, &lease::KIND, &priority_class::KIND, &runtime_class::KIND],
    defaults: &[api_service::DEFAULTS, priority_class::DEFAULTS],
};
