//! A refusal, as the API sends it.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};

use crate::text::{aggregate, quote, unless_empty};
use crate::{FieldError, GroupResource, Str, Value, value};

/// A failed `metav1.Status`. Boxed, because it is the error of nearly every `Result`.
#[derive(Clone, Debug, PartialEq)]
pub struct Status(Box<Failure>);

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub code: u16,
    pub reason: Str,
    pub message: String,
    /// `metav1.StatusDetails`, or null.
    pub details: Value,
    /// `metav1.ListMeta`.
    pub metadata: Value,
}

/// An entry of `details.causes`. Empty parts are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cause {
    pub reason: String,
    pub message: String,
    pub field: String,
}

// `cold` has the compiler move each branch that ends in a refusal away from the code that a request usually runs.
impl Status {
    #[cold]
    pub fn new(code: u16, reason: &str, message: impl Display) -> Status {
        let (details, metadata) = (Value::Null, Value::empty_map());
        Status(Box::new(Failure { code, reason: reason.into(), message: message.to_string(), details, metadata }))
    }

    #[cold]
    pub fn bad_request(message: impl Display) -> Status {
        Status::new(400, "BadRequest", message)
    }

    /// What upstream makes of an error that is no Status: a 500 without a reason.
    #[cold]
    pub fn unexplained(message: impl Display) -> Status {
        Status::new(500, "", message)
    }

    #[cold]
    pub fn internal(problem: impl Display) -> Status {
        let cause = Cause { message: problem.to_string(), ..Cause::default() };
        Status::new(500, "InternalError", format!("Internal error occurred: {problem}")).with_cause(cause)
    }

    #[cold]
    pub fn not_found(resource: &GroupResource, name: &str) -> Status {
        Status::new(404, "NotFound", format!("{resource} {} not found", quote(name))).about(resource, name)
    }

    #[cold]
    pub fn already_exists(resource: &GroupResource, name: &str) -> Status {
        Status::new(409, "AlreadyExists", format!("{resource} {} already exists", quote(name))).about(resource, name)
    }

    #[cold]
    pub fn conflict(resource: &GroupResource, name: &str, why: impl Display) -> Status {
        let message = format!("Operation cannot be fulfilled on {resource} {}: {why}", quote(name));
        Status::new(409, "Conflict", message).about(resource, name)
    }

    /// The conflict of a write that was based on an old resourceVersion.
    pub fn modified(resource: &GroupResource, name: &str) -> Status {
        let why = "the object has been modified; please apply your changes to the latest version and try again";
        Status::conflict(resource, name, why)
    }

    #[cold]
    pub fn forbidden(resource: &GroupResource, name: &str, why: impl Display) -> Status {
        let message = match (resource.resource.as_str(), name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {} is forbidden: {why}", quote(name)),
        };
        Status::new(403, "Forbidden", message).about(resource, name)
    }

    pub fn method_not_supported(resource: &GroupResource, action: &str) -> Status {
        let message = format!("{action} is not supported on resources of kind {}", quote(&resource.to_string()));
        Status::new(405, "MethodNotAllowed", message).about(resource, "")
    }

    #[cold]
    pub fn invalid(group: &str, kind: &str, name: &str, errors: &[FieldError]) -> Status {
        let kind = GroupResource::new(group, kind);
        let mut message = format!("{kind} {} is invalid", quote(name));
        if !errors.is_empty() {
            message = format!("{message}: {}", aggregate(errors));
        }
        errors.iter().fold(Status::new(422, "Invalid", message).about(&kind, name), |status, error| {
            status.with_cause(Cause {
                reason: error.kind.reason().into(),
                message: error.body(),
                field: error.path.clone(),
            })
        })
    }

    /// Names the object in `details`.
    pub fn about(mut self, resource: &GroupResource, name: &str) -> Status {
        self.details.map_mut();
        for (key, text) in [("name", name), ("group", &resource.group), ("kind", &resource.resource)] {
            self.details.set(key, unless_empty(text));
        }
        self
    }

    pub fn with_cause(mut self, cause: Cause) -> Status {
        let [reason, message, field] = [&cause.reason, &cause.message, &cause.field].map(|text| unless_empty(text));
        self.details["causes"].items_mut().push(value!({ "reason": reason, "message": message, "field": field }));
        self
    }

    pub fn retry_after(mut self, seconds: u32) -> Status {
        self.details.set("retryAfterSeconds", seconds);
        self
    }

    pub fn is_not_found(&self) -> bool {
        self.reason == "NotFound"
    }

    pub fn is_conflict(&self) -> bool {
        self.reason == "Conflict"
    }

    pub fn is_already_exists(&self) -> bool {
        self.reason == "AlreadyExists"
    }

    pub fn has_cause(&self, reason: &str) -> bool {
        self.details["causes"].items().iter().any(|cause| cause["reason"] == reason)
    }

    pub fn to_value(&self) -> Value {
        value!({
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": &self.metadata,
            "status": "Failure",
            "message": unless_empty(&self.message),
            "reason": unless_empty(&self.reason),
            "details": &self.details,
            "code": self.code,
        })
    }
}

impl Deref for Status {
    type Target = Failure;

    fn deref(&self) -> &Failure {
        &self.0
    }
}

impl DerefMut for Status {
    fn deref_mut(&mut self) -> &mut Failure {
        &mut self.0
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}
