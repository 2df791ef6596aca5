//! The `resource.k8s.io` group: claims on devices, and what drivers offer.

mod allocation;
mod claim;
mod class;
mod requests;
mod slice;
mod syntax;

use crate::group::Group;
use crate::{Kind, Traits};

pub(crate) static GROUP: Group =
    Group { kinds: &[&claim::CLAIM, &claim::TEMPLATE, &class::KIND, &slice::KIND], defaults: &[requests::DEFAULTS] };

const BASE: Kind =
    Kind { api_version: "resource.k8s.io/v1", traits: Traits { returns_deleted: true, ..Traits::USUAL }, ..Kind::BASE };
