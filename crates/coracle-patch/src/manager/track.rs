//! Ownership after any write that is not an apply: the writer takes what it changed, and never conflicts.

use std::cell::RefCell;
use std::hash::BuildHasher as _;

use coracle_object::{Status, Value};
use coracle_schema::Shape;
use rustc_hash::FxBuildHasher;

use super::entries::{self, Entry};
use super::{Manager, check_custom, is_built_in, managed_fields, set_managed_fields, without_identity};
use crate::fields::set;
use crate::zip::zip;

impl Manager<'_> {
    /// Rewrites `new`'s managedFields. On create, `live` is the zero object of the type.
    ///
    /// A client may send entries of its own, or clear them with `[]` or `[{}]`; an object without any stays untracked
    /// until it is applied. A failure leaves `new` untracked.
    pub fn track(&self, live: &Value, new: &mut Value, creating: bool) -> Result<(), Status> {
        let stored = managed_fields(live);
        let sent = Some(managed_fields(new)).filter(|sent| self.subresource.is_empty() && *sent != stored);
        let edited = sent.and_then(edited_entries);
        let shape = self.shape()?;
        let may_be_stale = edited.is_some() || !is_built_in(&shape);
        let mut entries = edited.unwrap_or_else(|| entries::read_stored(stored));
        let mut outcome = Ok(());
        if creating || !entries.is_empty() {
            // The old entries are no part of the change.
            set_managed_fields(new, stored.clone());
            outcome = self.record_update(&shape, [live, new], &mut entries, may_be_stale);
        }
        set_managed_fields(new, if outcome.is_ok() { entries::write(stored, entries) } else { Value::Null });
        outcome
    }

    pub(super) fn record_update(
        &self,
        shape: &Shape,
        [old, new]: [&Value; 2],
        entries: &mut Vec<Entry>,
        may_be_stale: bool,
    ) -> Result<(), Status> {
        check_custom(shape, new).and_then(|()| check_custom(shape, old)).map_err(Status::unexplained)?;
        if may_be_stale {
            self.follow_schemas(old, entries)?;
        }
        let changes = self.changes(shape, [old, new], entries)?;
        let (owner, taken) = (self.owner(false), without_identity(&changes.own.written));
        let previous = if taken.is_set() { entries::take(entries, &owner) } else { None };
        changes.disown(entries);
        if taken.is_set() {
            let previous = previous.map(|entry| entry.fields).unwrap_or_default();
            let mut fields = set::union(&set::difference(&previous, &changes.own.removed), &taken);
            if !fields.is_same(&previous) {
                self.share_with_recent(&new["kind"], &mut fields);
            }
            entries.push(Entry::new(owner, self.now.into(), fields));
        }
        entries::cap_updaters(entries);
        Ok(())
    }

    /// A writer tends to own the same fields in each object of a kind, and a Pod's sets outweigh its spec.
    pub(super) fn share_with_recent(&self, kind: &Value, fields: &mut Value) {
        const SLOTS: usize = 64;
        thread_local! {
            static RECENT: RefCell<[Value; SLOTS]> = const { RefCell::new([const { Value::Null }; SLOTS]) };
        }
        let slot = FxBuildHasher.hash_one((self.name, self.subresource, kind.str())) as usize % SLOTS;
        RECENT.with_borrow_mut(|recent| {
            fields.share_with(&recent[slot]);
            recent[slot] = fields.clone();
        });
    }
}

/// The entries that a client put in place of the stored ones. Absent or unreadable ones change nothing, so that a
/// client which knows nothing of them does no harm.
fn edited_entries(sent: &Value) -> Option<Vec<Entry>> {
    match &**sent.as_list()? {
        [] => Some(Vec::new()),
        [only] if only.map().values().all(Value::is_zero) => Some(Vec::new()),
        _ => entries::parse(sent).ok(),
    }
}

/// Puts the old times back when nothing but they would change, so that the write is no write.
pub fn keep_times_if_unchanged(live: &Value, new: &mut Value) {
    let equal_but = |a: &Value, b: &Value, skipped: &[&str]| {
        zip(a.map(), b.map()).all(|(key, a, b)| skipped.contains(&key.as_str()) || a == b)
    };
    let (before, after) = (managed_fields(live), managed_fields(new));
    if !before.is_same(after)
        && before.items().len() == after.items().len()
        && before.items().iter().zip(after.items()).all(|(a, b)| equal_but(a, b, &["time"]))
        && equal_but(&live["metadata"], &new["metadata"], &["managedFields", "resourceVersion"])
        && equal_but(live, new, &["metadata"])
    {
        set_managed_fields(new, before.clone());
    }
}
