//! Which functions, macros and types an expression may use.
//!
//! Upstream lets a new expression use only what the release before knew too, so the gates here name the release in
//! which a new expression may first use a library.

use coracle_release::{Gate, Release, Version};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub release: Release,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Usage {
    General,
    DeviceSelector,
    /// It may build an `Object` or a `JSONPatch`.
    Mutation,
}

impl Dialect {
    pub fn of(release: &Release) -> Dialect {
        Dialect { release: *release, usage: Usage::General }
    }

    /// For an expression that was checked when it was stored.
    pub fn widest() -> Dialect {
        Dialect::of(&Release::of(Version::NEWEST))
    }

    pub fn has(&self, gate: Gate) -> bool {
        self.release.has(gate)
    }

    pub fn has_function(&self, name: &str, parameters: usize) -> bool {
        match name {
            "first" | "last" | "optional.unwrap" | "unwrapOpt" => self.has(Gate::CelOptionalListFunctions),
            "semver" | "isSemver" | "major" | "minor" | "patch" => {
                self.has(Gate::CelSemver) || (self.usage == Usage::DeviceSelector && parameters == 1)
            }
            "distinct" | "flatten" | "lists.range" | "reverse" | "slice" | "sort" => self.has(Gate::CelListExtensions),
            "jsonpatch.escapeKey" => self.usage == Usage::Mutation,
            _ => true,
        }
    }
}
