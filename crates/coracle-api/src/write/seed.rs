//! Creating the constant objects that every cluster starts with.

use std::sync::OnceLock;

use coracle_object::{GroupResource, Status, Value};

use super::Form;
use super::decode::{Sent, decode};
use super::tracking::track;
use crate::scheme::Finished;
use crate::{Api, Body};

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

    /// Does nothing if an object has its name.
    pub async fn plant(&self, api: &Api) -> Result<(), Status> {
        let request = api.own_request(&self.resource, self.object.meta().namespace(), "")?;
        let draft = match self.draft.get() {
            Some(draft) => draft,
            None => {
                let (form, body) = (Form::of(&request)?, Body::from(self.object.clone()));
                let decoded = decode(&form, Sent::New(&body), Value::null())?;
                let tracked = track(&form, decoded, Value::null(), api.now()).await?;
                self.draft.get_or_init(|| tracked)
            }
        };
        let (mut object, now) = (draft.clone(), Value::from(api.now()));
        let metadata = &mut object["metadata"];
        metadata.set("uid", api.entropy.uid());
        metadata.edit("managedFields", |entries| entries.edit_items(|entry| entry.set("time", &now)));
        metadata.set("creationTimestamp", now);
        api.storage.create(&request, object, Finished { defaulted: draft, normal: draft }).await.map(drop)
    }
}
