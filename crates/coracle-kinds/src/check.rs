//! Validation that reads like a table: a cursor walks the object, and every error is collected with its path.
//!
//! Start at `cursor.rs`, and `combinators.rs` for the checks below.
//!
//! ```text
//! port.field("name").optional().is(names::dns_label);
//! port.field("protocol").required().one_of(&["SCTP", "TCP", "UDP"]);
//! spec.field("containers").required().each(container);
//! spec.field("selector").immutable();
//! ```

pub(crate) mod addresses;
mod combinators;
mod complaints;
pub(crate) mod conditions;
mod cursor;
pub(crate) mod diff;
pub(crate) mod embedded;
pub mod labels;
pub mod metadata;
pub(crate) mod paths;
pub(crate) mod percent;
pub(crate) mod placement;
pub(crate) mod ports;
pub(crate) mod references;
mod report;
pub mod resources;
pub(crate) mod retired;
mod spelling;
pub(crate) mod syntax;

pub use combinators::Member;
pub use cursor::At;
pub use report::Report;
