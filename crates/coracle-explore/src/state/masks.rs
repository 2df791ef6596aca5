//! The differences that mean nothing, because clean runs have them too.

use std::collections::BTreeSet;

use super::{Change, Difference, Id, Path};

#[derive(Clone, Default)]
pub struct Masks {
    /// Fields whose value varies, such as a password.
    pub values: BTreeSet<(Id, Path)>,
    /// Maps whose keys vary.
    keys: BTreeSet<(Id, Path)>,
    /// Objects whose number varies.
    pub counts: BTreeSet<Id>,
}

impl Masks {
    pub fn learn(&mut self, difference: &Difference) {
        let id = difference.id.clone();
        match difference.change {
            Change::Count { .. } => self.counts.insert(id),
            Change::Field { path, expected: Some(_), actual: Some(_), .. } => self.values.insert((id, path.clone())),
            Change::Field { path, shared, .. } => self.keys.insert((id, path[..shared.max(1)].to_vec())),
        };
    }

    pub fn extend(&mut self, other: &Masks) {
        self.values.extend(other.values.iter().cloned());
        self.keys.extend(other.keys.iter().cloned());
        self.counts.extend(other.counts.iter().cloned());
    }

    pub fn hides(&self, difference: &Difference) -> bool {
        let id = &difference.id;
        let is_under_varying_keys = |path: &Path| self.keys.iter().any(|(own, map)| own == id && path.starts_with(map));
        // Nothing is known of the fields of objects that could not be paired.
        self.counts.contains(id)
            || match difference.change {
                Change::Count { .. } => false,
                Change::Field { path, expected: Some(_), actual: Some(_), .. } => {
                    self.values.contains(&(id.clone(), path.clone()))
                }
                Change::Field { path, .. } => is_under_varying_keys(path),
            }
    }
}
