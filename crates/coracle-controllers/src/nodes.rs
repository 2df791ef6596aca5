//! Nodes: the taints of all of them, and the simulation of Coracle's own.

mod addresses;
mod containers;
pub mod eviction;
pub mod kubelet;
pub mod lifecycle;
mod pod_status;
pub mod simulated;
