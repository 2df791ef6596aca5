//! A model that follows its cluster.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::resources::{API_SERVICES, DEFINITIONS, EVENTS};
use coracle_object::{GroupResource, Str, json};
use http::Request;
use http::header::ACCEPT;
use http_body_util::BodyExt as _;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::requests::with_query;
use super::{Detail, Error, Source, discovery};
use crate::{Model, Resource};

const RETRY: Duration = Duration::from_secs(2);
const RETRY_FORBIDDEN: Duration = Duration::from_secs(60);
/// Also when nothing that defines a kind may be watched.
const REDISCOVERY: Duration = Duration::from_secs(60);
const WATCH_SECONDS: &str = "240";

#[derive(Clone)]
struct Follower {
    source: Source,
    namespace: Str,
    model: watch::Sender<Model>,
    kinds_changed: Arc<Notify>,
}

impl Source {
    /// One namespace and all that is cluster-scoped, or with an empty one everything. The model starts empty, and is
    /// kept up for as long as the future runs. What cannot be followed at the moment is among its gaps.
    pub fn follow(&self, namespace: &str) -> (watch::Receiver<Model>, impl Future<Output = Infallible> + use<>) {
        let (model, receiver) = watch::channel(Model::new(self.catalog.clone()));
        (
            receiver,
            Follower { source: self.clone(), namespace: namespace.into(), model, kinds_changed: Arc::default() }.run(),
        )
    }
}

impl Follower {
    async fn run(mut self) -> Infallible {
        let mut tasks = JoinSet::new();
        let mut followed: FxHashMap<GroupResource, (Arc<Resource>, AbortHandle)> = FxHashMap::default();
        loop {
            let catalog = self.source.catalog.clone();
            self.model.send_modify(|model| model.catalog = catalog.clone());
            for (name, (_, task)) in followed.extract_if(|name, (known, _)| catalog.get(name) != Some(known)) {
                task.abort();
                self.model.send_modify(|model| model.forget(&name));
            }
            for resource in catalog.stored().filter(|resource| resource.name != EVENTS) {
                let start = || (resource.clone(), tasks.spawn(self.clone().keep_up(resource.clone())));
                followed.entry(resource.name.clone()).or_insert_with(start);
            }
            let _ = timeout(REDISCOVERY, self.kinds_changed.notified()).await;
            // Discovery may lag a definition, and definitions come in sets.
            sleep(RETRY / 2).await;
            while tasks.try_join_next().is_some() {}
            if let Ok(catalog) = discovery::discover(&self.source.client).await {
                self.source.catalog = Arc::new(catalog);
            }
        }
    }

    async fn keep_up(self, resource: Arc<Resource>) {
        loop {
            let outcome = self.list_and_watch(&resource).await;
            if let Err(error) = &outcome {
                self.model.send_modify(|model| model.miss(&resource.name, error.brief()));
            }
            sleep(if outcome.is_err_and(|error| error.code() == Some(403)) { RETRY_FORBIDDEN } else { RETRY }).await;
        }
    }

    /// Returns when it has to list again.
    async fn list_and_watch(&self, resource: &Arc<Resource>) -> Result<(), Error> {
        let namespace = if resource.namespaced { self.namespace.as_str() } else { "" };
        let listing = self.source.list(resource, namespace, Detail::Status).await?;
        self.model.send_modify(|model| {
            model.replace(&resource.name, namespace, listing.objects);
            model.forget_miss(&resource.name);
        });
        if !resource.allows("watch") {
            sleep(REDISCOVERY).await;
            return Ok(());
        }
        let mut after = Some(listing.resource_version);
        while let Some(version) = after {
            after = self.watch(resource, namespace, version).await?;
            sleep(RETRY / 20).await;
        }
        Ok(())
    }

    /// Where the next watch goes on from, if it can.
    async fn watch(&self, resource: &Arc<Resource>, namespace: &str, mut after: Str) -> Result<Option<Str>, Error> {
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", WATCH_SECONDS),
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
                self.model.send_modify(|model| model.apply(resource, &event));
                if [&DEFINITIONS, &API_SERVICES].contains(&&resource.name) {
                    self.kinds_changed.notify_one();
                }
            }
        }
        Ok(Some(after))
    }
}
