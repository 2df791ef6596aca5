//! Scripts of requests with upstream's recorded answers, and the client that runs them.
//!
//! Start at `script.rs`, which reads a script, and `session.rs`, which runs its cases against a server.
//!
//! `cargo xtask record` and the `parity` test both stand on this crate. `docs/development.md` describes the format.

mod answer;
mod client;
mod condition;
mod kubeconfig;
mod mask;
mod message;
mod outline;
mod path;
mod script;
mod session;
mod suite;
mod variables;
mod wait;
pub mod yaml;

pub use client::Client;
pub use mask::Mask;
pub use message::{Reply, Request};
pub use outline::{Change, changes, readable};
pub use script::{Case, Needs, Script};
pub use session::{Answers, Pace, Session};
pub use suite::{load_suite, replay, report, suite_folder};
pub use wait::wait_until;
