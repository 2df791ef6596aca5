//! The core group's configuration and cluster kinds.

pub(crate) mod config_map;

use crate::registry::Group;

pub(crate) static GROUP: Group = Group { kinds: &[&config_map::KIND], defaults: &[] };
