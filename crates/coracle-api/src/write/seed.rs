//! Creating the constant objects that every cluster starts with.

use std::sync::OnceLock;

use coracle_object::{GroupResource, Status, Value};

use super::Form;
use super::commit::Finished;
use crate::Api;

/// It is known to be valid, and nothing has a say in it. That takes a third off the time to start.
pub(crate) struct Seed {
    pub resource: GroupResource,
    pub object: Value,
    /// Decoded and tracked once, so that the clusters of one process share it.
    draft: OnceLock<Value>,
}

impl Seed {
    pub fn new(resource: GroupResource, object: Value) -> Seed {
        Seed { resource, object, draft: OnceLock::new() }
    }
}

impl Api {
    /// Does nothing if an object has its name.
    pub(crate) async fn plant(&self, seed: &Seed) -> Result<(), Status> {
        let request = self.own_request(&seed.resource, seed.object.meta().namespace(), "")?;
        let draft = match seed.draft.get() {
            Some(draft) => draft,
            None => {
                let made = self.draft(&Form::of(&request)?, &seed.object.clone().into()).await?;
                seed.draft.get_or_init(|| made.object.clone())
            }
        };
        let (mut object, now) = (draft.clone(), Value::from(self.now()));
        let metadata = &mut object["metadata"];
        metadata.set("uid", self.entropy.uid());
        metadata.edit("managedFields", |entries| entries.edit_items(|entry| entry.set("time", &now)));
        metadata.set("creationTimestamp", now);
        self.commit_sharing(&request, object, None, Finished { defaulted: draft, normal: draft }).await.map(drop)
    }
}
