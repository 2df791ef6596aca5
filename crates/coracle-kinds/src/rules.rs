//! What the write path asks of a resource, built-in or custom.

use std::sync::Arc;

use coracle_object::time::Timestamp;
use coracle_object::{FieldError, Status, Str, User, Value};
use coracle_release::Release;
use coracle_schema::{DecodeError, Normalized, Shape, semantic_eq};

/// The write that a hook is part of.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    /// The object being replaced, or null on create.
    pub old: &'a Value,
    pub release: &'a Release,
    /// Empty for the object itself, and for its scale.
    pub subresource: &'a str,
    /// The version in the request's URL, which need not be the one that the hook sees.
    pub api_version: &'a str,
    /// The shape of the object that the hook sees.
    pub shape: &'a Shape,
    pub namespaced: bool,
    /// Reads the Namespace that the object is in, or null.
    pub namespace: &'a dyn Fn() -> Value,
    pub user: &'a User,
    pub now: Timestamp,
    /// Whether anyone will read the warnings.
    pub is_heard: bool,
}

impl Write<'_> {
    pub fn is_create(&self) -> bool {
        self.old.is_null()
    }

    /// Whether `object` means something else than the old one at a dotted path. Empty means the same as absent.
    pub(crate) fn changes(&self, object: &Value, path: &str) -> bool {
        let shape = path.split('.').try_fold(self.shape, Shape::child).unwrap_or(&Shape::Any);
        !semantic_eq(shape, object.at(path), self.old.at(path))
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub errors: Vec<FieldError>,
    pub warnings: Vec<String>,
}

/// The ways in which resources differ on the shared paths.
#[derive(Clone, Copy)]
pub struct Traits {
    /// A PUT to a missing object creates it.
    pub create_on_update: bool,
    /// A PUT may leave out the resourceVersion.
    pub unconditional_update: bool,
    /// A delete answers with the object, and not with a Status.
    pub returns_deleted: bool,
    /// The warning for a delete that names no propagation policy.
    pub unstated_policy_warning: Option<&'static str>,
    /// The dotted path of a number that orders a table's rows, if their names do not.
    pub rows_ordered_by: Option<&'static str>,
}

impl Traits {
    pub const USUAL: Traits = Traits {
        create_on_update: false,
        unconditional_update: true,
        returns_deleted: false,
        unstated_policy_warning: None,
        rows_ordered_by: None,
    };
}

/// What the scale subresource shows of an object.
pub struct Scale {
    /// `None` where a custom resource lacks the field.
    pub wanted: Option<i64>,
    pub current: i64,
    pub selector: String,
}

/// Reads the text that a field selector compares.
pub type FieldReader = Arc<dyn Fn(&Value) -> Str + Send + Sync>;

/// The hooks of one resource, in the order of a write.
pub trait Rules: Send + Sync {
    fn traits(&self) -> &Traits;

    /// Normalises and defaults an object of `shape`, and returns the paths of the unknown fields that it dropped.
    /// Parts shared with `trusted` have been through this before.
    fn decode(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<Vec<String>, DecodeError>;

    /// As [`Rules::decode`], for JSON or YAML, whose empty lists and maps a built-in kind keeps until it is stored.
    fn decode_text(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<Normalized, DecodeError> {
        self.decode(shape, object, trusted).map(|unknown| Normalized { unknown, has_empties: false })
    }

    /// As [`Rules::decode`], for the result of an apply.
    fn decode_applied(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<(), DecodeError> {
        self.decode(shape, object, trusted).map(drop)
    }

    /// Fills in the defaults that are the present time.
    fn default_times(&self, _object: &mut Value, _now: Timestamp) {}

    /// Upstream converts what webhooks made in `api_version` onto the object as it was `before`, which may leave traces.
    fn convert_onto(&self, _api_version: &str, _converted: &mut Value, _before: &Value) {}

    /// The dotted paths that a write through `subresource` cannot change, and so does not come to own.
    fn ignored_fields(&self, subresource: &str) -> &[&'static str];

    /// Warnings about what `prepare` is about to rewrite. They stand even if the write is then refused.
    fn warn_as_sent(&self, _object: &Value, _write: &Write) -> Vec<String> {
        Vec::new()
    }

    /// Resets what the writer may not set, and sets what the server owns, such as the generation.
    fn prepare(&self, object: &mut Value, write: &Write);

    /// The resource's own checks, and its warnings if they pass.
    fn validate(&self, object: &Value, write: &Write) -> Findings;

    /// Tidies an object that has passed validation.
    fn canonicalize(&self, _object: &mut Value) {}

    /// How to read a field that a selector names in `api_version`, or why it cannot be selected on.
    fn selectable(&self, api_version: &str, field: &str) -> Result<FieldReader, String>;

    /// `metav1.TableColumnDefinition`s.
    fn columns(&self) -> Vec<Value>;

    /// A `metav1.TableRow` without its object.
    fn row(&self, object: &Value, now: Timestamp) -> Value;

    fn scale(&self, object: &Value) -> Result<Scale, Status>;

    /// The dotted path that the scale subresource writes.
    fn replicas_path(&self) -> &str {
        "spec.replicas"
    }
}
