//! Removing what an applier no longer applies, unless somebody still wants it.

use std::collections::BTreeMap;

use coracle_object::{Status, Value};

use super::entries::Entry;
use super::{Manager, failed};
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
        let in_one_version = others.iter().chain([previous]).all(|entry| entry.owner.api_version == self.api_version);
        if in_one_version && difference(&previous.fields, &own.fields).is_null() {
            return Ok(merged);
        }
        let converted = self.convert(&merged, self.api_version, old_version);
        let Some((old_shape, whole)) = converted.map_err(failed("to convert merged object to last applied version"))?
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
        let (mut latest, mut latest_version) = (whole.clone(), old_version);
        for ((_, version), sets) in owned {
            let convert = |role: &str, object: &Value, from: &str| {
                let stage = format!("add back owned items: failed to convert {role} object at version {version}");
                self.convert(object, from, version).map_err(failed(&stage))
            };
            if let Some((shape, whole)) = convert("merged", &latest, latest_version)?
                && let Some((_, partial)) = convert("pruned", &copy, copy_version)?
            {
                let wanted = with_holders(&shape, &union(&fields_of(&shape, &partial), &union_all(&sets)));
                let unwanted = difference(&with_holders(&shape, &fields_of(&shape, &whole)), &wanted);
                (copy, copy_version) = (remove(&shape, &whole, &unwanted), version);
                (latest, latest_version) = (whole, version);
            }
        }

        let stage = "add back dangling items: failed to convert pruned object to last applied version";
        let Some((_, copy)) = self.convert(&copy, copy_version, old_version).map_err(failed(stage))? else {
            return Ok(merged);
        };
        let [all, kept] = [&whole, &copy].map(|object| with_holders(&old_shape, &fields_of(&old_shape, object)));
        let pruned = remove(&old_shape, &whole, &intersection(&difference(&all, &kept), &applied_before));
        Ok(self.convert(&pruned, old_version, self.api_version)?.map_or(merged, |(_, pruned)| pruned))
    }
}
