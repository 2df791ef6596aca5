//! Local processes with their own ports and mounts, without root, that never outlive their owner.
//!
//! Start at [`Sandbox`]. It makes [`Network`]s, and in each of those [`Container`]s, which spawn [`Process`]es. It
//! knows nothing of Kubernetes.
//!
//! A process with threads cannot enter a user namespace, so the `coracle` binary is run again as a helper: once as the
//! node, which routes between the networks and hands out sockets, and once as the first process of each container.
//! Each helper ends when its socket to the owner closes. Where there are no namespaces, processes are plain children.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod channel;
mod cleaner;
mod container;
mod helper;
mod network;
mod pipes;
mod process;
mod sandbox;

pub use container::{Command, Container, HOST_ROOT, Layout, Mount};
pub use helper::act_as_helper_if_asked;
pub use network::{Network, gateway, relay};
pub use pipes::{Input, Pipes, Terminal};
pub use process::Process;
pub use rustix::process::Signal;
pub use sandbox::{Isolation, Sandbox};
