//! A module's kinds and defaults.

use coracle_object::Value;
use coracle_release::Release;

use crate::Kind;

/// What a module contributes to the registry.
pub(crate) struct Group {
    pub kinds: &'static [&'static Kind],
    /// Defaults hang on types, so that every kind that embeds a type inherits them.
    pub defaults: &'static [&'static [TypeDefault]],
}

pub(crate) type Fill = fn(&mut Value);

/// A type's name in the type table, and what fills in its defaults. A parent's runs before its children's.
/// It must change nothing that is already defaulted, so that the object keeps sharing its parts.
pub(crate) type TypeDefault = (&'static str, Fill);

/// As [`TypeDefault`], for what depends on a feature gate. It runs after the type's other defaults.
pub(crate) type GatedDefault = (&'static str, GatedFill);

pub(crate) type GatedFill = fn(&mut Value, &Release);
