//! The HTTP side of the API server: the listener, routing, content negotiation, watch streams and proxying.
//!
//! Start at `server.rs`, which takes one request through authentication, authorization and routing. `path` parses a
//! resource's URL, `verbs` calls into `coracle-api`, and `encode` and `watch` write the response.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod accept;
mod audit;
mod body;
mod call;
mod control;
mod documents;
mod eager;
mod encode;
mod exchange;
mod executor;
mod faults;
mod freshness;
mod health;
mod identity;
mod intercept;
mod limits;
mod listener;
mod metrics;
mod openapi;
mod outbox;
mod path;
mod proxy;
mod query;
mod refusals;
mod response;
mod server;
mod verbs;
mod watch;
mod write;
mod zpages;

pub use audit::{AuditLog, AuditPolicy};
pub use control::{Control, ControlReply, ControlRequest};
pub use faults::{ActiveFault, Faults, lost_reply, names_resource};
pub use intercept::{Attempt, InterceptedWatch, Interceptor, WatchEnd, WatchOrders};
pub use listener::{listen, serve};
pub use response::Pieces;
pub use server::Server;
