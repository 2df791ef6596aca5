//! Keeps the objects of one kind up to date.

use std::sync::Arc;
use std::time::Duration;

use coracle_object::resources::{API_SERVICES, CRDS};
use coracle_object::{Str, json};
use http::Request;
use http::header::ACCEPT;
use http_body_util::BodyExt as _;
use tokio::sync::{Mutex, Notify, Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep, timeout};

use super::{Live, REDISCOVERY};
use crate::Resource;
use crate::remote::requests::with_query;
use crate::remote::{Detail, Error, Source};

const RETRY: Duration = Duration::from_secs(2);
const RETRY_FORBIDDEN: Duration = Duration::from_secs(60);
const WATCH_TIME: Duration = Duration::from_secs(60);
/// A watch that the server has not ended this long after its time is up has lost its connection.
const WATCH_GRACE: Duration = Duration::from_secs(10);
const CONCURRENT_LISTS: usize = 16;
/// Between two lists of the kinds that have no watch.
const TURN: Duration = Duration::from_millis(40);

#[derive(Clone)]
pub(super) struct Follower {
    pub source: Source,
    pub live: watch::Sender<Live>,
    pub kinds_changed: Arc<Notify>,
    namespace: Str,
    room: Arc<Room>,
}

/// Keeps the connections within what the process may open.
struct Room {
    lists: Semaphore,
    watches: Semaphore,
    /// How many of the watches are only for kinds that have objects.
    reserved: usize,
    turns: Mutex<()>,
}

impl Room {
    fn for_watch(&self, has_objects: bool) -> Option<SemaphorePermit<'_>> {
        self.watches.try_acquire().ok().filter(|_| has_objects || self.watches.available_permits() >= self.reserved)
    }

    async fn wait_for_turn(&self) {
        let _turn = self.turns.lock().await;
        sleep(TURN).await;
    }
}

impl Follower {
    pub fn new(source: &Source, namespace: &str, most_watches: usize, live: &watch::Sender<Live>) -> Follower {
        let room = Room {
            lists: Semaphore::new(CONCURRENT_LISTS),
            watches: Semaphore::new(most_watches.min(Semaphore::MAX_PERMITS)),
            reserved: most_watches / 4,
            turns: Mutex::default(),
        };
        Follower {
            source: source.clone(),
            live: live.clone(),
            kinds_changed: Arc::default(),
            namespace: namespace.into(),
            room: Arc::new(room),
        }
    }

    pub async fn keep_up(self, resource: Arc<Resource>) {
        loop {
            let outcome = self.list_and_watch(&resource).await;
            if let Err(error) = &outcome {
                self.live.send_modify(|live| {
                    // What is left from before the contact was lost may be another cluster's.
                    if live.loading.remove(&resource.name) {
                        live.model.forget(&resource.name);
                    }
                    live.model.miss(&resource.name, error.brief());
                });
            }
            sleep(if outcome.is_err_and(|error| error.code() == Some(403)) { RETRY_FORBIDDEN } else { RETRY }).await;
        }
    }

    /// Returns when it has to list again.
    async fn list_and_watch(&self, resource: &Arc<Resource>) -> Result<(), Error> {
        let namespace = if resource.namespaced { self.namespace.as_str() } else { "" };
        let listing = {
            let _room = self.room.lists.acquire().await;
            self.source.list(resource, namespace, Detail::Status).await?
        };
        let has_objects = !listing.objects.is_empty();
        self.live.send_modify(|live| {
            let was_loading = live.loading.remove(&resource.name);
            live.model.replace(&resource.name, namespace, listing.objects);
            live.model.forget_miss(&resource.name);
            if !was_loading {
                self.note_change(resource);
            }
        });
        if !resource.allows("watch") {
            sleep(REDISCOVERY).await;
            return Ok(());
        }
        let Some(_room) = self.room.for_watch(has_objects || defines_kinds(resource)) else {
            self.room.wait_for_turn().await;
            return Ok(());
        };
        let mut after = listing.resource_version;
        loop {
            let started = Instant::now();
            match timeout(WATCH_TIME + WATCH_GRACE, self.watch(resource, namespace, after)).await {
                // A watch ends early when its server stops, and the next one may hold other data under these versions.
                Ok(Ok(Some(version))) if started.elapsed() + RETRY >= WATCH_TIME => after = version,
                Ok(Err(error)) if error.code().is_some() => return Err(error),
                _ => return Ok(()),
            }
        }
    }

    /// Where the next watch goes on from, if it can.
    async fn watch(&self, resource: &Arc<Resource>, namespace: &str, mut after: Str) -> Result<Option<Str>, Error> {
        let seconds = WATCH_TIME.as_secs().to_string();
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &seconds),
            ("resourceVersion", &after),
        ];
        let path = with_query(&resource.path(namespace, ""), &query);
        let request = Request::get(path).header(ACCEPT, Detail::Status.accept(&resource.name)).body(Vec::new().into());
        let response = self.source.client.send(request.map_err(|error| Error::Unfit(error.to_string()))?).await?;
        if !response.status().is_success() {
            return Err(Error::Unexpected(response.status()));
        }
        let (mut body, mut unread) = (response.into_body(), Vec::new());
        while let Some(frame) = body.frame().await {
            unread.extend(frame?.into_data().unwrap_or_default());
            let Some(end) = unread.iter().rposition(|byte| *byte == b'\n') else { continue };
            for line in unread.drain(..=end).as_slice().split_inclusive(|byte| *byte == b'\n') {
                let Some(event) = json::from_slice(line).ok().filter(|event| event["type"] != "ERROR") else {
                    return Ok(None);
                };
                after = event["object"].meta().resource_version().into();
                if event["type"] != "BOOKMARK" {
                    self.live.send_modify(|live| live.model.apply(resource, &event));
                    self.note_change(resource);
                }
            }
        }
        Ok(Some(after))
    }

    fn note_change(&self, resource: &Resource) {
        if defines_kinds(resource) {
            self.kinds_changed.notify_one();
        }
    }
}

fn defines_kinds(resource: &Resource) -> bool {
    [&CRDS, &API_SERVICES].contains(&&resource.name)
}
