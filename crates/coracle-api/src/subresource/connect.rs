//! The subresources that lead to a kubelet, a Pod or a Service: their admission, and where each goes.

mod kubelet;
mod log;
mod proxy;
mod simulated_log;

use std::sync::{Arc, OnceLock};

use coracle_object::pods::all_containers;
use coracle_object::time::Clock;
use coracle_object::{Status, Value};
use coracle_outbound::{Outbound, Peer};
use coracle_store::Store;

pub use self::log::Log;
pub use self::simulated_log::{LogLine, SimulatedLogs};
use crate::admission::{Attempt, Operation};
use crate::{Api, Request};

const CONNECTING: [&str; 5] = ["attach", "exec", "log", "portforward", "proxy"];

/// Where to send a request on to.
pub struct Destination {
    pub peer: Arc<Peer>,
    /// Not escaped.
    pub path: String,
    pub parameters: Vec<(&'static str, String)>,
}

/// Finds the kubelet, Pod or Service that a request leads to.
pub(crate) struct Connector {
    store: Arc<Store>,
    clock: Arc<dyn Clock>,
    outbound: Arc<Outbound>,
    pub simulated_logs: OnceLock<Arc<dyn SimulatedLogs>>,
}

impl Connector {
    pub fn new(store: Arc<Store>, clock: Arc<dyn Clock>, outbound: Arc<Outbound>) -> Connector {
        Connector { store, clock, outbound, simulated_logs: OnceLock::new() }
    }
}

pub fn is_connecting(subresource: &str) -> bool {
    CONNECTING.contains(&subresource)
}

impl Request {
    pub fn connects(&self) -> bool {
        is_connecting(&self.subresource)
    }
}

impl Api {
    /// Admits an exec, attach, port-forward or proxy request. Admission may change its `options`.
    pub async fn connect(&self, request: &Request, options: &mut Value) -> Result<Destination, Status> {
        let attempt = Attempt::new(self, request, Operation::Connect, Value::null());
        attempt.mutate(options).await?;
        attempt.validate(options).await?;
        match request.subresource.as_str() {
            "proxy" => self.connector.proxy_destination(request, options["path"].str()).await,
            _ => self.connector.stream_destination(request, options),
        }
    }

    /// `options` is a `PodLogOptions`.
    pub async fn log(&self, request: &Request, options: &Value) -> Result<Log, Status> {
        self.connector.log(request, options).await
    }
}

/// The container that is meant, which need not be named if it is the only one.
fn container_of<'a>(pod: &'a Value, asked: &'a str) -> Result<&'a str, Status> {
    let (spec, name) = (&pod["spec"], pod.meta().name());
    let names: Vec<_> = all_containers(spec).map(|each| each["name"].str()).collect();
    let problem = match (asked, spec["containers"].items()) {
        ("", [only]) => return Ok(only["name"].str()),
        ("", _) => format!("a container name must be specified for pod {name}, choose one of: [{}]", names.join(" ")),
        _ if names.contains(&asked) => return Ok(asked),
        _ => format!("container {asked} is not valid for pod {name}"),
    };
    Err(Status::bad_request(problem))
}
