//! The object that a PUT or PATCH replaces, and the checks of the new one against it.

use std::sync::Arc;

use coracle_auth::Access;
use coracle_object::{FieldError, Status, Value};
use coracle_store::Object;

use super::decode::Sent;
use super::metadata::{check_uid, identify, merge_repeated_owners, place, sent_version};
use super::{Form, Patch};
use crate::admission::Operation;
use crate::subresource::scale;
use crate::{Authorizer, Request};

/// What a write replaces, as each step sees it. For a create, all are none or null.
#[derive(Default)]
pub(super) struct Old {
    pub live: Option<Arc<Object>>,
    /// As the client reads it: in the request's version, or as a Scale.
    pub served: Value,
    /// As admission sees it: a Scale as a Scale, and anything else in the hooks' version.
    pub admitted: Value,
    /// The whole object, in the hooks' version.
    pub value: Value,
}

impl Old {
    /// Fails if the request needs an object that is not there.
    pub async fn find(form: &Form<'_>, sent: Sent<'_>) -> Result<Old, Status> {
        let request = form.request;
        if let Sent::New(_) = sent {
            return Ok(Old::default());
        }
        let live = match request.live() {
            Ok(live) => Some(live),
            Err(_) if may_create(request, sent) => None,
            Err(not_found) => return Err(not_found),
        };
        if let Sent::Replacement(object) = sent {
            check_uid(request, object.meta().uid(), live.as_ref().map_or("", |live| live.meta().uid()))?;
        }
        match live {
            Some(live) => Old::of(form, live).await,
            None => Ok(Old::default()),
        }
    }

    async fn of(form: &Form<'_>, live: Arc<Object>) -> Result<Old, Status> {
        let resource = &form.request.resource;
        let stored = resource.scheme.read(&live.value);
        let served = resource.convert(stored.clone(), &resource.api_version).await?;
        let value = if resource.hook_version == resource.api_version { served.clone() } else { stored };
        if form.request.subresource != "scale" {
            return Ok(Old { live: Some(live), served, admitted: value.clone(), value });
        }
        let scale = scale::for_editing(form, &value)?;
        Ok(Old { live: Some(live), served: scale.clone(), admitted: scale, value })
    }

    pub fn operation(&self) -> Operation {
        if self.live.is_some() { Operation::Update } else { Operation::Create }
    }

    /// The whole object that is to take its place, given what mutating admission has passed.
    pub fn changed_to(&self, form: &Form, mut admitted: Value) -> Result<Value, Status> {
        if self.live.is_none() {
            return Ok(admitted);
        }
        place(&mut admitted, form.request)?;
        if form.request.subresource == "scale" { scale::write_back(form, &admitted, &self.value) } else { Ok(admitted) }
    }
}

fn may_create(request: &Request, sent: Sent) -> bool {
    // A kind that is created by an update is created through its status too, though then nothing is allocated.
    let by_update = request.resource.rules.traits().create_on_update && matches!(&*request.subresource, "" | "status");
    match sent {
        Sent::New(_) => true,
        Sent::Replacement(_) => by_update,
        Sent::Patch(Patch::Apply { .. }) => by_update || request.subresource.is_empty(),
        Sent::Patch(_) => false,
    }
}

/// Checks that a PUT or PATCH has made the object that its URL names, and that it may create one that is missing.
pub(super) fn check_target(
    authorizer: &Authorizer,
    request: &Request,
    sent: Sent,
    old: &Old,
    object: &mut Value,
) -> Result<(), Status> {
    if let Sent::New(_) = sent {
        return Ok(());
    }
    identify(object, request)?;
    if let Sent::Replacement(_) = sent {
        merge_repeated_owners(object, request, false);
    }
    if old.live.is_some() {
        return Ok(());
    }
    // Unlike a POST, this clears no system field: a deletionTimestamp is kept, and a UID is refused.
    let uid = object.meta().uid();
    if !uid.is_empty() {
        let why = format!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
        return Err(Status::conflict(&request.resource.name, &request.name, why));
    }
    authorizer.permit(&Access { user: &request.user, verb: "create", path: None, target: request.target() })
}

/// Checks the resourceVersion, and takes it and the generation from the old object.
pub(super) fn before_update(request: &Request, live: &Object, old: &Value, object: &mut Value) -> Result<(), Status> {
    let resource = &request.resource;
    let version = sent_version(object)?;
    if version == 0 && !resource.rules.traits().unconditional_update {
        let error = FieldError::invalid("metadata.resourceVersion", 0, "must be specified for an update");
        return Err(Status::invalid(&resource.name.group, &resource.name.resource, &request.name, &[error]));
    }
    if version != 0 && version != live.revision {
        return Err(Status::modified(&resource.name, &request.name));
    }
    object.set_at("metadata.resourceVersion", live.value.at("metadata.resourceVersion"));
    object.set_at("metadata.generation", old.at("metadata.generation"));
    Ok(())
}
