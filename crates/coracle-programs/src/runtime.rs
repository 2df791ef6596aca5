//! The runtime: it takes the kubelet's orders, and follows the store for what changes under running Pods.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use coracle_kubelet::{ContainerRuntime, Orders, Report};
use coracle_object::pods::has_finished;
use coracle_object::resources::{CONFIG_MAPS, PODS, PVS, SECRETS};
use coracle_object::{Key, Str};
use coracle_outbound::ProgramNetwork;
use coracle_store::Change;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::io::DuplexStream;
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;

use crate::node::{Config, Node};
use crate::pod::{Networks, Pod};
use crate::services::Services;
use crate::{Run, dns, streaming, volumes};

/// How many of the runs that no Pod keeps any more are remembered.
const MOST_PAST_RUNS: usize = 20;

pub struct Programs {
    pub(crate) node: Arc<Node>,
    pods: Mutex<FxHashMap<Str, Arc<Pod>>>,
    networks: Networks,
    services: Services,
    past_runs: Mutex<VecDeque<Arc<Run>>>,
    reports: tokio::sync::Mutex<UnboundedReceiver<Report>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Programs {
    pub async fn start(config: Config) -> io::Result<Arc<Programs>> {
        let (sender, reports) = unbounded_channel();
        let node = Arc::new(Node { config, reports: sender });
        let changes = node.api.store().follow();
        let mut tasks = JoinSet::new();
        if node.is_isolated() {
            dns::start(&node, &mut tasks).await?;
        }
        let programs = Arc::new(Programs {
            services: Services::new(node.clone()),
            node,
            pods: Mutex::default(),
            networks: Networks::default(),
            past_runs: Mutex::default(),
            reports: reports.into(),
            tasks: Mutex::new(tasks),
        });
        programs.services.update_all().await;
        programs.tasks.lock().spawn(programs.clone().follow(changes));
        let network: Arc<dyn ProgramNetwork> = programs.clone();
        programs.node.api.outbound().reach_programs_through(Arc::downgrade(&network));
        Ok(programs)
    }

    /// Whether each Pod has its own ports and mounts.
    pub fn is_isolated(&self) -> bool {
        self.node.is_isolated()
    }

    /// The processes that all the programs descend from, as the host numbers them.
    pub fn process_ids(&self) -> Vec<u32> {
        self.node.sandbox.process_ids()
    }

    /// Oldest first: each container's present and previous run, and the latest of the others.
    pub fn runs(&self) -> Vec<Arc<Run>> {
        let mut runs = Vec::from(self.past_runs.lock().clone());
        runs.extend(self.pods.lock().values().flat_map(|pod| pod.runs()));
        runs.sort_by_key(|run| run.began);
        runs
    }

    /// The images of the programs that no container has asked for.
    pub fn unused(&self) -> Vec<&str> {
        let unused = self.node.programs.iter().filter(|program| !program.is_used.load(Ordering::Relaxed));
        unused.map(|program| program.image.as_str()).collect()
    }

    /// Returns once every process has been killed, and every file removed.
    pub fn close(&self) {
        self.tasks.lock().abort_all();
        self.node.sandbox.close();
        self.pods.lock().clear();
    }

    pub(crate) fn pod(&self, key: &Key) -> Option<Arc<Pod>> {
        self.pods.lock().get(self.node.stored_pod(key)?.meta().uid()).cloned()
    }

    fn remember(&self, runs: Vec<Arc<Run>>) {
        let mut past = self.past_runs.lock();
        past.extend(runs);
        let excess = past.len().saturating_sub(MOST_PAST_RUNS);
        past.drain(..excess);
    }

    async fn follow(self: Arc<Self>, mut changes: UnboundedReceiver<Change>) {
        while let Some(change) = changes.recv().await {
            self.services.observe(&change).await;
            if change.resource == PODS {
                self.observe_pod(&change);
            } else if change.resource == SECRETS || change.resource == CONFIG_MAPS {
                let pods = self.pods.lock();
                pods.values().filter(|pod| pod.key.namespace() == change.key.namespace()).for_each(|pod| pod.refresh());
            } else if change.resource == PVS
                && change.new.is_none()
                && let Some(volume) = &change.previous
            {
                _ = std::fs::remove_dir_all(volumes::folder_of_persistent(&self.node, &volume.value));
            }
        }
    }

    fn observe_pod(&self, change: &Change) {
        let Some(old) = &change.previous else { return };
        let Some(pod) = self.pods.lock().get(old.meta().uid()).cloned() else { return };
        match change.new.as_ref().filter(|new| new.meta().uid() == pod.uid) {
            Some(new) if !has_finished(&new.value) => return pod.refresh(),
            // Its logs stay.
            Some(_) => {}
            None => {
                self.pods.lock().remove(&pod.uid);
                self.remember(pod.runs());
            }
        }
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move { pod.release().await });
    }

    /// `None` if the Pod has ended. That is checked under the lock, so that `follow` sees each Pod that is added go.
    fn pod_for(&self, orders: &Orders) -> Option<Arc<Pod>> {
        let (key, uid) = (orders.pod.meta().key(), orders.pod.meta().uid());
        let mut pods = self.pods.lock();
        self.node.stored_pod(&key).filter(|stored| stored.meta().uid() == uid && !has_finished(stored))?;
        Some(pods.entry(uid.into()).or_insert_with(|| Arc::new(Pod::new(self.node.clone(), key, uid.into()))).clone())
    }
}

impl ContainerRuntime for Programs {
    fn runs(&self, image: &str) -> bool {
        self.node.program_for(image).is_some()
    }

    fn carry_out<'a>(&'a self, orders: &'a Orders) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Some(pod) = self.pod_for(orders) else { return };
            // The first thing that a program does must not depend on how far `follow` has come.
            self.services.update(&Key::new("default", "kubernetes")).await;
            self.remember(pod.carry_out(orders, &self.networks).await);
        })
    }

    fn next_report(&self) -> BoxFuture<'_, Report> {
        async { self.reports.lock().await.recv().await.expect("the node holds a sender") }.boxed()
    }
}

impl ProgramNetwork for Programs {
    fn runs(&self, image: &str) -> bool {
        self.node.program_for(image).is_some()
    }

    fn connect(&self, to: SocketAddr) -> BoxFuture<'_, io::Result<TcpStream>> {
        self.node.sandbox.connect(to).boxed()
    }

    fn connect_to_kubelet(self: Arc<Self>) -> DuplexStream {
        streaming::connect(self)
    }
}
