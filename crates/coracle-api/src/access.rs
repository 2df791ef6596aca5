//! Authentication and authorization. Both read the store, so a change to a role or a token takes effect at once.
//!
//! Start at `authorization.rs`, which asks `node` and `rbac` in turn, and at `tokens.rs` for bearer tokens.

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
