//! Who a caller is and what they may do, all read from the store, so that a change is in force at once.

mod authorization;
pub(crate) mod default_policy;
mod escalation;
mod impersonation;
mod issuer;
pub(crate) mod node;
mod rbac;
pub(crate) mod reviews;
mod status_writes;
mod tally;
pub(crate) mod token_request;
mod tokens;

pub use authorization::Authorizer;
pub use impersonation::Impersonation;
pub use issuer::Issuer;
pub use rbac::{BoundRole, HeldRule};
pub use tally::{Count, Decided, Decisions, Tally};
pub use tokens::{Authenticator, Tokens};
