//! Copies of the objects of aggregated APIs, so that the collector and quotas cover them.
//!
//! A task lists and watches each resource that can be listed, watched and deleted. Only metadata is kept.

use std::sync::Arc;
use std::time::Duration;

use coracle_api::{Api, Extension};
use coracle_auth::MASTERS;
use coracle_object::{GroupResource, Key, Status, Str, User, Value, value};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use crate::engine::Commit;

/// In real time, as the other server runs on that.
const PAUSE: Duration = Duration::from_secs(1);
const REDISCOVERY: Duration = Duration::from_secs(30);
const PAGE: usize = 500;

/// One resource of an aggregated API, in its group's best version.
#[derive(Clone)]
pub struct Served {
    pub extension: Extension,
    pub resource: GroupResource,
    pub kind: Str,
    pub namespaced: bool,
}

pub enum News {
    Change(Commit),
    /// The view has been given all of its objects.
    Listed(Served),
    /// Its objects are about to be taken out of the view.
    Withdrawn(GroupResource),
}

type Sender = mpsc::UnboundedSender<News>;

/// Follows every aggregated API until it is dropped. `changed` rings when an APIService has.
pub async fn follow(api: Arc<Api>, changed: Arc<tokio::sync::Notify>, news: Sender) {
    let (mut tasks, mut followed) = (JoinSet::new(), FxHashMap::<GroupResource, (Str, AbortHandle)>::default());
    let mut documents = FxHashMap::default();
    loop {
        let served = discover(&api, &mut documents).await;
        followed.retain(|resource, (version, task)| {
            let stays = served.iter().any(|it| it.resource == *resource && it.extension.version() == version);
            if !stays {
                task.abort();
            }
            stays
        });
        // Each says its last word before a successor says its first.
        while tasks.len() > followed.len() {
            tasks.join_next().await;
        }
        for served in served {
            followed.entry(served.resource.clone()).or_insert_with(|| {
                let version = served.extension.version().into();
                let mirror = Mirror { served, keys: FxHashSet::default(), news: news.clone() };
                (version, tasks.spawn(mirror.run(api.clone())))
            });
        }
        if api.aggregator().extensions().is_empty() {
            changed.notified().await;
        } else {
            let _ = tokio::time::timeout(REDISCOVERY, changed.notified()).await;
        }
    }
}

fn controller_manager() -> User {
    User::new("system:kube-controller-manager", &[MASTERS])
}

/// `documents` has the last discovery of each group version, which stands while its API is down.
async fn discover(api: &Api, documents: &mut FxHashMap<Str, Value>) -> Vec<Served> {
    let (mut served, mut earlier) = (Vec::<Served>::new(), std::mem::take(documents));
    for extension in api.aggregator().extensions().iter() {
        let (name, url) = (extension.api_version(), extension.url(&[""; 0], &[]));
        let fetched = api.aggregator().call(extension, &controller_manager(), "GET", &url, Value::null()).await;
        let document = fetched.ok().or(earlier.remove(&name)).unwrap_or_default();
        for entry in documents.entry(name).or_insert(document)["resources"].items() {
            let allows = |verb: &&str| entry["verbs"].strings().any(|allowed| allowed == *verb);
            let resource = GroupResource::new(extension.group(), entry["name"].str());
            if ["list", "watch", "delete"].iter().all(allows)
                && !resource.resource.contains('/')
                && api.catalog().preferred(&resource).is_none()
                && served.iter().all(|other| other.resource != resource)
            {
                let (kind, namespaced) = (entry["kind"].to_str(), entry["namespaced"].bool());
                served.push(Served { extension: extension.clone(), resource, kind, namespaced });
            }
        }
    }
    served
}

struct Mirror {
    served: Served,
    /// Of the objects that the view has.
    keys: FxHashSet<Key>,
    news: Sender,
}

impl Mirror {
    async fn run(mut self, api: Arc<Api>) {
        let user = controller_manager();
        loop {
            // Its APIService may have been given another Service or authority.
            let current = api.aggregator().extension(self.served.extension.group(), self.served.extension.version());
            self.served.extension = current.unwrap_or(self.served.extension.clone());
            if let Err(problem) = self.list_and_watch(&api, &user).await {
                tracing::debug!(resource = %self.served.resource, %problem, "cannot follow an aggregated resource");
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn list_and_watch(&mut self, api: &Api, user: &User) -> Result<(), Status> {
        let (extension, path) = (self.served.extension.clone(), [self.served.resource.resource.clone()]);
        let (mut unlisted, mut token) = (self.keys.clone(), String::new());
        let version = loop {
            let url = extension.url(&path, &[("limit", PAGE.to_string()), ("continue", token)]);
            let page = api.aggregator().call(&extension, user, "GET", &url, Value::null()).await?;
            for object in page["items"].items() {
                unlisted.remove(&object.meta().key());
                self.put(object);
            }
            token = page.at("metadata.continue").str().to_owned();
            if token.is_empty() {
                break page.at("metadata.resourceVersion").str().to_owned();
            }
        };
        unlisted.into_iter().for_each(|key| self.remove(key));
        let _ = self.news.send(News::Listed(self.served.clone()));

        let url = extension.url(&path, &[("watch", "true".to_owned()), ("resourceVersion", version)]);
        let mut watch = api.aggregator().watch(&extension, user, &url).await?;
        while let Some(event) = watch.next().await {
            match event["type"].str() {
                "ADDED" | "MODIFIED" => self.put(&event["object"]),
                "DELETED" => self.remove(event["object"].meta().key()),
                "BOOKMARK" => {}
                _ => break,
            }
        }
        Ok(())
    }

    fn put(&mut self, object: &Value) {
        let (key, mut metadata) = (object.meta().key(), object["metadata"].clone());
        if object.meta().uid().is_empty() {
            return;
        }
        metadata.remove("managedFields");
        metadata.remove("annotations");
        let revision = object.meta().resource_version().parse().unwrap_or_default();
        let Served { extension, resource, kind, .. } = &self.served;
        let object = Some(value!({ "apiVersion": extension.api_version(), "kind": kind, "metadata": metadata }));
        let _ = self.news.send(News::Change(Commit { resource: resource.clone(), key: key.clone(), revision, object }));
        self.keys.insert(key);
    }

    fn remove(&mut self, key: Key) {
        self.keys.remove(&key);
        let _ = self.news.send(News::Change(Commit {
            resource: self.served.resource.clone(),
            key,
            revision: 0,
            object: None,
        }));
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let _ = self.news.send(News::Withdrawn(self.served.resource.clone()));
        std::mem::take(&mut self.keys).into_iter().for_each(|key| self.remove(key));
    }
}
