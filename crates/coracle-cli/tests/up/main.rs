//! `coracle up`, run as a user runs it.

mod access;
mod admission;
mod compaction;
mod connecting;
mod controls;
mod data_folder;
mod durability;
mod encryption;
mod envtest;
mod explain;
mod formats;
mod harness;
mod joining;
mod kubeconfigs;
mod large;
mod manifests;
mod mistakes;
mod process;
mod records;
mod replicas;
mod running;
mod settings;
mod shapes;
mod snapshots;
mod starting;
mod transport;
