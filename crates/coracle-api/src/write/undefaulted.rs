//! The objects that upstream would have stored without some of their defaults, or with fields that a read prunes.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

/// Upstream defaults an object as it reads it, and Coracle as it stores it. So upstream stores a new claim without its
/// phase, and the first update that changes nothing is a write all the same. These are the revisions of such objects.
#[derive(Default)]
pub(crate) struct Undefaulted(Mutex<FxHashSet<u64>>);

impl Undefaulted {
    pub(super) fn has(&self, revision: u64) -> bool {
        self.0.lock().contains(&revision)
    }

    pub(super) fn add(&self, revision: u64) {
        self.0.lock().insert(revision);
    }

    pub(super) fn forget(&self, revision: u64) {
        self.0.lock().remove(&revision);
    }
}
