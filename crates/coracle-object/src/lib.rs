//! Kubernetes objects as immutable trees, with their text formats, selectors and errors.
//!
//! Start at `value.rs`: a `Value` plays the part of upstream's unstructured object, for every kind, and its clones
//! share their children. `meta` reads its metadata, `json` and `yaml` parse and print it, and `status` is an API error.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

pub mod conditions;
mod entropy;
mod extent;
mod field_error;
mod identity;
pub mod ip;
pub mod json;
mod list;
mod literal;
mod map;
mod meta;
pub mod names;
mod original;
pub mod pods;
mod quantity;
pub mod resources;
pub mod secrets;
pub mod selector;
pub mod span;
mod status;
pub mod text;
pub mod time;
mod value;
mod view;
pub mod well_known;
pub mod wildcard;
pub mod yaml;

pub use entropy::Entropy;
pub use extent::Extent;
pub use field_error::{ErrorKind, FieldError};
pub use identity::{GroupResource, Key, User, join_api_version, split_api_version};
pub use list::List;
pub use map::Map;
pub use meta::{Meta, OwnerReference};
pub use original::{ORIGINALS, Original};
pub use quantity::{Quantity, QuantityError, QuantityFormat};
pub use status::{Cause, Status};
pub use value::Value;
pub use view::{Items, View};

/// A string that is cheap to clone: inline up to 16 bytes, shared beyond.
pub type Str = lean_string::LeanString;
