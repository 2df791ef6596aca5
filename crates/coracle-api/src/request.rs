//! Who asks what of which object, and the answer.

use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use coracle_auth::Target;
use coracle_object::{FieldError, Key, Status, Str, User, Value, join_api_version, value};
use coracle_patch::validate_field_manager;
use coracle_release::Gate;
use coracle_store::Object;
use parking_lot::Mutex;

use crate::{AuditAnnotations, Resource};

pub struct Request {
    pub user: Arc<User>,
    pub resource: Arc<Resource>,
    /// Empty for a cluster-scoped resource, and across namespaces.
    pub namespace: Str,
    /// Empty for the collection.
    pub name: Str,
    pub subresource: Str,
    pub options: WriteOptions,
    /// The field manager to record when the options name none.
    pub agent: Str,
    /// `None` unless an audit policy asks for this request.
    pub audit: Option<Arc<AuditAnnotations>>,
    pub(crate) hears_warnings: bool,
    /// The UID of the namespace that admission first found.
    pub(crate) admitted_namespace: OnceLock<Str>,
    /// Whether the object that it writes may hold an empty list or map that will not be stored.
    pub(crate) has_empties: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    pub field_manager: Str,
    /// `None` acts as `Warn`.
    pub field_validation: Option<FieldValidation>,
}

/// What unknown and repeated fields do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldValidation {
    Ignore,
    Warn,
    Strict,
}

/// A successful answer.
#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// In the request's version; for some deletes and subresources, a Status.
    pub object: Arc<Object>,
    /// A reader that has reached this revision has seen what the request did.
    pub revision: u64,
}

impl Reply {
    pub(crate) fn new(code: u16, object: Arc<Object>) -> Reply {
        Reply { code, revision: object.revision, object }
    }

    /// The answer of a subresource that only acts.
    pub(crate) fn done(request: &Request, revision: u64) -> Reply {
        Reply::success(request, 201, value!({ "code": 201 }), revision)
    }

    /// A Status that says all went well, with the fields of `status`.
    pub(crate) fn success(request: &Request, code: u16, mut status: Value, revision: u64) -> Reply {
        let shows_revision = request.resource.release.has(Gate::ResourceVersionInStatus) && !request.options.dry_run;
        status.set("metadata", value!({ "resourceVersion": shows_revision.then(|| revision.to_string()) }));
        for (field, text) in [("kind", "Status"), ("apiVersion", "v1"), ("status", "Success")] {
            status.set(field, text);
        }
        Reply { code, object: Object::unstored(status), revision }
    }
}

impl Request {
    pub fn new(user: Arc<User>, resource: Arc<Resource>, namespace: &str, name: &str) -> Request {
        Request {
            namespace: if resource.info.namespaced { namespace.into() } else { Str::new() },
            name: name.into(),
            subresource: Str::new(),
            options: WriteOptions::default(),
            agent: Str::new(),
            audit: None,
            hears_warnings: true,
            admitted_namespace: OnceLock::new(),
            has_empties: AtomicBool::new(false),
            warnings: Mutex::default(),
            user,
            resource,
        }
    }

    pub fn through(self, subresource: &str) -> Request {
        Request { subresource: subresource.into(), ..self }
    }

    pub fn managed_by(self, manager: &str) -> Request {
        Request { agent: manager.into(), ..self }
    }

    /// Spares the search for warnings that nobody would read.
    pub fn deaf_to_warnings(self) -> Request {
        Request { hears_warnings: false, ..self }
    }

    /// Only the built-in controllers do not listen.
    pub(crate) fn is_from_controller(&self) -> bool {
        !self.hears_warnings
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.warnings.lock().push(text.into());
    }

    pub(crate) fn has_warnings(&self) -> bool {
        !self.warnings.lock().is_empty()
    }

    /// In order, and with repeats.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// Forgets what a try under outdated rules has found.
    pub fn begin_again(&mut self) {
        self.warnings.get_mut().clear();
        self.admitted_namespace.take();
    }

    pub fn target(&self) -> Target<'_> {
        let info = &self.resource.info;
        let Request { subresource, namespace, name, .. } = self;
        Target { group: &info.group, version: &info.version, resource: &info.plural, subresource, namespace, name }
    }

    /// The apiVersion and kind of the request's body.
    pub fn body_type(&self) -> (Str, &Str) {
        match self.resource.subresource(&self.subresource) {
            Some(part) => (join_api_version(&part.group, &part.version), &part.kind),
            None => (self.resource.api_version.clone(), &self.resource.info.kind),
        }
    }

    /// The same caller and options, about one object of the resource.
    pub(crate) fn about(&self, namespace: &str, name: &str) -> Request {
        let request = Request::new(self.user.clone(), self.resource.clone(), namespace, name);
        Request { options: self.options.clone(), agent: self.agent.clone(), audit: self.audit.clone(), ..request }
    }

    /// A refusal of the object, worded as admission's are.
    pub(crate) fn forbid(&self, object: &Value, why: impl Display) -> Status {
        let names = [self.name.as_str(), object.meta().name(), object.meta().generate_name()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
        Status::forbidden(&self.resource.name, name, why)
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub(crate) fn manager(&self) -> &str {
        if self.options.field_manager.is_empty() { &self.agent } else { &self.options.field_manager }
    }

    pub(crate) fn live(&self) -> Result<Arc<Object>, Status> {
        self.resource.collection.get(&self.key()).ok_or_else(|| Status::not_found(&self.resource.name, &self.name))
    }
}

pub(crate) fn invalid_options(kind: &str, errors: &[FieldError]) -> Result<(), Status> {
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid("meta.k8s.io", kind, "", errors)) }
}

pub(crate) fn check_dry_run(modes: &Value) -> Option<FieldError> {
    modes.strings().any(|mode| mode != "All").then(|| FieldError::not_supported("dryRun", modes, &["All"]))
}

impl WriteOptions {
    /// Reads a `CreateOptions`, `UpdateOptions` or `PatchOptions`. `is_apply` is for the last.
    pub fn parse(kind: &str, options: &Value, is_apply: bool) -> Result<WriteOptions, Status> {
        let mut errors = Vec::new();
        let field_manager = options["fieldManager"].to_str();
        if is_apply && field_manager.is_empty() {
            errors.push(FieldError::required("fieldManager", "is required for apply patch"));
        } else if !is_apply && options["force"].is_set() {
            errors.push(FieldError::forbidden("force", "may not be specified for non-apply patch"));
        }
        errors.extend(validate_field_manager(&field_manager, "fieldManager"));
        errors.extend(check_dry_run(&options["dryRun"]));
        let field_validation = match options["fieldValidation"].str() {
            "" => None,
            "Ignore" => Some(FieldValidation::Ignore),
            "Warn" => Some(FieldValidation::Warn),
            "Strict" => Some(FieldValidation::Strict),
            other => {
                errors.push(FieldError::not_supported("fieldValidation", other, &["", "Ignore", "Strict", "Warn"]));
                None
            }
        };
        invalid_options(kind, &errors)?;
        Ok(WriteOptions { dry_run: !options["dryRun"].is_zero(), field_manager, field_validation })
    }

    /// As admission is shown them.
    pub fn to_value(&self, kind: &str) -> Value {
        value!({
            "apiVersion": "meta.k8s.io/v1",
            "kind": kind,
            "dryRun": self.dry_run.then(|| value!(["All"])),
            "fieldManager": Some(&self.field_manager).filter(|name| !name.is_empty()),
            "fieldValidation": self.field_validation.map(|mode| format!("{mode:?}")),
        })
    }
}
