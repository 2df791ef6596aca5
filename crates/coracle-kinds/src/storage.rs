//! PersistentVolumes, PersistentVolumeClaims, and the `storage.k8s.io` group.
//!
//! Start at `claim.rs` and `volume.rs`.

mod attachment;
mod claim;
mod claim_spec;
mod class;
mod csi;
mod naming;
mod volume;
mod volume_sources;
mod volume_spec;

pub(crate) use claim_spec::{claim_spec, claim_spec_warnings};
pub use naming::{class_of, default_class, is_default_class};

pub(crate) use self::csi::GATED_DEFAULTS;
use crate::group::Group;

pub(crate) static GROUP: Group = Group {
    kinds: &[
        &claim::KIND,
        &volume::KIND,
        &class::STORAGE_CLASS,
        &class::ATTRIBUTES_CLASS,
        &attachment::KIND,
        &csi::DRIVER,
        &csi::NODE,
        &csi::CAPACITY,
    ],
    defaults: &[claim_spec::DEFAULTS, claim::DEFAULTS, volume::DEFAULTS, class::DEFAULTS, csi::DEFAULTS],
};
