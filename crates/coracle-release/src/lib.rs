//! The Kubernetes release that a cluster answers as: a minor version and its feature gates.
//!
//! Code asks `release.has(Gate::X)`, never for a version number. Start at `gates.rs`, which names every difference.
//! Tables, such as the type table, say `since=1.35`, `until=1.37` and `gate=X`, and ask [`Version::is_within`] and
//! [`Release::has_named`]. This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod feature_gates;
mod gates;
mod history;
mod version;

use std::sync::LazyLock;

pub use gates::Gate;
pub use version::{Evidence, Version};

use gates::{UNGATED, UPSTREAM};

const WORDS: usize = (UPSTREAM.len() + UNGATED.len()).div_ceil(64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    version: Version,
    /// A bit for each [`Gate`].
    gates: [u64; WORDS],
}

impl Release {
    /// With its default gates.
    pub fn of(version: Version) -> Release {
        let mut release = Release { version, gates: [0; WORDS] };
        for (gate, _, history) in UPSTREAM {
            release = release.with(*gate, history::state_in(history, version).is_on);
        }
        for (gate, _, since) in UNGATED {
            release = release.with(*gate, version.minor() >= *since);
        }
        release
    }

    pub fn version(&self) -> Version {
        self.version
    }

    #[inline]
    pub fn has(&self, gate: Gate) -> bool {
        self.gates[gate as usize / 64] & (1 << (gate as usize % 64)) != 0
    }

    /// For the `gate=` of a table, which may name any of upstream's. One that no release knows is off.
    pub fn has_named(&self, name: &str) -> bool {
        match Gate::named(name) {
            Some(gate) => self.has(gate),
            None => feature_gates::other(name).is_some_and(|gate| history::state_in(gate.history, self.version).is_on),
        }
    }

    fn with(mut self, gate: Gate, is_on: bool) -> Release {
        let (word, bit) = (&mut self.gates[gate as usize / 64], 1 << (gate as usize % 64));
        *word = if is_on { *word | bit } else { *word & !bit };
        self
    }
}

impl Default for Release {
    fn default() -> Release {
        static DEFAULT: LazyLock<Release> = LazyLock::new(|| Release::of(Version::DEFAULT));
        *DEFAULT
    }
}

impl Gate {
    pub fn named(name: &str) -> Option<Gate> {
        let upstream = UPSTREAM.iter().map(|(gate, name, _)| (gate, name));
        let ungated = UNGATED.iter().map(|(gate, name, _)| (gate, name));
        upstream.chain(ungated).find(|(_, known)| **known == name).map(|(gate, _)| *gate)
    }
}
