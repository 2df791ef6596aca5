//! One Pod: its network, its volumes, and the runs of its containers.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use coracle_kubelet::{Order, Orders};
use coracle_object::pods::all_containers;
use coracle_object::{Key, Str, Value};
use coracle_sandbox::Network;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::Run;
use crate::node::Node;
use crate::place::Place;
use crate::volumes::Volumes;

/// A kubelet keeps the logs of a container's present and previous run.
const KEPT_RUNS: usize = 2;

/// By address, since the Pods with `hostNetwork` on one node share theirs.
#[derive(Default)]
pub struct Networks(tokio::sync::Mutex<FxHashMap<Vec<IpAddr>, Weak<Network>>>);

pub struct Pod {
    node: Arc<Node>,
    pub key: Key,
    pub uid: Str,
    /// Held while containers are started.
    stage: tokio::sync::Mutex<Stage>,
    /// Oldest first.
    runs: Mutex<Vec<Arc<Run>>>,
    stopping_since: OnceLock<Instant>,
    may_have_changed: Arc<Notify>,
}

enum Stage {
    New,
    SetUp(PodSandbox),
    Released,
}

pub struct PodSandbox {
    pub network: Arc<Network>,
    pub volumes: Arc<Volumes>,
    _refreshing: JoinSet<()>,
}

pub fn addresses(pod: &Value) -> Vec<IpAddr> {
    pod["status"]["podIPs"].items().iter().filter_map(|address| address["ip"].str().parse().ok()).collect()
}

impl Networks {
    async fn of(&self, node: &Node, pod: &Value) -> io::Result<Arc<Network>> {
        let (mut networks, addresses) = (self.0.lock().await, addresses(pod));
        networks.retain(|_, network| network.strong_count() > 0);
        if let Some(shared) = networks.get(&addresses).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let network = node.sandbox.network(&addresses).await?;
        networks.insert(addresses, Arc::downgrade(&network));
        Ok(network)
    }
}

impl Pod {
    pub fn new(node: Arc<Node>, key: Key, uid: Str) -> Pod {
        let (runs, stopping_since, may_have_changed) = Default::default();
        Pod { node, key, uid, stage: Stage::New.into(), runs, stopping_since, may_have_changed }
    }

    pub fn runs(&self) -> Vec<Arc<Run>> {
        self.runs.lock().clone()
    }

    pub fn run(&self, id: &str) -> Option<Arc<Run>> {
        self.runs.lock().iter().find(|run| run.id == id).cloned()
    }

    pub async fn network(&self) -> Option<Arc<Network>> {
        match &*self.stage.lock().await {
            Stage::SetUp(sandbox) => Some(sandbox.network.clone()),
            _ => None,
        }
    }

    /// Brings its volumes up to date soon.
    pub fn refresh(&self) {
        self.may_have_changed.notify_one();
    }

    /// Gives the runs that it no longer keeps.
    pub async fn carry_out(&self, orders: &Orders, networks: &Networks) -> Vec<Arc<Run>> {
        let (mut stage, mut replaced) = (self.stage.lock().await, Vec::new());
        let is_ordered = |run: &Run| orders.containers.iter().any(|order| order.id == run.id);
        self.runs().iter().filter(|run| !is_ordered(run)).for_each(|run| run.kill());
        for order in &orders.containers {
            if self.run(&order.id).is_none() {
                let run = self.start(&mut stage, &orders.pod, order, networks).await;
                replaced.extend(self.keep(run));
            }
            if let Some((run, grace)) = self.run(&order.id).zip(order.stop) {
                let since =
                    if orders.is_stopping { *self.stopping_since.get_or_init(Instant::now) } else { Instant::now() };
                run.stop(since, grace);
            }
        }
        replaced
    }

    fn keep(&self, run: Arc<Run>) -> Option<Arc<Run>> {
        let mut runs = self.runs.lock();
        let earlier: Vec<_> = (0..runs.len()).filter(|index| runs[*index].container == run.container).collect();
        runs.push(run);
        (earlier.len() >= KEPT_RUNS).then(|| runs.remove(earlier[0]))
    }

    async fn start(&self, stage: &mut Stage, pod: &Value, order: &Order, networks: &Networks) -> Arc<Run> {
        let run = Run::new(self.node.clone(), pod, order);
        if order.stop.is_some() {
            // It ran under an earlier start of the server.
            run.end_as_lost();
            return run;
        }
        let spec = all_containers(&pod["spec"]).find(|spec| spec["name"] == *order.name).unwrap_or(Value::null());
        let place = async { Place::make(&self.node, self.sandbox(stage, pod, networks).await?, pod, spec).await };
        run.clone().start(place.await).await;
        run
    }

    async fn sandbox<'a>(&self, stage: &'a mut Stage, pod: &Value, networks: &Networks) -> io::Result<&'a PodSandbox> {
        match stage {
            Stage::New => {
                let network = networks.of(&self.node, pod).await?;
                let volumes = Arc::new(Volumes::new(self.node.clone(), pod));
                volumes.write(pod).await?;
                let mut refreshing = JoinSet::new();
                refreshing.spawn(volumes.clone().keep_fresh(self.key.clone(), self.may_have_changed.clone()));
                *stage = Stage::SetUp(PodSandbox { network, volumes, _refreshing: refreshing });
            }
            Stage::SetUp(sandbox) => sandbox.volumes.write(pod).await?,
            Stage::Released => {}
        }
        match stage {
            Stage::SetUp(sandbox) => Ok(sandbox),
            _ => Err(io::Error::other("the Pod has ended")),
        }
    }

    /// Once the Pod has finished or gone.
    pub async fn release(&self) {
        let stage = std::mem::replace(&mut *self.stage.lock().await, Stage::Released);
        let runs = self.runs();
        runs.iter().for_each(|run| run.stop(Instant::now(), Duration::ZERO));
        for run in runs {
            run.ended().await;
        }
        if let Stage::SetUp(sandbox) = stage {
            sandbox.volumes.remove().await;
        }
    }
}
