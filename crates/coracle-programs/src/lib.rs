//! Runs local programs as the containers of Pods on simulated nodes.
//!
//! Start at [`Programs`], which is the container runtime of those nodes. The kubelet controller tells it what is to
//! run, and writes what it reports into each Pod's status. `coracle-kubelet` gives a container's arguments, variables
//! and files, and `coracle-sandbox` its namespaces.
//!
//! | module | plays |
//! |---|---|
//! | `pod`, `place`, `volumes` | the Pod's sandbox, the container's set-up, and the volume manager |
//! | `run`, `probes` | one run of a container, from its start to its exit code |
//! | `services`, `dns` | kube-proxy and the cluster's DNS |
//! | `streaming` | the kubelet's server: logs, exec, attach and port-forward |
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod dns;
mod log;
mod node;
mod objects;
mod place;
mod pod;
mod probes;
mod program;
mod run;
mod runtime;
mod services;
mod streaming;
mod volumes;

pub use node::Config;
pub use program::Program;
pub use run::Run;
pub use runtime::Programs;
