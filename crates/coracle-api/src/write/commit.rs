//! The last step of every write.

use std::sync::Arc;

use coracle_object::{Key, Status, Value, json};
use coracle_patch::keep_times_if_unchanged;
use coracle_schema::{Stage, normalize};
use coracle_store::{Change, CommitError, Object, Proposal, Unchanged};

use crate::{Api, Request, shared};

/// etcd's limit. An object that production could not store must not pass here.
const MOST_STORED_BYTES: usize = 1536 * 1024;

/// Earlier states of an object. What it still shares with them needs no second look.
pub(super) struct Finished<'a> {
    pub defaulted: &'a Value,
    pub normal: &'a Value,
}

impl Api {
    /// Stores an object that is in the hooks' version, in place of `live`. `None` means that `live` is stale.
    /// A write that changes nothing, and a dry run, store nothing.
    pub(crate) async fn commit(
        &self,
        request: &Request,
        object: Value,
        live: Option<&Arc<Object>>,
    ) -> Result<Option<Arc<Object>>, Status> {
        let before = live.map_or(Value::null(), |live| &live.value);
        self.commit_sharing(request, object, live, Finished { defaulted: before, normal: before }).await
    }

    pub(super) async fn commit_sharing(
        &self,
        request: &Request,
        object: Value,
        live: Option<&Arc<Object>>,
        finished: Finished<'_>,
    ) -> Result<Option<Arc<Object>>, Status> {
        let (resource, before) = (&request.resource, live.map_or(Value::null(), |live| &live.value));
        let object = resource.convert(object, resource.family.stored_version()).await?;
        let mut object = request.at_stage(Stage::Stored, object)?;
        // What was sent empty may have a default now, and the earlier states still hold it.
        let finished = if request.has_empties() { Finished { defaulted: before, normal: before } } else { finished };
        let unfinished = object.clone();
        resource.family.finish(&mut object, if resource.is_custom { before } else { finished.defaulted });
        let is_undefaulted = object != unfinished;
        drop(unfinished);
        if !resource.is_custom {
            normalize(&resource.hook_shape, &mut object, finished.normal).map_err(Status::internal)?;
        }
        if !request.options.dry_run {
            object.set_at("metadata.selfLink", Value::Null);
        }
        // A custom resource has been compared with the live one as that was read, which is not always as it is stored.
        if !resource.is_custom {
            keep_times_if_unchanged(before, &mut object);
        }
        if object == *before && live.is_some_and(|live| self.undefaulted.has(live.revision) == is_undefaulted) {
            return Ok(live.cloned());
        }
        let key = object.meta().key();
        if request.options.dry_run {
            let is_current = live.is_some() || resource.collection.get(&key).is_none();
            return Ok(is_current.then(|| Object::unstored(object)));
        }
        if !is_only_marked(before, &object) && is_too_large(&object, resource.is_custom) {
            // Upstream too would rather lose the record of ownership than the write.
            object.set_at("metadata.managedFields", Value::Null);
            if is_too_large(&object, resource.is_custom) {
                return Err(shared::refusal(CommitError::TooLarge));
            }
        }
        let change = match live {
            Some(_) => self.propose(request, key, live, Some(object), Vec::new()).await?,
            None => self.propose_new(request, key, object).await?,
        };
        let written = change.and_then(|change| change.new);
        if let Some(written) = &written {
            self.record_takings(request, before, &written.value);
            if is_undefaulted {
                self.undefaulted.add(written.revision);
            }
        }
        Ok(written)
    }

    /// Removes `live`, and returns the revision of that. `None` means that it is stale.
    pub(crate) async fn remove(&self, request: &Request, live: &Arc<Object>) -> Result<Option<u64>, Status> {
        if request.options.dry_run {
            return Ok(Some(live.revision));
        }
        let Some(removed) = self.propose(request, request.key(), Some(live), None, Vec::new()).await? else {
            return Ok(None);
        };
        self.record_removal(request, &live.value);
        if let Some(effects) = request.resource.effects {
            effects.release(self, &live.value, Value::null()).await;
        }
        Ok(Some(removed.revision))
    }

    /// A change to its namespace or definition that leaves them open costs only another commit.
    async fn propose_new(&self, request: &Request, key: Key, object: Value) -> Result<Option<Change>, Status> {
        loop {
            let containers = self.open_containers(request, &object)?;
            let change = self.propose(request, key.clone(), None, Some(object.clone()), containers.clone()).await?;
            if change.is_some() || containers.iter().all(Unchanged::holds) {
                return Ok(change);
            }
        }
    }

    async fn propose(
        &self,
        request: &Request,
        key: Key,
        live: Option<&Arc<Object>>,
        value: Option<Value>,
        others: Vec<Unchanged>,
    ) -> Result<Option<Change>, Status> {
        let (collection, expected) = (request.resource.collection.clone(), live.map(|live| live.revision));
        match self.store.commit_if(Proposal { collection, key, expected, value }, others).await {
            Ok(change) => {
                expected.into_iter().for_each(|replaced| self.undefaulted.forget(replaced));
                self.writers.announce(request, &change);
                Ok(Some(change))
            }
            Err(CommitError::Stale) => Ok(None),
            Err(error) => Err(shared::refusal(error)),
        }
    }
}

/// Measured as upstream stores it: protobuf for a built-in kind, JSON for a custom resource.
fn is_too_large(object: &Value, is_custom: bool) -> bool {
    let encoded = || if is_custom { None } else { coracle_schema::protobuf::encode(object).ok() };
    // An escape takes at most six bytes for one, so most objects need no encoding to tell.
    object.extent().text_bytes > MOST_STORED_BYTES / 6
        && encoded().unwrap_or_else(|| json::to_vec(object)).len() > MOST_STORED_BYTES
}

/// Whether a delete has changed nothing but the few bytes of its mark.
fn is_only_marked(before: &Value, object: &Value) -> bool {
    let shares_all_but = |old: &Value, new: &Value, changed: &[&str]| {
        new.map().iter().all(|(key, part)| changed.contains(&key.as_str()) || part.is_same(&old[key]))
    };
    let mark = ["deletionTimestamp", "deletionGracePeriodSeconds", "generation"];
    shares_all_but(before, object, &["metadata"]) && shares_all_but(&before["metadata"], &object["metadata"], &mark)
}
