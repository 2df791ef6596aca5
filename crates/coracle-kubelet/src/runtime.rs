//! What passes between a simulated node and the runtime that really runs some of its containers.
//!
//! The node decides what is to run, and when to restart it. The runtime starts, probes and stops it, and reports back.

use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::{Key, Str, Value};

/// How the `containerID` of such a container begins. It begins as a simulated one's too.
pub const PROGRAM_PREFIX: &str = "coracle://program-";

pub trait ContainerRuntime: Send + Sync {
    fn runs(&self, image: &str) -> bool;

    /// Resolves once each container that is new has been started, or has failed to.
    fn carry_out<'a>(&'a self, orders: &'a Orders) -> Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

    /// Dropping the future loses no report.
    fn next_report(&self) -> Pin<Box<dyn Future<Output = Report> + Send + '_>>;
}

#[derive(Clone)]
pub struct Runtime(pub Arc<dyn ContainerRuntime>);

/// All that is to run in one Pod. Whatever else runs there is killed.
#[derive(Clone, Debug, PartialEq)]
pub struct Orders {
    pub pod: Value,
    /// Whether the whole Pod is stopping, so that its containers share one grace period.
    pub is_stopping: bool,
    pub containers: Vec<Order>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub name: Str,
    /// Each is started once at most.
    pub id: Str,
    /// The grace period, if it is to stop.
    pub stop: Option<Duration>,
}

pub struct Report {
    pub pod: Key,
    pub uid: Str,
    pub container: Str,
    pub id: Str,
    pub news: News,
}

pub enum News {
    /// Its startup probe has passed, or it has none.
    Started,
    Ready(bool),
    Exited(Exit),
    Event {
        is_warning: bool,
        reason: &'static str,
        message: String,
    },
}

#[derive(Clone)]
pub struct Exit {
    pub code: i32,
    pub failed_to_start: bool,
    pub message: String,
}

impl Deref for Runtime {
    type Target = dyn ContainerRuntime;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl PartialEq for Runtime {
    fn eq(&self, other: &Runtime) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Runtime")
    }
}
