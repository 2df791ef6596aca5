//! Bringing stored objects into the form of the release that their cluster starts as.
//!
//! It happens before the release is recorded, and changes nothing the second time, so a start that is cut off does no harm.

use std::sync::Arc;

use coracle_kinds::as_stored_by;
use coracle_release::Release;
use coracle_store::{CommitError, Entry, Object, Proposal, Snapshot, Store};
use futures_util::future::try_join_all;

use super::record::{self, Objects};
use super::{KUBERNETES_VERSION, stored_version};
use crate::Error;
use crate::bad_option::invalid;

/// They share an fsync.
const WRITES_AT_ONCE: usize = 256;

/// Whether the objects were stored by another release, or under other gates.
fn is_needed(objects: &impl Objects, release: &Release) -> Result<bool, Error> {
    let recorded = record::read(objects)?.filter(|record| record.shape.get(KUBERNETES_VERSION).is_set());
    let stored = match recorded {
        Some(record) => Some(record.shape.release()?),
        None => stored_version(objects)?.map(Release::of),
    };
    Ok(stored.is_some_and(|stored| stored != *release))
}

/// An earlier release would lose the fields and kinds that it does not know. A snapshot may go back, since it stays.
pub(crate) fn refuse_going_back(store: &Store, release: &Release) -> Result<(), Error> {
    match stored_version(store)? {
        Some(stored) if stored > release.version() => Err(invalid("--kubernetes-version")(format!(
            "this cluster is Kubernetes {stored}, and cannot go back to {}; leave the version out, or keep the data \
             of each release apart",
            release.version()
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn snapshot(objects: &mut Snapshot, release: &Release) -> Result<(), Error> {
    if is_needed(objects, release)? {
        for Entry { object, .. } in Arc::make_mut(&mut objects.entries) {
            if let Some(value) = as_stored_by(release, &object.value) {
                *object = Object::at_revision(value, object.revision);
            }
        }
    }
    Ok(())
}

pub(crate) async fn store(store: &Store, release: &Release) -> Result<(), Error> {
    if !is_needed(store, release)? {
        return Ok(());
    }
    let rewrite = async |entry: &Entry| {
        let Some(value) = as_stored_by(release, &entry.object.value) else { return Ok(()) };
        let (collection, key) = (store.collection(&entry.resource), entry.key.clone());
        match store
            .commit(Proposal { collection, key, expected: Some(entry.object.revision), value: Some(value) })
            .await
        {
            // Another server has written it meanwhile.
            Ok(_) | Err(CommitError::Stale) => Ok(()),
            Err(error) => Err(Error::start(error)),
        }
    };
    for entries in store.snapshot().await.map_err(Error::start)?.entries.chunks(WRITES_AT_ONCE) {
        try_join_all(entries.iter().map(&rewrite)).await?;
    }
    Ok(())
}
