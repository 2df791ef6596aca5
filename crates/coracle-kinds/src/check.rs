//! Validation that reads like a table: a cursor walks the object, and every error is collected with its path.
//!
//! ```text
//! port.field("name").optional().is(names::dns_label);
//! port.field("protocol").required().one_of(&["SCTP", "TCP", "UDP"]);
//! spec.field("containers").required().each(container);
//! spec.field("selector").immutable();
//! ```

mod combinators;
mod cursor;
pub mod labels;
pub mod metadata;
mod report;

pub use cursor::At;
pub use report::Report;
