//! POST, and the create that an update or apply can turn into.

use std::sync::Arc;

use coracle_object::{Status, Value};
use coracle_store::Object;

use super::Form;
use super::checks::{merge_repeated_owners, place};
use super::commit::Finished;
use crate::admission::{Attempt, Operation};
use crate::shared::may_be_stored;
use crate::{Api, Body, Reply, Request, subresource};

/// How often a generated name is drawn before a clash is reported.
const NAME_DRAWS: usize = 8;

impl Api {
    pub async fn create(&self, request: &Request, body: impl Into<Body>) -> Result<Reply, Status> {
        let (form, body) = (Form::of(request)?, body.into());
        if let Some(action) = subresource::action_of(request) {
            let mut object = form.decode(&subresource::in_served_version(&form, body), Value::null())?;
            place(&mut object, request)?;
            // In the body of a subresource, the UID is a precondition on the parent.
            if request.subresource.is_empty() {
                clear_system_fields(&mut object);
            }
            // Only admission is shown a Binding again, and the scheduler makes one for every Pod.
            if form.kind != "Binding" || self.may_be_judged_by_users(&request.resource) {
                object = self.track_sent(&form, Value::null(), object).await?;
            }
            return Box::pin(self.act(action, request, object)).await;
        }
        let draft = self.draft(&form, &body).await?;
        let object = self.admit_new(request, draft.object.clone()).await?;

        let trusted = draft.sibling.get().unwrap_or(&draft.object);
        let generates = object.meta().name().is_empty() && !object.meta().generate_name().is_empty();
        let mut named = object.clone();
        for _ in 0..if generates { NAME_DRAWS } else { 1 } {
            if generates {
                named.set_at("metadata.name", self.entropy.name(object.meta().generate_name()));
            }
            if let Some(created) = self.insert(request, named.clone(), trusted).await? {
                draft.sibling.get_or_init(|| created.value.clone());
                return Ok(Reply::new(201, request.resource.serve(created).await?));
            }
        }
        let mut clash = Status::already_exists(&request.resource.name, named.meta().name());
        if generates {
            clash.message.push_str(", the server was not able to generate a unique name for the object");
            clash = clash.retry_after(1);
        } else if request.resource.collection.get(&named.meta().key()).is_some_and(|live| live.meta().is_terminating())
        {
            clash.message.insert_str(0, "object is being deleted: ");
        }
        Err(clash)
    }

    /// Mutating admission of a tracked object, which comes back in the hooks' version.
    pub(super) async fn admit_new(&self, request: &Request, object: Value) -> Result<Value, Status> {
        let mut object = request.resource.convert(object, &request.resource.hook_version).await?;
        self.mutate(&Attempt::new(self, request, Operation::Create, Value::null()), &mut object).await?;
        merge_repeated_owners(&mut object, request, true);
        self.check_escalation(request, &object, Value::null())?;
        Ok(object)
    }

    /// Validates and stores a named object, which may share parts with `draft`, a normal and defaulted one.
    /// `None` means that the name is taken.
    pub(super) async fn insert(
        &self,
        request: &Request,
        mut object: Value,
        draft: &Value,
    ) -> Result<Option<Arc<Object>>, Status> {
        self.open_containers(request, &object)?;
        place(&mut object, request)?;
        object["metadata"].set("uid", self.entropy.uid());
        object["metadata"].set("creationTimestamp", self.now());
        // Another version has other defaults.
        let draft = if draft["apiVersion"] == object["apiVersion"] { draft } else { Value::null() };
        let effects = request.resource.effects.filter(|_| request.subresource.is_empty());
        let Some(effects) = effects else { return self.insert_reserved(request, object, draft).await };
        effects.reserve(self, request, &mut object, Value::null()).await?;
        let outcome = self.insert_reserved(request, object.clone(), draft).await;
        if !matches!(outcome, Ok(Some(_))) && !may_be_stored(&outcome) && !request.options.dry_run {
            effects.release(self, &object, Value::null()).await;
        }
        outcome
    }

    async fn insert_reserved(
        &self,
        request: &Request,
        mut object: Value,
        draft: &Value,
    ) -> Result<Option<Arc<Object>>, Status> {
        let normal = self.prepare_and_validate(request, &mut object, Value::null(), draft)?;
        // Before quotas are charged, and again at the commit, since webhooks may take long.
        self.check_ceiling(request, &object)?;
        self.approve(&Attempt::new(self, request, Operation::Create, Value::null()), &object).await?;
        if !request.options.dry_run && object.meta().resource_version().parse::<u64>().is_ok_and(|version| version != 0)
        {
            return Err(Status::unexplained("resourceVersion should not be set on objects to be created"));
        }
        self.check_ceiling(request, &object)?;
        self.commit_sharing(request, object, None, Finished { defaulted: draft, normal: &normal }).await
    }
}

pub(super) fn clear_system_fields(object: &mut Value) {
    object.edit("metadata", |metadata| {
        for name in ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"] {
            metadata.remove(name);
        }
    });
}
