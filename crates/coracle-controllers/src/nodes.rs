//! The node lifecycle controllers, and the simulated nodes.
//!
//! For simulated nodes, start at `kubelet.rs`; `simulated` registers the Nodes. Upstream's node lifecycle controller is
//! `heartbeats`, `lifecycle`, `outage` and `eviction`.

mod addresses;
pub mod behaviour;
pub mod cluster_cidr;
mod containers;
pub mod eviction;
pub mod failure;
pub mod groups;
pub mod heartbeats;
pub mod kubelet;
pub mod leases;
pub mod lifecycle;
pub mod makers;
mod outage;
pub mod pod_ranges;
mod pod_status;
mod programs;
pub mod resource_slices;
pub mod simulated;
mod stopwatch;
pub mod unready_pods;
