//! Volumes, claims on them, and the `storage.k8s.io` group.

mod claim_spec;
mod naming;

pub(crate) use claim_spec::{claim_spec, claim_spec_warnings, drop_gated_claim_fields};
pub use naming::{class_of, default_class, is_default_class};

use crate::registry::Group;

pub(crate) static GROUP: Group = Group { kinds: &[], defaults: &[claim_spec::DEFAULTS] };
