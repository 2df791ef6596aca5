//! Fills a model from many lists at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::resources::{EVENTS, NAMESPACES};
use coracle_object::{GroupResource, Str};
use futures_util::{StreamExt as _, stream};
use tokio::time::timeout;

use super::{CONCURRENT_REQUESTS, Detail, Error, Listing, Progress, Source};
use crate::{Lookup, Model, Object, Resource};

/// Progress is reported at least this often, even while one long list holds the scan up.
const TICK: Duration = Duration::from_millis(200);
/// How many missing owners get a second look.
const MOST_SECOND_LOOKS: usize = 500;

impl Source {
    /// One namespace and all that is cluster-scoped, or with an empty one everything. Events are left out: the
    /// collector ignores them.
    pub async fn scan(&self, namespace: &str, detail: Detail) -> Result<Model, Error> {
        let mut model = Model::new(self.catalog.clone());
        let resources = self.catalog.stored().filter(|resource| resource.name != EVENTS).cloned().collect();
        self.load(&mut model, resources, namespace, detail).await?;
        self.look_again_for_owners(&mut model).await;
        Ok(model)
    }

    /// All that an object's deletion could reach, with the object itself. That is its namespace, unless it is
    /// cluster-scoped or `everywhere` is asked for.
    pub async fn scan_around(&self, object: &Object, everywhere: bool) -> Result<Model, Error> {
        let mut model = self.scan(if everywhere { "" } else { object.namespace() }, Detail::Least).await?;
        model.insert(object.clone());
        let object = &model.stored_form(object).clone();
        let home = if object.is(&NAMESPACES) { object.name() } else { object.namespace() };
        if !home.is_empty() {
            // Whoever may not list a kind everywhere may still list it here. It remains a gap.
            let is_wanted = |it: &&Arc<Resource>| it.namespaced && (it.name != EVENTS || object.is(&NAMESPACES));
            let missed = self.catalog.stored().filter(is_wanted).filter(|it| !model.covers(&it.name, home));
            let missed: Vec<_> = missed.filter(|_| everywhere || object.is(&NAMESPACES)).cloned().collect();
            self.load(&mut model, missed, home, Detail::Least).await?;
        }
        model.insert(object.clone());
        Ok(model)
    }

    /// Lists those of some resources that are served into the model.
    pub async fn load_named<'a>(
        &self,
        model: &mut Model,
        names: impl IntoIterator<Item = &'a GroupResource>,
        namespace: &str,
        detail: Detail,
    ) -> Result<(), Error> {
        let resources = names.into_iter().filter_map(|name| self.catalog.get(name)).cloned().collect();
        self.load(model, resources, namespace, detail).await
    }

    /// What cannot be listed becomes a gap in the model.
    async fn load(
        &self,
        model: &mut Model,
        resources: Vec<Arc<Resource>>,
        namespace: &str,
        detail: Detail,
    ) -> Result<(), Error> {
        let mut progress = Progress { kinds: resources.len(), kinds_done: 0, objects: 0 };
        let list = |resource: Arc<Resource>| async move { (self.list(&resource, namespace, detail).await, resource) };
        let mut listings = stream::iter(resources).map(list).buffer_unordered(CONCURRENT_REQUESTS);
        while progress.kinds_done < progress.kinds {
            (self.progress)(progress);
            let Ok(Some((listing, resource))) = timeout(TICK, listings.next()).await else { continue };
            match listing {
                Ok(Listing { objects, .. }) => {
                    progress.objects += objects.len();
                    model.replace(&resource.name, if resource.namespaced { namespace } else { "" }, objects);
                }
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => model.miss(&resource.name, error.brief()),
            }
            progress.kinds_done += 1;
        }
        (self.progress)(progress);
        Ok(())
    }

    /// Lists are not taken at one instant, so an owner may be younger than its kind's list. It may also be in another
    /// namespace, or of a kind that may be read and not listed.
    async fn look_again_for_owners(&self, model: &mut Model) {
        let mut sought = BTreeMap::new();
        for object in model.objects() {
            let lacks = |owner: &_| matches!(model.owner(object.meta(), *owner), Lookup::Missing | Lookup::Unseen);
            for owner in object.meta().owners().filter(lacks).filter(|owner| model.get(owner.uid()).is_none()) {
                let Some(resource) = self.catalog.of_kind(owner.api_version(), owner.kind()) else { continue };
                sought.insert(
                    Str::from(owner.uid()),
                    (resource.clone(), Str::from(object.namespace()), Str::from(owner.name())),
                );
            }
        }
        let look = |(uid, (resource, namespace, name)): (Str, (Arc<Resource>, Str, Str))| async move {
            let found = match self.namesakes(&resource, &name).await {
                Ok(namesakes) => namesakes,
                Err(_) => Vec::from_iter(self.get(&resource, &namespace, &name).await.ok()?),
            };
            found.into_iter().find(|object| object.uid() == uid)
        };
        let found = stream::iter(sought).take(MOST_SECOND_LOOKS).map(look).buffer_unordered(CONCURRENT_REQUESTS);
        found.collect::<Vec<_>>().await.into_iter().flatten().for_each(|owner| model.insert(owner));
    }
}
