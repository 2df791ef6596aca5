//! A stream of the changes that a selection cares for.

use std::sync::Arc;

use coracle_object::{Status, Value, value};
use coracle_release::Gate;
use coracle_store::{Change, Cursor, Expired, Object, Scan, Store};

use super::options::parse_revision;
use super::reach;
use super::selection::Selection;
use crate::{ListOptions, Request, Resource};

/// How many of the first objects are converted at once, and after how many bytes no more are taken.
const INITIAL_BATCH: usize = 256;
const INITIAL_BATCH_BYTES: usize = 1 << 20;

pub struct Event {
    pub kind: &'static str,
    pub object: Arc<Object>,
}

pub struct Watch {
    resource: Arc<Resource>,
    selection: Selection,
    cursor: Cursor,
    started_after: u64,
    initial: std::vec::IntoIter<Arc<Object>>,
    /// The revision to announce once the first objects have been sent.
    initial_end: Option<u64>,
    expired: Option<Expired>,
}

pub(crate) async fn watch(store: &Store, request: &Request, options: &ListOptions) -> Result<Watch, Status> {
    options.check_for_watch(&request.resource.release)?;
    let (resource, selection) = (request.resource.clone(), Selection::new(request, options)?);
    let asked = parse_revision(&options.resource_version).map_err(Status::unexplained)?;
    let sends_initial = options.send_initial_events.unwrap_or(asked == 0);
    reach(store, if sends_initial { asked } else { 0 }).await?;
    let (initial, after) = if sends_initial {
        let scan = Scan { namespace: &selection.namespace, ..Scan::default() };
        let page = resource
            .collection
            .page(&scan, |object| selection.matches_stored(&object.value))
            .map_err(Status::internal)?;
        (page.objects, page.revision)
    } else {
        (Vec::new(), if asked == 0 { store.revision() } else { asked })
    };
    // Upstream begins a new cache for each spec of a definition.
    let oldest = resource.scheme.crd().map_or(0, |crd| crd.revision);
    let expired = (after < oldest && !sends_initial).then_some(Expired { asked: after, oldest });
    let cursor = Cursor::new(resource.collection.clone(), after, selection.interest(options));
    let initial_end = (sends_initial && options.bookmarks && resource.release.has(Gate::WatchList)).then_some(after);
    Ok(Watch { resource, selection, cursor, started_after: after, initial: initial.into_iter(), initial_end, expired })
}

impl Watch {
    /// Waits until [`Watch::read`] may have events; `false` if the resource has gone or changed. Safe to cancel.
    pub async fn changed(&self) -> bool {
        if self.initial.len() > 0 || self.initial_end.is_some() || self.expired.is_some() {
            return true;
        }
        tokio::select! {
            biased;
            () = self.cursor.changed() => true,
            () = self.resource.scheme.retired() => false,
        }
    }

    /// The next events, which may be none. An error ends the watch.
    pub async fn read(&mut self) -> Result<Vec<Event>, Status> {
        if self.initial.len() > 0 {
            self.cursor.keep_alive();
            let mut objects = self.next_initial();
            self.resource.serve_all(&mut objects).await?;
            let selected = objects.into_iter().filter(|object| self.selection.matches_served(&object.value));
            return Ok(selected.map(|object| Event { kind: "ADDED", object }).collect());
        }
        if let Some(revision) = self.initial_end.take() {
            return Ok(vec![self.marker(revision, value!({ "k8s.io/initial-events-end": "true" }))]);
        }
        let changes = self.expired.map_or_else(|| self.cursor.read(), Err);
        let changes = changes.map_err(|expired| Status::new(410, "Expired", expired))?;
        let mut events = Vec::with_capacity(changes.len());
        for change in changes {
            events.extend(self.event(change).await?);
        }
        Ok(events)
    }

    fn next_initial(&mut self) -> Vec<Arc<Object>> {
        let (mut objects, mut bytes) = (Vec::new(), 0);
        while objects.len() < INITIAL_BATCH
            && bytes < INITIAL_BATCH_BYTES
            && let Some(object) = self.initial.next()
        {
            bytes += object.value.extent().text_bytes;
            objects.push(object);
        }
        objects
    }

    /// Tells the client how far it has got, if that is any further than where it started.
    pub fn bookmark(&self) -> Option<Event> {
        (self.cursor.revision() > self.started_after).then(|| self.marker(self.cursor.revision(), Value::Null))
    }

    fn marker(&self, revision: u64, annotations: Value) -> Event {
        let resource = &self.resource;
        let mut blank = resource.decoder.blank(&resource.shape);
        blank.set("apiVersion", &resource.api_version);
        blank.set("kind", &resource.info.kind);
        blank.set("metadata", value!({ "annotations": annotations }));
        Event { kind: "BOOKMARK", object: Object::at_revision(blank, revision) }
    }

    async fn selected(&self, object: Option<Arc<Object>>) -> Result<Option<Arc<Object>>, Status> {
        let Some(object) = object.filter(|object| self.selection.matches_stored(&object.value)) else {
            return Ok(None);
        };
        let holds = !self.selection.needs_served()
            || self.selection.matches_served(&self.resource.serve(object.clone()).await?.value);
        Ok(holds.then_some(object))
    }

    /// An object that enters the selection is added, and one that leaves it is deleted.
    async fn event(&self, change: Change) -> Result<Option<Event>, Status> {
        let selected = match (change.previous, change.new) {
            // An update changes neither name nor namespace.
            (Some(previous), Some(new)) if self.selection.goes_by_name() => {
                self.selected(Some(new)).await?.map(|new| (previous, new)).unzip()
            }
            (previous, new) => (self.selected(previous).await?, self.selected(new).await?),
        };
        let (kind, object) = match selected {
            (None, None) => return Ok(None),
            (None, Some(new)) => ("ADDED", new),
            (Some(_), Some(new)) => ("MODIFIED", new),
            (Some(previous), None) => ("DELETED", Object::at_revision(previous.value.clone(), change.revision)),
        };
        Ok(Some(Event { kind, object: self.resource.serve(object).await? }))
    }
}
