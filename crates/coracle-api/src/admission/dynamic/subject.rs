//! A write as webhooks and policies are shown it.

use std::sync::Arc;

use coracle_auth::Target;
use coracle_cel::{Access, Decision, Input};
use coracle_object::resources::NAMESPACES;
use coracle_object::selector::FieldSelector;
use coracle_object::text::unless_empty;
use coracle_object::{Status, Value, value};
use coracle_schema::Stage;
use coracle_store::Object;

use crate::admission::{Attempt, Operation};
use crate::{Authorizer, Resource};

#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub attempt: &'a Attempt<'a>,
    /// Null on delete.
    pub object: &'a Value,
}

impl<'a> Subject<'a> {
    pub fn name(self) -> &'a str {
        unless_empty(&self.attempt.request.name).unwrap_or(self.object.meta().name())
    }

    pub fn is_namespace(self) -> bool {
        self.attempt.request.resource.name == NAMESPACES
    }

    /// A Namespace counts as being in itself.
    pub fn namespace(self) -> &'a str {
        if self.is_namespace() { self.name() } else { &self.attempt.request.namespace }
    }

    pub fn stored_namespace(self) -> Result<Arc<Object>, Status> {
        let name = self.namespace();
        self.attempt.api.stored(&NAMESPACES, "", name).ok_or_else(|| Status::not_found(&NAMESPACES, name))
    }

    pub fn operation(self) -> &'static str {
        match self.attempt.operation {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
        }
    }

    /// Whether the object is the resource itself, and not a Scale, an Eviction or the like.
    fn is_whole(self) -> bool {
        *self.attempt.request.body_type().1 == self.attempt.request.resource.info.kind
    }

    /// The objects and the `AdmissionRequest`, in one of the resource's versions.
    pub async fn show(self, version: &Resource) -> Result<Input<'a>, Status> {
        let request = self.attempt.request;
        let (mut object, mut old_object) = (self.object.clone(), self.attempt.old.clone());
        if self.is_whole() {
            object = request.resource.convert_unpruned(object, &version.api_version).await?;
            old_object = request.resource.convert_unpruned(old_object, &version.api_version).await?;
        }
        let object = request.at_stage(Stage::Printed, object)?;
        let access = Access {
            user: (*request.user).clone(),
            group: request.resource.info.group.clone(),
            resource: request.resource.info.plural.clone(),
            subresource: request.subresource.clone(),
            namespace: self.namespace().into(),
            name: self.name().into(),
            ..Access::default()
        };
        let authorizer = Some((&self.attempt.api.authorizer as &dyn coracle_cel::Authorizer, access));
        Ok(Input { object, old_object, request: self.request(version), authorizer, ..Input::default() })
    }

    fn request(self, version: &Resource) -> Value {
        let Attempt { request, operation, delete_options, .. } = self.attempt;
        let resource = |of: &Resource| value!({ "group": &of.info.group, "version": &of.info.version, "resource": &of.info.plural });
        let kind = |of: &Resource| match of.subresource(&request.subresource) {
            Some(part) => value!({ "group": &part.group, "version": &part.version, "kind": &part.kind }),
            None => value!({ "group": &of.info.group, "version": &of.info.version, "kind": &of.info.kind }),
        };
        let options = match delete_options {
            Some(options) => options.to_value(request.options.dry_run),
            None if *operation == Operation::Connect => Value::Null,
            None => request.options.to_value(&format!("{operation:?}Options")),
        };
        let user = &request.user;
        value!({
            "kind": kind(version),
            "resource": resource(version),
            "subResource": unless_empty(&request.subresource),
            "requestKind": kind(&request.resource),
            "requestResource": resource(&request.resource),
            "requestSubResource": unless_empty(&request.subresource),
            "name": unless_empty(self.name()),
            "namespace": unless_empty(self.namespace()),
            "operation": self.operation(),
            "userInfo": user.to_value(),
            "dryRun": request.options.dry_run,
            "options": options,
        })
    }
}

impl coracle_cel::Authorizer for Authorizer {
    fn check(&self, asked: &Access) -> Decision {
        let Access { user, verb, path, group, resource, subresource, namespace, name, .. } = asked;
        let target = Target { group, version: "*", resource, subresource, namespace, name };
        let access = coracle_auth::Access { user, verb, path: path.as_deref(), target };
        let decision = self.authorize_selecting(&access, FieldSelector::node_in(&asked.field_selector).as_deref());
        Decision { allowed: decision.allowed, reason: decision.reason, error: None }
    }
}
