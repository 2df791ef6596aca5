//! What a plugin is shown.

use std::fmt::Display;

use coracle_object::{Status, Value};

use super::AdmissionConfig;
use crate::{Api, DeleteOptions, Request};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
    /// An exec, attach, port-forward or proxy request, whose object is its options.
    Connect,
}

/// A write that admission judges. Objects are in the hooks' version, or of a subresource's own kind.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub api: &'a Api,
    pub request: &'a Request,
    pub operation: Operation,
    /// Null on create. On delete it is the new object that is null.
    pub old: &'a Value,
    pub delete_options: Option<&'a DeleteOptions>,
}

impl<'a> Attempt<'a> {
    pub fn new(api: &'a Api, request: &'a Request, operation: Operation, old: &'a Value) -> Attempt<'a> {
        Attempt { api, request, operation, old, delete_options: None }
    }

    pub fn config(&self) -> &'a AdmissionConfig {
        &self.api.admission.config
    }

    /// Whether this writes the object itself, of a resource such as `pods` or `ingresses.networking.k8s.io`.
    pub fn is_about(&self, resource: &str) -> bool {
        let stored = self.request.resource.stored_name();
        // Every plugin asks, mostly about another resource.
        if !resource.starts_with(stored.resource.as_str()) {
            return false;
        }
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        stored.resource == plural && stored.group == group && self.request.subresource == subresource
    }

    pub fn creates(&self, resource: &str) -> bool {
        self.operation == Operation::Create && self.is_about(resource)
    }

    pub fn writes(&self, resource: &str) -> bool {
        self.operation != Operation::Delete && self.is_about(resource)
    }

    pub fn forbid(&self, object: &Value, why: impl Display) -> Status {
        self.request.forbid(object, why)
    }
}
