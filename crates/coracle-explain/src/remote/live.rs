//! A model that follows its cluster.

mod contact;
mod kind;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::GroupResource;
use coracle_object::resources::EVENTS;
use coracle_object::time::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use self::kind::Follower;
use super::{Source, discovery};
use crate::{Catalog, Model, Resource};

/// Also when nothing that defines a kind may be watched.
const REDISCOVERY: Duration = Duration::from_secs(60);
/// Discovery may lag a definition, and definitions come in sets.
const DISCOVERY_LAG: Duration = Duration::from_secs(1);

/// What is known of a cluster, and how far that can be trusted.
pub struct Live {
    pub source: Source,
    /// What cannot be followed at the moment is among its gaps.
    pub model: Model,
    /// The resources that are yet to be listed, since the start or since contact was regained.
    pub loading: FxHashSet<GroupResource>,
    /// Why the model is not being kept up, while it is not.
    pub cut_off: Option<String>,
    /// The cluster's time at the last contact. It moves without waking anyone.
    pub now: Timestamp,
}

impl Source {
    /// Follows one namespace and all that is cluster-scoped, or with an empty one everything, for as long as the
    /// future runs. Each watch takes a connection, so the kinds beyond `most_watches` are listed in turn instead.
    /// `reopen` is called when the server and the credentials no longer go together.
    pub async fn follow(
        self,
        namespace: &str,
        most_watches: usize,
        reopen: impl AsyncFn() -> Option<Source>,
    ) -> (watch::Receiver<Live>, impl Future<Output = Infallible>) {
        let (model, now) = (Model::new(self.catalog.clone()), self.now().await);
        let loading = followed(&self.catalog).map(|resource| resource.name.clone()).collect();
        let (live, receiver) = watch::channel(Live { source: self.clone(), model, loading, cut_off: None, now });
        let following = async move {
            let mut source = self;
            loop {
                let follower = Follower::new(&source, namespace, most_watches, &live);
                let mut tasks = JoinSet::new();
                let trouble = tokio::select! {
                    never = follow_kinds(&follower, &mut tasks) => match never {},
                    trouble = contact::until_lost(&source, &live) => trouble,
                };
                live.send_modify(|live| live.cut_off = Some(trouble));
                // A watch may outlive its server in silence, or go on from a version that another never had.
                tasks.shutdown().await;
                source = contact::regain(&source, &live, &reopen).await;
            }
        };
        (receiver, following)
    }
}

fn followed(catalog: &Catalog) -> impl Iterator<Item = &Arc<Resource>> {
    catalog.stored().filter(|resource| resource.name != EVENTS)
}

/// Keeps one task for each kind that the cluster serves.
async fn follow_kinds(follower: &Follower, tasks: &mut JoinSet<()>) -> Infallible {
    let mut source = follower.source.clone();
    let mut running: FxHashMap<GroupResource, (Arc<Resource>, AbortHandle)> = FxHashMap::default();
    loop {
        running.extract_if(|name, (known, _)| source.catalog.get(name) != Some(known)).for_each(|(_, it)| it.1.abort());
        let new: Vec<_> = followed(&source.catalog).filter(|it| !running.contains_key(&it.name)).cloned().collect();
        follower.live.send_modify(|live| {
            let earlier = std::mem::replace(&mut live.model.catalog, source.catalog.clone());
            for gone in followed(&earlier).filter(|it| source.catalog.get(&it.name) != Some(it)) {
                live.model.forget(&gone.name);
                live.loading.remove(&gone.name);
            }
            live.loading.extend(new.iter().map(|resource| resource.name.clone()));
            live.source = source.clone();
            live.cut_off = None;
        });
        for resource in new {
            let task = tasks.spawn(follower.clone().keep_up(resource.clone()));
            running.insert(resource.name.clone(), (resource, task));
        }
        let _ = timeout(REDISCOVERY, follower.kinds_changed.notified()).await;
        sleep(DISCOVERY_LAG).await;
        while tasks.try_join_next().is_some() {}
        match discovery::discover(&source.client).await {
            Ok(catalog) => source.catalog = Arc::new(catalog),
            Err(_) => follower.kinds_changed.notify_one(),
        }
    }
}
