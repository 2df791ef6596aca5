//! Choosing objects by their labels or fields.

mod fields;
mod labels;
mod syntax;

pub use fields::{FieldSelector, FieldTerm};
pub use labels::{Operator, Requirement, Selector};

/// A selector that cannot be used, in upstream's words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct SelectorError(pub String);
