//! The admission chain. A plugin is one file, and one line in [`PLUGINS`].

mod certificates;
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

use std::fmt::Display;

use coracle_object::{Status, Value};
use futures_util::future::BoxFuture;

pub(crate) use self::dynamic::Configured;
pub use self::dynamic::type_warnings;
use crate::{Api, DeleteOptions, Request};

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
    /// An exec, attach, port-forward or proxy request, whose object is its options.
    Connect,
}

/// A write that admission judges. Objects are in the hooks' version, or of a subresource's own kind.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub api: &'a Api,
    pub request: &'a Request,
    pub operation: Operation,
    /// Null on create. On delete it is the new object that is null.
    pub old: &'a Value,
    pub delete_options: Option<&'a DeleteOptions>,
}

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

/// The plugins that are switched on.
pub struct Chain(Vec<&'static Plugin>);

/// Upstream has these on, and they do nothing behind its default feature gates.
const GATED_OFF: [&str; 3] = ["ClusterTrustBundleAttest", "MutatingAdmissionPolicy", "PodTopologyLabels"];

/// Upstream has these off by default, and Coracle lacks them: they may be switched off, and not on.
const ABSENT: [&str; 11] = [
    "AlwaysDeny",
    "AlwaysPullImages",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "ImagePolicyWebhook",
    "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision",
    "NamespaceExists",
    "PodNodeSelector",
    "PodTolerationRestriction",
];

impl Chain {
    /// kubeadm's plugins, with those named switched on and off. Switching `*` off leaves only those named.
    pub fn new(enabled: &[String], disabled: &[String]) -> Result<Chain, String> {
        let known = || PLUGINS.iter().map(|plugin| plugin.name).chain(GATED_OFF).chain(["AlwaysAdmit"]);
        let to_check = disabled.iter().filter(|name| *name != "*" && !ABSENT.contains(&name.as_str()));
        if let Some(name) = enabled.iter().chain(to_check).find(|name| !known().any(|own| own == *name)) {
            return Err(format!(
                "Coracle has no plugin named {name:?}; use any of {}",
                known().collect::<Vec<_>>().join(", ")
            ));
        }
        if let Some(name) = enabled.iter().find(|name| disabled.contains(name)) {
            return Err(format!("{name} is both enabled and disabled; leave it out of one"));
        }
        let is_on = |plugin: &&Plugin| {
            let is_in = |names: &[String]| names.iter().any(|name| name == plugin.name || name == "*");
            is_in(enabled) || !(is_in(disabled) || plugin.name == owner_permissions::PLUGIN.name)
        };
        Ok(Chain(PLUGINS.iter().copied().filter(is_on).collect()))
    }
}

impl<'a> Attempt<'a> {
    pub fn new(api: &'a Api, request: &'a Request, operation: Operation, old: &'a Value) -> Attempt<'a> {
        Attempt { api, request, operation, old, delete_options: None }
    }

    /// Whether this writes the object itself, of a resource such as `pods` or `ingresses.networking.k8s.io`.
    pub fn is_about(&self, resource: &str) -> bool {
        let (stored, (plural, group)) =
            (self.request.resource.stored_name(), resource.split_once('.').unwrap_or((resource, "")));
        stored.resource == plural && stored.group == group && self.request.subresource.is_empty()
    }

    pub fn creates(&self, resource: &str) -> bool {
        self.operation == Operation::Create && self.is_about(resource)
    }

    pub fn writes(&self, resource: &str) -> bool {
        self.operation != Operation::Delete && self.is_about(resource)
    }

    pub fn forbid(&self, object: &Value, why: impl Display) -> Status {
        let names = [self.request.name.as_str(), object.meta().name(), object.meta().generate_name()];
        Status::forbidden(
            &self.request.resource.name,
            names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown"),
            why,
        )
    }
}

impl Api {
    pub(crate) async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Verdict {
        self.mutate_without(None, attempt, object).await
    }

    async fn mutate_without(&self, skipped: Option<&Plugin>, attempt: &Attempt<'_>, object: &mut Value) -> Verdict {
        for plugin in self.admission.0.iter().filter(|plugin| skipped.is_none_or(|skipped| skipped.name != plugin.name))
        {
            let verdict = match plugin.mutate {
                Mutate::Now(mutate) if (plugin.handles)(attempt) => mutate(attempt, object),
                Mutate::Later(mutate) if (plugin.handles)(attempt) => mutate(attempt, object).await,
                _ => Ok(()),
            };
            verdict.inspect_err(|refusal| tracing::debug!(plugin = plugin.name, %refusal, "not admitted"))?;
        }
        Ok(())
    }

    pub(crate) async fn approve(&self, attempt: &Attempt<'_>, object: &Value) -> Verdict {
        for plugin in &self.admission.0 {
            let verdict = match plugin.validate {
                Validate::Now(validate) if (plugin.handles)(attempt) => validate(attempt, object),
                Validate::Later(validate) if (plugin.handles)(attempt) => validate(attempt, object).await,
                _ => Ok(()),
            };
            verdict.inspect_err(|refusal| tracing::debug!(plugin = plugin.name, %refusal, "not admitted"))?;
        }
        Ok(())
    }
}
