//! What kube-controller-manager, kube-scheduler and the kubelets of simulated nodes do.
//!
//! Start at `engine/controller.rs`, which says what a controller is: it maps changes to keys, and reconciles a key into
//! a plan of requests, with no I/O. `registry` lists every controller, `cluster` is the cache that they all read, and
//! `runner` connects the engine to the store and the API.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod access;
mod aggregation;
mod certificates;
mod cloud;
mod cluster;
mod crd;
mod devices;
mod engine;
mod events;
mod flow_schemas;
mod garbagecollector;
mod hpa;
mod leader_election;
mod namespace_defaults;
mod namespace_deletion;
mod nodes;
mod outside;
mod pdb;
mod placement;
mod pod;
mod pod_gc;
mod policy_status;
mod quota;
mod registry;
mod routine;
mod runner;
mod scheduler;
mod service_cidrs;
mod services;
mod steering;
mod storage_migration;
#[cfg(test)]
mod tests;
mod volumes;
mod workloads;

pub use certificates::CsrAuthority;
pub use leader_election::{Candidate, LEADERSHIP};
pub use nodes::behaviour::{CannedLogs, CannedUsage, ImageRule};
pub use nodes::cluster_cidr::ClusterCidr;
pub use nodes::failure::FAILED as NODE_FAILED;
pub use nodes::groups::{MOST_NODES, NodeGroups};
pub use nodes::makers::maker_of;
pub use nodes::simulated::is_simulated;
pub use registry::{Controllers, UnknownController};
pub use routine::is_routine;
pub use runner::{is_ready, run};
pub use steering::{Idle, Lag, Steering};

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub release: coracle_release::Release,
    pub controllers: Controllers,
    /// How many simulated nodes to keep, counting through the groups.
    pub nodes: usize,
    pub node_groups: NodeGroups,
    pub cluster_cidr: ClusterCidr,
    /// Whether what only a running image could tell fails, instead of being taken to go well.
    pub assume_nothing: bool,
    /// What each namespace's `kube-root-ca.crt` holds.
    pub root_ca_pem: String,
    /// What signs the certificates of clients, and that of this server towards aggregated APIs.
    pub client_ca_pem: String,
    pub front_proxy_ca_pem: String,
    /// What signs the tokens that go into Secrets.
    pub tokens: Option<std::sync::Arc<coracle_api::Tokens>>,
    pub steering: std::sync::Arc<Steering>,
    /// What really runs the containers that a program stands for.
    pub runtime: Option<coracle_kubelet::Runtime>,
    pub csr_authority: Option<std::sync::Arc<CsrAuthority>>,
    /// If this is a copy of another cluster.
    pub original: Option<std::sync::Arc<coracle_object::Original>>,
}

impl Config {
    /// Whether there are simulated nodes, and so simulated storage and load balancers.
    fn is_simulated(&self) -> bool {
        self.nodes > 0 || self.original.is_some()
    }
}
