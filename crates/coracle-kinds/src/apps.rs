//! The workloads that keep Pods running, in `apps/v1` and in the versions that came before it.
//!
//! Each kind has a file. Start at `replica_set.rs`, the simplest; `workload` has what they share.

mod controller_revision;
mod daemon_set;
mod deployment;
mod legacy;
mod replica_set;
mod replication_controller;
mod stateful_set;
pub(crate) mod workload;

pub(crate) use self::stateful_set::GATED_DEFAULTS;
use crate::group::Group;

pub(crate) static GROUP: Group = Group {
    kinds: &[
        &controller_revision::KIND,
        &daemon_set::KIND,
        &deployment::KIND,
        &replica_set::KIND,
        &replication_controller::KIND,
        &stateful_set::KIND,
    ],
    defaults: &[
        daemon_set::DEFAULTS,
        deployment::DEFAULTS,
        replica_set::DEFAULTS,
        replication_controller::DEFAULTS,
        stateful_set::DEFAULTS,
    ],
};
