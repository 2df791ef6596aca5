//! Create, update and patch, for every resource. All three go through [`steps::write`].

mod body;
mod ceiling;
mod containers;
mod create;
mod decode;
mod decoder;
mod draft;
mod effects;
mod empties;
mod form;
mod metadata;
mod seed;
mod steps;
mod storage;
mod tracking;
mod undefaulted;
mod update;
mod validation;

use coracle_object::{Status, Value};
use coracle_store::Object;

pub use self::body::Body;
pub(crate) use self::ceiling::Ceiling;
pub use self::decode::Patch;
use self::decode::Sent;
pub(crate) use self::decoder::{Decoder, Typed, Unstructured};
pub(crate) use self::draft::RecentDrafts;
pub(crate) use self::effects::{Effects, effects_of, release_removed};
pub(crate) use self::form::Form;
pub(crate) use self::metadata::{check_uid, clear_system_fields, place};
pub(crate) use self::seed::Seed;
use self::storage::Committed;
pub(crate) use self::storage::Storage;
pub(crate) use self::tracking::{has_same_content, track_sent};
use self::update::Old;
use crate::{Api, Reply, Request, subresource};

impl Api {
    pub async fn create(&self, request: &Request, body: impl Into<Body>) -> Result<Reply, Status> {
        let (form, body) = (Form::of(request)?, body.into());
        if let Some(action) = subresource::action_of(request) {
            return Box::pin(subresource::act(self, action, &form, body)).await;
        }
        self.write(&form, Sent::New(&body)).await
    }

    pub async fn update(&self, request: &Request, body: impl Into<Body>) -> Result<Reply, Status> {
        let form = Form::of(request)?;
        // A body that does not decode is refused even if there is no such object, and is not decoded again for a retry.
        let live = request.live().ok();
        let trusted = live.as_ref().map(|live| &live.value).filter(|live| form.decoder.is_decoded(&form, live));
        let mut object = form.decode(&body.into(), trusted.unwrap_or(Value::null()))?;
        metadata::identify(&mut object, request)?;
        self.write(&form, Sent::Replacement(&object)).await
    }

    pub async fn patch(&self, request: &Request, patch: &Patch) -> Result<Reply, Status> {
        self.write(&Form::of(request)?, Sent::Patch(patch)).await
    }

    /// An edit is tried again if the live object changes meanwhile.
    async fn write(&self, form: &Form<'_>, sent: Sent<'_>) -> Result<Reply, Status> {
        loop {
            let old = Old::find(form, sent).await?;
            if let Some(committed) = steps::write(self, form, sent, &old).await? {
                return reply(form.request, committed, if old.live.is_some() { 200 } else { 201 }).await;
            }
        }
    }
}

/// Shows what was written as the request's version or subresource does.
async fn reply(request: &Request, committed: Committed, code: u16) -> Result<Reply, Status> {
    let (resource, Committed { object, revision, is_removed }) = (&request.resource, committed);
    let mut object = match is_removed {
        // It never passed through storage, and so is not pruned.
        true => Object::unstored(resource.convert(object.value.clone(), &resource.api_version).await?),
        false => resource.serve(object).await?,
    };
    if request.subresource == "scale" {
        object = Object::unstored(subresource::scale::of(request, &object.value)?);
    }
    Ok(Reply { code, object, revision })
}
