//! The admission plugins. A plugin is one file, and one line in [`PLUGINS`].
//!
//! Start at `taint_nodes.rs` for a small plugin, and `chain.rs` for how they are run. Webhooks and policies are in
//! `dynamic`.

mod always_deny;
mod always_pull_images;
mod anti_affinity;
mod attempt;
mod certificates;
mod chain;
mod config;
mod default_ingress_class;
mod default_tolerations;
mod dynamic;
mod event_rate_limit;
mod extended_resources;
mod external_ips;
mod limit_ranger;
mod namespace_lifecycle;
mod namespace_presence;
mod node_restriction;
mod owner_permissions;
mod pod_node_selector;
mod pod_resize;
mod pod_security;
mod pod_tolerations;
mod pod_topology_labels;
mod priority;
mod resource_quota;
mod runtime_class;
mod service_account;
mod storage;
mod taint_nodes;
mod tolerations;

use coracle_object::{Status, Value};
use futures_util::future::BoxFuture;

pub(crate) use self::attempt::{Attempt, Operation};
pub use self::chain::Chain;
pub use self::config::AdmissionConfig;
use self::dynamic::Reinvocation;
pub use self::dynamic::{DynamicAdmission, type_warnings};
pub(crate) use self::namespace_lifecycle::namespace_is_terminating;

/// In upstream's order, which holds in both phases.
static PLUGINS: &[&Plugin] = &[
    &namespace_presence::AUTO_PROVISION,
    &namespace_lifecycle::PLUGIN,
    &namespace_presence::EXISTS,
    &anti_affinity::PLUGIN,
    &limit_ranger::PLUGIN,
    &service_account::PLUGIN,
    &node_restriction::PLUGIN,
    &taint_nodes::PLUGIN,
    &always_pull_images::PLUGIN,
    &pod_security::PLUGIN,
    &pod_node_selector::PLUGIN,
    &priority::PLUGIN,
    &default_tolerations::PLUGIN,
    &pod_tolerations::PLUGIN,
    &event_rate_limit::PLUGIN,
    &extended_resources::PLUGIN,
    &storage::DEFAULT_CLASS,
    &storage::IN_USE_PROTECTION,
    &owner_permissions::PLUGIN,
    &storage::RESIZE,
    &runtime_class::PLUGIN,
    &certificates::APPROVAL,
    &certificates::SIGNING,
    &certificates::TRUST_BUNDLE_ATTEST,
    &certificates::SUBJECT_RESTRICTION,
    &default_ingress_class::PLUGIN,
    &external_ips::PLUGIN,
    &pod_topology_labels::PLUGIN,
    &pod_resize::PLUGIN,
    &dynamic::MUTATING_POLICIES,
    &dynamic::MUTATING_WEBHOOKS,
    &dynamic::POLICIES,
    &dynamic::VALIDATING_WEBHOOKS,
    &resource_quota::PLUGIN,
    &always_deny::PLUGIN,
];

pub(crate) type Verdict = Result<(), Status>;

pub(crate) enum Mutate {
    Nothing,
    Now(fn(&Attempt, &mut Value) -> Verdict),
    /// For a plugin that waits on the network or the store.
    Later(for<'a> fn(&'a Attempt<'a>, &'a mut Value) -> BoxFuture<'a, Verdict>),
    /// For one whose changes make all plugins run a second time.
    Reinvoking(for<'a> fn(&'a Attempt<'a>, &'a mut Value, &'a mut Reinvocation) -> BoxFuture<'a, Verdict>),
}

pub(crate) enum Validate {
    Nothing,
    Now(fn(&Attempt, &Value) -> Verdict),
    Later(for<'a> fn(&'a Attempt<'a>, &'a Value) -> BoxFuture<'a, Verdict>),
}

pub(crate) struct Plugin {
    pub name: &'static str,
    /// Whether it has anything to say. Asked of every write, so it must be quick.
    pub handles: fn(&Attempt) -> bool,
    pub mutate: Mutate,
    pub validate: Validate,
}
