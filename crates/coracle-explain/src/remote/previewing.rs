//! What a preview needs beyond a scan.

use coracle_object::GroupResource;
use coracle_object::resources::CRDS;
use futures_util::{StreamExt as _, stream};

use super::{CONCURRENT_REQUESTS, Error, Source};
use crate::{Model, Object};

impl Source {
    /// The endpoints behind webhooks and APIServices. Not being allowed to see them is no gap in an answer.
    pub async fn load_for_preview(&self, model: &mut Model) -> Result<(), Error> {
        self.load_conversions(model).await;
        self.load_webhook_services(model).await
    }

    /// CRDs are large, so only those with several versions to convert between are read whole.
    async fn load_conversions(&self, model: &mut Model) {
        let may_convert = |it: &&Object| self.catalog.versions(&GroupResource::parse(it.name())) > 1;
        let definitions: Vec<_> = model.list(&CRDS, "").filter(may_convert).cloned().collect();
        let read = |it: Object| async move { self.get(&it.resource, "", it.name()).await.ok().flatten() };
        let whole: Vec<_> = stream::iter(definitions).map(read).buffer_unordered(CONCURRENT_REQUESTS).collect().await;
        whole.into_iter().flatten().for_each(|definition| model.insert(definition));
    }
}
