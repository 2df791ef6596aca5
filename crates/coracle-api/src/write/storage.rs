//! The last step of every write.

use std::sync::Arc;

use coracle_object::time::Clock;
use coracle_object::{Key, Status, Value};
use coracle_ownership::{holds_contents, removed_by_update};
use coracle_schema::Stage;
use coracle_store::{Change, CommitError, Object, Proposal, Store, Unchanged};

use super::Ceiling;
use super::containers::open_containers;
use super::undefaulted::Undefaulted;
use crate::records::Deletions;
use crate::scheme::Finished;
use crate::{Contests, Request, Resource, Writers, shared};

/// etcd's limit. An object that production could not store must not pass here.
const MOST_STORED_BYTES: usize = 1536 * 1024;

/// Commits objects that are in the hooks' version, and tells those who keep a record of writes.
///
/// A write that changes nothing, and a dry run, store nothing. `None` means that the live object is stale, or that a
/// new one's name is taken.
pub(crate) struct Storage {
    store: Arc<Store>,
    undefaulted: Undefaulted,
    pub(super) ceiling: Ceiling,
    pub writers: Writers,
    pub deletions: Deletions,
    pub contests: Contests,
}

pub(super) struct Committed {
    pub object: Arc<Object>,
    pub revision: u64,
    /// Whether the write took away the last thing that held a terminating object.
    pub is_removed: bool,
}

impl Committed {
    fn stored(object: Arc<Object>) -> Committed {
        Committed { revision: object.revision, object, is_removed: false }
    }
}

impl Storage {
    pub fn new(store: Arc<Store>, clock: Arc<dyn Clock>, ceiling: Ceiling) -> Storage {
        Storage {
            undefaulted: Undefaulted::default(),
            writers: Writers::default(),
            deletions: Deletions::new(store.clone(), clock.clone()),
            contests: Contests::new(store.clone(), clock),
            ceiling,
            store,
        }
    }

    pub(super) async fn create(
        &self,
        request: &Request,
        object: Value,
        finished: Finished<'_>,
    ) -> Result<Option<Committed>, Status> {
        let has_version = object.meta().resource_version().parse::<u64>().is_ok_and(|version| version != 0);
        if has_version && !request.options.dry_run {
            return Err(Status::unexplained("resourceVersion should not be set on objects to be created"));
        }
        self.ceiling.check(request, &object)?;
        Ok(self.put(request, object, None, finished).await?.map(Committed::stored))
    }

    /// Stores the object, or removes it if nothing holds it any longer. `old` is `live` in the hooks' version.
    pub(super) async fn update(
        &self,
        request: &Request,
        object: Value,
        live: &Arc<Object>,
        old: &Value,
        finished: Finished<'_>,
    ) -> Result<Option<Committed>, Status> {
        if !removed_by_update(old, &object) || holds_contents(&request.resource.name, &object) {
            return Ok(self.put(request, object, Some(live), finished).await?.map(Committed::stored));
        }
        let object = Object::unstored(request.at_stage(Stage::Printed, object)?);
        let removed = self.remove(request, live).await?;
        Ok(removed.map(|revision| Committed { object, revision, is_removed: true }))
    }

    /// Stores a change that the server itself has made to `live`, such as the mark of a delete.
    pub async fn commit(
        &self,
        request: &Request,
        object: Value,
        live: &Arc<Object>,
    ) -> Result<Option<Arc<Object>>, Status> {
        self.put(request, object, Some(live), Finished { defaulted: &live.value, normal: &live.value }).await
    }

    async fn put(
        &self,
        request: &Request,
        object: Value,
        live: Option<&Arc<Object>>,
        finished: Finished<'_>,
    ) -> Result<Option<Arc<Object>>, Status> {
        let (resource, before) = (&request.resource, live.map_or(Value::null(), |live| &live.value));
        let object = resource.convert(object, resource.scheme.stored_version()).await?;
        let mut object = request.at_stage(Stage::Stored, object)?;
        // What was sent empty may have a default now, and the earlier states still hold it.
        let finished = if request.has_empties() { Finished { defaulted: before, normal: before } } else { finished };
        if !request.options.dry_run {
            object.set_at("metadata.selfLink", Value::Null);
        }
        let is_undefaulted = resource.scheme.finish(&mut object, before, finished)?;
        if object == *before
            && live.is_some_and(|live| self.undefaulted.has(live.revision) == is_undefaulted)
            && !resource.scheme.is_always_written(&object)
        {
            return Ok(live.cloned());
        }
        let key = object.meta().key();
        if request.options.dry_run {
            let is_current = live.is_some() || resource.collection.get(&key).is_none();
            return Ok(is_current.then(|| Object::unstored(object)));
        }
        if !is_only_marked(before, &object) && is_too_large(resource, &object) {
            // Upstream too would rather lose the record of ownership than the write.
            object.set_at("metadata.managedFields", Value::Null);
            if is_too_large(resource, &object) {
                return Err(shared::refusal(CommitError::TooLarge));
            }
        }
        let change = match live {
            Some(_) => self.propose(request, key, live, Some(object), Vec::new()).await?,
            None => self.propose_new(request, key, object).await?,
        };
        let written = change.and_then(|change| change.new);
        if let Some(written) = &written {
            self.contests.record(request, before, &written.value);
            if is_undefaulted {
                self.undefaulted.add(written.revision);
            }
        }
        Ok(written)
    }

    /// Removes `live`, and returns the revision of that.
    pub(crate) async fn remove(&self, request: &Request, live: &Arc<Object>) -> Result<Option<u64>, Status> {
        if request.options.dry_run {
            return Ok(Some(live.revision));
        }
        let Some(removed) = self.propose(request, request.key(), Some(live), None, Vec::new()).await? else {
            return Ok(None);
        };
        self.deletions.record_removal(request, &live.value);
        Ok(Some(removed.revision))
    }

    /// A change to its namespace or definition that leaves them open costs only another commit.
    async fn propose_new(&self, request: &Request, key: Key, object: Value) -> Result<Option<Change>, Status> {
        loop {
            let containers = open_containers(&self.store, request, &object)?;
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

fn is_too_large(resource: &Resource, object: &Value) -> bool {
    // An escape takes at most six bytes for one, so most objects need no encoding to tell.
    object.extent().text_bytes > MOST_STORED_BYTES / 6 && resource.scheme.stored_size(object) > MOST_STORED_BYTES
}

/// Whether a delete has changed nothing but the few bytes of its mark.
fn is_only_marked(before: &Value, object: &Value) -> bool {
    let shares_all_but = |old: &Value, new: &Value, changed: &[&str]| {
        new.map().iter().all(|(key, part)| changed.contains(&key.as_str()) || part.is_same(&old[key]))
    };
    let mark = ["deletionTimestamp", "deletionGracePeriodSeconds", "generation"];
    shares_all_but(before, object, &["metadata"]) && shares_all_but(&before["metadata"], &object["metadata"], &mark)
}
