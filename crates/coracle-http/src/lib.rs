//! The listener, the path grammar, content negotiation and watch streams.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod accept;
mod body;
mod documents;
mod encode;
mod health;
mod identity;
mod listener;
mod openapi;
mod path;
mod query;
mod refusals;
mod response;
mod server;
mod verbs;
mod watch;

pub use listener::serve;
pub use server::Server;
