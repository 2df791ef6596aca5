//! Takes a second look at a few objects.

use std::collections::BTreeMap;

use coracle_object::Str;
use futures_util::{StreamExt as _, stream};
use rustc_hash::FxHashSet;

use super::requests::unless_missing;
use super::{CONCURRENT_REQUESTS, Detail, Error, Source};
use crate::{Model, Object};

impl Source {
    /// Reads these objects of the model afresh, and forgets those that have gone since.
    pub(super) async fn refresh(&self, model: &mut Model, uids: Vec<Str>, detail: Detail) -> Result<(), Error> {
        let mut places: BTreeMap<_, Vec<Object>> = BTreeMap::new();
        for object in uids.iter().filter_map(|uid| model.get(uid)) {
            places.entry(object.resource.name.clone()).or_default().push(object.clone());
        }
        let read = |objects: Vec<Object>| async move { (self.reread(&objects, detail).await, objects) };
        let mut answers = stream::iter(places.into_values()).map(read).buffer_unordered(CONCURRENT_REQUESTS);
        while let Some((answer, objects)) = answers.next().await {
            match answer {
                Ok(fresh) => {
                    let known: FxHashSet<_> = objects.iter().map(Object::uid).collect();
                    known.iter().for_each(|uid| drop(model.remove(uid)));
                    fresh.into_iter().filter(|it| known.contains(it.uid())).for_each(|it| model.insert(it));
                }
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => model.miss(&objects[0].resource.name, error.brief()),
            }
        }
        Ok(())
    }

    /// One request for some objects of one resource. A kind whose CRD has gone has none.
    async fn reread(&self, objects: &[Object], detail: Detail) -> Result<Vec<Object>, Error> {
        let first = &objects[0];
        if objects.len() == 1
            && let Ok(found) = self.get(&first.resource, first.namespace(), first.name()).await
        {
            return Ok(Vec::from_iter(found));
        }
        let namespace =
            if objects.iter().all(|it| it.namespace() == first.namespace()) { first.namespace() } else { "" };
        let listing = unless_missing(self.list(&first.resource, namespace, detail).await)?;
        Ok(listing.map(|it| it.objects).unwrap_or_default())
    }
}
