//! PUT and PATCH: an edit of the live object, tried again if that changes meanwhile.

use std::sync::Arc;

use coracle_auth::Access;
use coracle_object::text::quote;
use coracle_object::{FieldError, Status, Value};
use coracle_ownership::{holds_contents, removed_by_update};
use coracle_patch::keep_times_if_unchanged;
use coracle_schema::Stage;
use coracle_store::Object;

use super::checks::{identify, merge_repeated_owners, place};
use super::commit::Finished;
use super::{Form, Patch};
use crate::admission::{Attempt, Operation};
use crate::shared::may_be_stored;
use crate::subresource::scale;
use crate::{Api, Body, Reply, Request};

#[derive(Clone, Copy)]
enum Edit<'a> {
    /// A decoded object.
    Replace(&'a Value),
    Patch(&'a Patch),
}

fn modified(request: &Request) -> Status {
    Status::modified(&request.resource.name, &request.name)
}

impl Api {
    pub async fn update(&self, request: &Request, body: impl Into<Body>) -> Result<Reply, Status> {
        let form = Form::of(request)?;
        // Today's schema may differ from the one that a custom resource was stored under.
        let live = request.live().ok().filter(|live| !form.is_custom() && live.value["kind"] == form.kind);
        let live = live.as_ref().map(|live| &live.value).filter(|live| live["apiVersion"] == *form.api_version);
        let mut object = form.decode(&body.into(), live.unwrap_or(Value::null()))?;
        identify(&mut object, request)?;
        self.edit(&form, Edit::Replace(&object)).await
    }

    pub async fn patch(&self, request: &Request, patch: &Patch) -> Result<Reply, Status> {
        self.edit(&Form::of(request)?, Edit::Patch(patch)).await
    }

    async fn edit(&self, form: &Form<'_>, edit: Edit<'_>) -> Result<Reply, Status> {
        let request = form.request;
        // A kind that is created by an update is created through its status too, though then nothing is allocated.
        let by_update =
            request.resource.rules.traits().create_on_update && matches!(&*request.subresource, "" | "status");
        let may_create = match edit {
            Edit::Replace(_) => by_update,
            Edit::Patch(patch) => matches!(patch, Patch::Apply { .. }) && (by_update || request.subresource.is_empty()),
        };
        loop {
            let live = request.live();
            if let (Edit::Replace(object), true) = (edit, live.is_ok() || may_create) {
                check_uid(request, object.meta().uid(), live.as_ref().map_or("", |live| live.meta().uid()))?;
            }
            let reply = match live {
                Ok(live) => self.edit_existing(form, edit, &live).await?,
                Err(_) if may_create => Box::pin(self.edit_missing(form, edit)).await?,
                Err(not_found) => return Err(not_found),
            };
            if let Some(reply) = reply {
                return Ok(reply);
            }
        }
    }

    /// The object that the edit asks for, with its fields tracked. `shown` is null if there is none yet.
    async fn edited(&self, form: &Form<'_>, edit: Edit<'_>, shown: &Value) -> Result<Value, Status> {
        let mut object = match edit {
            Edit::Replace(object) => {
                let mut object = object.clone();
                if form.is_custom() {
                    // It was decoded apart from the live object, and sharing is what later steps skip by.
                    object.share_with(shown);
                }
                self.track_sent(form, shown, object).await?
            }
            Edit::Patch(patch) => self.patched(form, patch, shown).await?,
        };
        identify(&mut object, form.request)?;
        if matches!(edit, Edit::Replace(_)) {
            merge_repeated_owners(&mut object, form.request, false);
        }
        Ok(object)
    }

    async fn edit_missing(&self, form: &Form<'_>, edit: Edit<'_>) -> Result<Option<Reply>, Status> {
        let request = form.request;
        let object = self.edited(form, edit, Value::null()).await?;
        if let uid @ [_, ..] = object.meta().uid().as_bytes() {
            let uid = String::from_utf8_lossy(uid);
            let why =
                format!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
            return Err(Status::conflict(&request.resource.name, &request.name, why));
        }
        // Unlike a POST, this keeps a deletionTimestamp that was sent.
        self.permit(&Access { user: &request.user, verb: "create", path: None, target: request.target() })?;
        let mut admitted = self.admit_new(request, object.clone()).await?;
        sent_version(&admitted)?;
        admitted.set_at("metadata.resourceVersion", Value::Null);
        let Some(created) = self.insert(request, admitted, &object).await? else { return Ok(None) };
        Ok(Some(Reply::new(201, request.resource.serve(created).await?)))
    }

    async fn edit_existing(
        &self,
        form: &Form<'_>,
        edit: Edit<'_>,
        live: &Arc<Object>,
    ) -> Result<Option<Reply>, Status> {
        let (request, resource) = (form.request, &form.request.resource);
        let is_scale = request.subresource == "scale";
        let stored = resource.family.read(&live.value);
        let served = resource.convert(stored.clone(), &resource.api_version).await?;
        let old = if resource.is_custom { served.clone() } else { stored };

        // Admission sees a Scale as a Scale, and anything else in the hooks' version.
        let (mut sent, replaced) = if is_scale {
            let shown = scale::for_editing(form, &old)?;
            (self.edited(form, edit, &shown).await?, shown)
        } else {
            (resource.convert(self.edited(form, edit, &served).await?, &resource.hook_version).await?, old.clone())
        };
        let attempt = Attempt::new(self, request, Operation::Update, &replaced);
        self.mutate(&attempt, &mut sent).await?;
        merge_repeated_owners(&mut sent, request, true);
        place(&mut sent, request)?;
        let mut object = if is_scale { scale::write_back(form, &sent, &old)? } else { sent };
        self.check_escalation(request, &object, &old)?;
        check_version(request, &mut object, live)?;
        object.set_at("metadata.generation", old.at("metadata.generation"));

        if let Some(effects) = resource.effects {
            effects.reserve(self, request, &mut object, &old).await?;
        }
        let outcome = self.replace(&attempt, object.clone(), &old, live).await;
        if let Some(effects) = resource.effects.filter(|_| !request.options.dry_run && !may_be_stored(&outcome)) {
            match &outcome {
                Ok(Some(Reply { object: written, .. })) => effects.release(self, &old, &written.value).await,
                _ => effects.release(self, &object, &old).await,
            }
        }
        let Some(mut reply) = outcome? else { return Ok(None) };
        // What is removed never passes through storage, and so is not pruned.
        if !resource.is_custom || !removed_by_update(&old, &reply.object.value) {
            reply.object = resource.serve(reply.object).await?;
        }
        if is_scale {
            reply.object = Object::unstored(scale::of(request, &reply.object.value)?);
        }
        Ok(Some(reply))
    }

    /// Validates and stores the object, or removes it if the update takes away the last thing that held it.
    async fn replace(
        &self,
        attempt: &Attempt<'_>,
        mut object: Value,
        old: &Value,
        live: &Arc<Object>,
    ) -> Result<Option<Reply>, Status> {
        let request = attempt.request;
        let normal = self.prepare_and_validate(request, &mut object, old, old)?;
        keep_times_if_unchanged(old, &mut object);
        if request.subresource == "scale" {
            let old = scale::for_validating(request, old)?;
            self.approve(&Attempt { old: &old, ..*attempt }, &scale::for_validating(request, &object)?).await?;
        } else {
            self.approve(attempt, &object).await?;
        }
        if removed_by_update(old, &object) && !holds_contents(&request.resource.name, &object) {
            let object = request.at_stage(Stage::Printed, object)?;
            let removed = self.remove(request, live).await?;
            return Ok(removed.map(|revision| Reply { code: 200, object: Object::unstored(object), revision }));
        }
        let finished = Finished { defaulted: &live.value, normal: &normal };
        Ok(self.commit_sharing(request, object, Some(live), finished).await?.map(|written| Reply::new(200, written)))
    }
}

/// The UID in a PUT or a Binding is a precondition.
pub(crate) fn check_uid(request: &Request, uid: &str, live_uid: &str) -> Result<(), Status> {
    if uid.is_empty() || uid == live_uid {
        return Ok(());
    }
    let prefix = if request.options.dry_run { "" } else { "/registry" };
    let why = format!(
        "StorageError: invalid object, Code: 4, Key: {prefix}/{}/{}, ResourceVersion: 0, AdditionalErrorMsg: \
         Precondition failed: UID in precondition: {uid}, UID in object meta: {live_uid}",
        request.resource.info.plural,
        request.key()
    );
    Err(Status::conflict(&request.resource.name, &request.name, why))
}

/// 0 for none.
fn sent_version(object: &Value) -> Result<u64, Status> {
    let sent = object.meta().resource_version();
    let unreadable = |_| Status::unexplained(format!("strconv.ParseUint: parsing {}: invalid syntax", quote(sent)));
    if sent.is_empty() { Ok(0) } else { sent.parse().map_err(unreadable) }
}

fn check_version(request: &Request, object: &mut Value, live: &Object) -> Result<(), Status> {
    let resource = &request.resource;
    match sent_version(object)? {
        0 if !resource.rules.traits().unconditional_update => {
            let error = FieldError::invalid("metadata.resourceVersion", 0, "must be specified for an update");
            return Err(Status::invalid(&resource.name.group, &resource.name.resource, &request.name, &[error]));
        }
        version if version != 0 && version != live.revision => return Err(modified(request)),
        _ => object.set_at("metadata.resourceVersion", live.value.at("metadata.resourceVersion")),
    }
    Ok(())
}
