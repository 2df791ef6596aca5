//! Removing what an applier no longer applies, unless somebody still wants it.

use std::collections::BTreeMap;

use coracle_object::{Status, Value};

use super::Manager;
use super::entries::Entry;
use crate::fields::owned::fields_of;
use crate::fields::remove::remove;
use crate::fields::reshape::with_holders;
use crate::fields::set::{difference, intersection, union, union_all};

impl Manager<'_> {
    /// Sets of different versions cannot be compared, but objects can be converted. So all that was applied before is
    /// taken out of a copy, and the owners in each version put back what is theirs. What is then still missing goes.
    pub(super) fn prune(
        &self,
        merged: Value,
        previous: &Entry,
        own: &Entry,
        others: &[Entry],
    ) -> Result<Value, Status> {
        let old_version = previous.owner.api_version.as_str();
        if old_version == self.api_version && difference(&previous.fields, &own.fields).is_null() {
            return Ok(merged);
        }
        let (Some(old_shape), Some(whole)) =
            (self.versions.shape(old_version), self.convert(&merged, self.api_version, old_version)?)
        else {
            return Ok(merged);
        };
        let applied_before = with_holders(&old_shape, &previous.fields);
        let (mut copy, mut copy_version) = (remove(&old_shape, &whole, &applied_before), old_version);

        // The old version goes first, since a conversion may need what its owners put back.
        let mut owned: BTreeMap<(bool, &str), Vec<&Value>> = BTreeMap::new();
        for Entry { owner, fields, .. } in others.iter().chain([own]) {
            owned.entry((owner.api_version != old_version, &owner.api_version)).or_default().push(fields);
        }
        for ((_, version), sets) in owned {
            if let Some(shape) = self.versions.shape(version)
                && let Some(whole) = self.convert(&merged, self.api_version, version)?
                && let Some(partial) = self.convert(&copy, copy_version, version)?
            {
                let wanted = with_holders(&shape, &union(&fields_of(&shape, &partial), &union_all(&sets)));
                let unwanted = difference(&with_holders(&shape, &fields_of(&shape, &whole)), &wanted);
                (copy, copy_version) = (remove(&shape, &whole, &unwanted), version);
            }
        }

        let Some(copy) = self.convert(&copy, copy_version, old_version)? else { return Ok(merged) };
        let [all, kept] = [&whole, &copy].map(|object| with_holders(&old_shape, &fields_of(&old_shape, object)));
        let pruned = remove(&old_shape, &whole, &intersection(&difference(&all, &kept), &applied_before));
        Ok(self.convert(&pruned, old_version, self.api_version)?.unwrap_or(merged))
    }
}
