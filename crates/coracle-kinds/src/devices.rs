//! The `resource.k8s.io` group: claims on devices, and what drivers offer.
//!
//! Start at `claim.rs` for ResourceClaims, and `slice.rs` for ResourceSlices.

mod allocation;
mod capacity;
mod claim;
mod class;
mod counters;
mod requests;
mod slice;
mod syntax;
mod taints;
mod v1beta1;

pub(crate) use self::v1beta1::GATED_DEFAULTS;
use crate::group::Group;
use crate::{Alias, Kind, Traits};

/// Before a DeviceClass's name, it makes the extended resource that stands for the class's devices.
pub const CLASS_RESOURCE_PREFIX: &str = "deviceclass.resource.kubernetes.io/";
/// On the claim that the scheduler makes for a Pod's extended resources.
pub const EXTENDED_CLAIM_ANNOTATION: &str = "resource.kubernetes.io/extended-resource-claim";

pub(crate) static GROUP: Group = Group {
    kinds: &[&claim::CLAIM, &claim::TEMPLATE, &class::KIND, &slice::KIND, &taints::RULE],
    defaults: &[requests::DEFAULTS, taints::DEFAULTS],
};

const BETA_2: Alias = Alias::same_fields("resource.k8s.io/v1beta2");

const BASE: Kind =
    Kind { api_version: "resource.k8s.io/v1", traits: Traits { returns_deleted: true, ..Traits::USUAL }, ..Kind::BASE };
