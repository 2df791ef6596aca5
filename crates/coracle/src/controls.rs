//! What a test can do to a cluster. Each control is a method of [`Cluster`](crate::Cluster) and a route.
//!
//! Each control has a module. Start at `nodes.rs`, a small one.

mod assumptions;
mod body;
mod clock;
mod fault;
mod faults;
mod movable_clock;
mod nodes;
mod permissions;
mod pod_rule;
mod pod_rules;
mod settle;

use std::sync::Arc;

use coracle_api::Api;
use coracle_controllers::{CannedLogs, CannedUsage, Steering};
use coracle_http::{Control, ControlReply, ControlRequest, Faults, Server};
use coracle_object::{Status, Value};
use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;

pub use self::assumptions::Assumption;
pub use self::fault::Fault;
pub use self::faults::FaultReport;
pub(crate) use self::movable_clock::MovableClock;
pub use self::permissions::Refusal;
pub use self::pod_rule::PodRule;
pub use self::settle::Settle;
use crate::Error;

pub(crate) struct Controls {
    api: Arc<Api>,
    clock: Arc<MovableClock>,
    pub steering: Arc<Steering>,
    faults: Arc<Faults>,
    /// Why this cluster has no clock to move and no faults, if it has none.
    obstacle: Option<&'static str>,
    /// Whether the cluster outlasts its process, and so must remember an advance.
    is_stored: bool,
    /// Held while the clock is advanced.
    advancing: tokio::sync::Mutex<()>,
    /// Held from a change of the faults until the controllers have been told of it.
    changing_faults: parking_lot::Mutex<()>,
}

type Handler = for<'a> fn(&'a Controls, ControlRequest<'a>) -> BoxFuture<'a, Result<Value, Status>>;

const ROUTES: [(&str, Handler); 7] = [
    ("assumptions", |controls, request| async move { assumptions::serve(controls, &request) }.boxed()),
    ("settle", |controls, request| settle::serve(controls, request).boxed()),
    ("clock", |controls, request| clock::serve(controls, request).boxed()),
    ("faults", |controls, request| async move { faults::serve(controls, &request) }.boxed()),
    ("permissions", |controls, request| async move { permissions::serve(controls, &request) }.boxed()),
    ("pod-rules", |controls, request| pod_rules::serve(controls, request).boxed()),
    ("nodes", |controls, request| nodes::serve(controls, request).boxed()),
];

/// These take long, and leave nothing half done wherever they are stopped.
const ENDING_WITH_THEIR_CLIENT: [&str; 2] = ["settle", "clock"];

struct Route(Arc<Controls>, Handler, &'static str);

impl Control for Route {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>> {
        self.1(&self.0, request).map(|reply| reply.map(ControlReply::Json)).boxed()
    }

    fn ends_with_its_client(&self) -> bool {
        ENDING_WITH_THEIR_CLIENT.contains(&self.2)
    }
}

impl Controls {
    pub fn new(
        api: Arc<Api>,
        clock: Arc<MovableClock>,
        obstacle: Option<&'static str>,
        is_stored: bool,
    ) -> Arc<Controls> {
        api.simulate_logs(Arc::new(CannedLogs::new(&api)));
        api.aggregator().simulate_metrics(Arc::new(CannedUsage::new(&api)));
        Arc::new(Controls {
            api,
            clock,
            obstacle,
            is_stored,
            steering: Arc::default(),
            faults: Arc::default(),
            advancing: Default::default(),
            changing_faults: Default::default(),
        })
    }

    pub fn install(self: &Arc<Self>, server: Server) -> Server {
        let server = server.intercepted_by(self.obstacle.is_none().then(|| self.faults.clone() as _));
        let steering = self.steering.clone();
        let server = server.with_health_check("controllers", Box::new(move || steering.failure()));
        let add =
            |server: Server, (name, handler)| server.with_control(name, Arc::new(Route(self.clone(), handler, name)));
        ROUTES.into_iter().fold(server, add)
    }

    /// A controller that has stopped looks idle, which must not pass for a cluster at rest.
    fn check_controllers(&self) -> Result<(), Status> {
        self.steering.failure().map_or(Ok(()), |failure| Err(Status::internal(failure)))
    }

    fn check_is_for_tests(&self) -> Result<(), Status> {
        self.obstacle.map_or(Ok(()), |obstacle| {
            let message = format!(
                "the clock and faults exist only in ephemeral and envtest clusters, and {obstacle}; \
                 start one with `coracle up --ephemeral` or `coracle run`"
            );
            Err(Status::new(403, "Forbidden", message))
        })
    }
}

fn refused(status: Status) -> Error {
    Error::Control { problem: status.to_string() }
}

#[cfg(test)]
mod tests {
    use coracle_parity::Client;

    use crate::Cluster;

    #[test]
    fn a_controllers_panic_fails_settle_the_clock_and_the_health_checks() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let cluster = runtime.block_on(Cluster::builder().start()).unwrap();
        let client = Client::from_kubeconfig(cluster.kubeconfig()).unwrap();
        let health = || ["/readyz", "/livez", "/healthz"].map(|path| client.get(path).unwrap().code);
        assert_eq!(health(), [200; 3]);

        cluster.controls.steering.report_panic("the controller jobs", &"index out of bounds");
        assert_eq!(health(), [500; 3]);
        let advanced = runtime.block_on(cluster.advance_clock(std::time::Duration::from_secs(1)));
        for outcome in [runtime.block_on(cluster.settle()), advanced] {
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains("the controller jobs has stopped after a panic (index out of bounds)"), "{error}");
        }
    }
}
