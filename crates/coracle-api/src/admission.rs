//! The admission plugins. A plugin is one file, and one line in [`PLUGINS`].

mod attempt;
mod certificates;
mod chain;
mod default_ingress_class;
mod default_tolerations;
mod dynamic;
mod limit_ranger;
mod namespace_lifecycle;
mod node_restriction;
mod owner_permissions;
mod pod_security;
mod priority;
mod resource_quota;
mod runtime_class;
mod service_account;
mod storage;
mod taint_nodes;

use coracle_object::{Status, Value};
use futures_util::future::BoxFuture;

pub(crate) use self::attempt::{Attempt, Operation};
pub use self::chain::Chain;
pub(crate) use self::dynamic::Configured;
pub use self::dynamic::type_warnings;
pub(crate) use self::namespace_lifecycle::namespace_is_terminating;

/// In upstream's order, which holds in both phases.
static PLUGINS: &[&Plugin] = &[
    &namespace_lifecycle::PLUGIN,
    &limit_ranger::PLUGIN,
    &service_account::PLUGIN,
    &node_restriction::PLUGIN,
    &taint_nodes::PLUGIN,
    &pod_security::PLUGIN,
    &priority::PLUGIN,
    &default_tolerations::PLUGIN,
    &storage::DEFAULT_CLASS,
    &storage::IN_USE_PROTECTION,
    &owner_permissions::PLUGIN,
    &storage::RESIZE,
    &runtime_class::PLUGIN,
    &certificates::APPROVAL,
    &certificates::SIGNING,
    &certificates::SUBJECT_RESTRICTION,
    &default_ingress_class::PLUGIN,
    &dynamic::MUTATING_WEBHOOKS,
    &dynamic::POLICIES,
    &dynamic::VALIDATING_WEBHOOKS,
    &resource_quota::PLUGIN,
];

pub(crate) type Verdict = Result<(), Status>;

pub(crate) enum Mutate {
    Nothing,
    Now(fn(&Attempt, &mut Value) -> Verdict),
    /// For a plugin that waits on the network or the store.
    Later(for<'a> fn(&'a Attempt<'a>, &'a mut Value) -> BoxFuture<'a, Verdict>),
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
