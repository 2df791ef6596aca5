//! Validation that reads like a table: a cursor walks the object, and every error is collected with its path.
//!
//! ```text
//! port.field("name").optional().is(names::dns_label);
//! port.field("protocol").required().one_of(&["SCTP", "TCP", "UDP"]);
//! spec.field("containers").required().each(container);
//! spec.field("selector").immutable();
//! ```

pub mod addresses;
mod combinators;
mod complaints;
pub mod conditions;
mod cursor;
pub mod diff;
pub mod embedded;
pub mod labels;
pub mod metadata;
pub mod paths;
pub mod percent;
pub mod placement;
pub mod ports;
pub mod references;
mod report;
pub mod resources;
pub mod retired;
pub mod syntax;

pub use combinators::Member;
pub use cursor::At;
pub use report::Report;
