//! Admission that users configure: webhooks and policies.
//!
//! Start at `scope.rs`, which matches a request against their rules and selectors, and then `webhook.rs` or
//! `policy.rs`.

mod expressions;
mod policy;
mod reinvocation;
mod scope;
mod subject;
mod webhook;

use std::sync::Arc;

use coracle_object::{GroupResource, Str, Value};
use coracle_release::Gate;
use coracle_store::{Collection, Derived, Store};
use rustc_hash::FxHashMap;

pub use self::policy::type_warnings;
use self::policy::{Binding, MutatingPolicy, Policy};
pub(crate) use self::reinvocation::Reinvocation;
use self::webhook::Hook;
use super::{Attempt, Mutate, Plugin, Validate};
use crate::Resource;

const GROUP: &str = "admissionregistration.k8s.io";

pub(super) static MUTATING_POLICIES: Plugin = Plugin {
    name: "MutatingAdmissionPolicy",
    handles: |attempt| {
        attempt.api.release().has(Gate::MutatingAdmissionPolicy)
            && attempt.api.dynamic_admission.mutating_bindings.applies_to(attempt)
            && !policy::is_exempt(attempt)
    },
    mutate: Mutate::Reinvoking(|attempt, object, state| Box::pin(policy::mutate(attempt, object, state))),
    validate: Validate::Nothing,
};

pub(super) static MUTATING_WEBHOOKS: Plugin = Plugin {
    name: "MutatingAdmissionWebhook",
    handles: |attempt| attempt.api.dynamic_admission.mutating.applies_to(attempt),
    mutate: Mutate::Reinvoking(|attempt, object, state| Box::pin(webhook::mutate(attempt, object, state))),
    validate: Validate::Nothing,
};

pub(super) static POLICIES: Plugin = Plugin {
    name: "ValidatingAdmissionPolicy",
    handles: |attempt| attempt.api.dynamic_admission.bindings.applies_to(attempt) && !policy::is_exempt(attempt),
    mutate: Mutate::Nothing,
    validate: Validate::Later(|attempt, object| Box::pin(policy::enforce(attempt, object))),
};

pub(super) static VALIDATING_WEBHOOKS: Plugin = Plugin {
    name: "ValidatingAdmissionWebhook",
    handles: |attempt| attempt.api.dynamic_admission.validating.applies_to(attempt),
    mutate: Mutate::Nothing,
    validate: Validate::Later(|attempt, object| Box::pin(webhook::validate(attempt, object))),
};

/// The stored configuration, compiled.
pub struct DynamicAdmission {
    mutating: Compiled<Vec<Hook>>,
    validating: Compiled<Vec<Hook>>,
    policies: Compiled<Policy>,
    bindings: Compiled<Binding>,
    mutating_policies: Compiled<MutatingPolicy>,
    mutating_bindings: Compiled<Binding>,
}

impl DynamicAdmission {
    pub(crate) fn new(store: &Store) -> DynamicAdmission {
        DynamicAdmission {
            mutating: Compiled::new(store, "mutatingwebhookconfigurations", "webhooks", Hook::all),
            validating: Compiled::new(store, "validatingwebhookconfigurations", "webhooks", Hook::all),
            policies: Compiled::new(store, "validatingadmissionpolicies", "spec", Policy::compile),
            bindings: Compiled::new(store, "validatingadmissionpolicybindings", "spec", Binding::compile),
            mutating_policies: Compiled::new(store, "mutatingadmissionpolicies", "spec", MutatingPolicy::compile),
            mutating_bindings: Compiled::new(store, "mutatingadmissionpolicybindings", "spec", Binding::compile),
        }
    }

    /// Whether an admission webhook may be called for some write of the resource.
    pub fn has_webhooks_for(&self, resource: &Resource) -> bool {
        [&self.mutating, &self.validating].iter().any(|phase| {
            let configurations = phase.current();
            let mut hooks = configurations.iter().flat_map(|configuration| configuration.compiled.iter());
            hooks.any(|hook| hook.scope.may_name(resource))
        })
    }

    /// Whether a webhook or a policy may refuse some write of the resource.
    pub(crate) fn may_refuse(&self, resource: &Resource) -> bool {
        self.has_webhooks_for(resource)
            || [&self.bindings, &self.mutating_bindings].iter().any(|it| !it.current().is_empty())
    }
}

/// The objects of one resource in the order of their names, each compiled again only when it changes.
struct Compiled<T> {
    entries: Derived<Vec<Entry<T>>>,
    /// The field that is compiled.
    field: &'static str,
    compile: fn(&Value) -> T,
}

struct Entry<T> {
    name: Str,
    source: Value,
    compiled: Arc<T>,
}

impl<T> Compiled<T> {
    fn new(store: &Store, plural: &'static str, field: &'static str, compile: fn(&Value) -> T) -> Compiled<T> {
        Compiled { entries: Derived::new(vec![store.collection(&GroupResource::of(GROUP, plural))]), field, compile }
    }

    fn current(&self) -> Arc<Vec<Entry<T>>> {
        self.entries.get(|sources: &[Arc<Collection>], previous| {
            let previous: FxHashMap<_, _> = previous.into_iter().flatten().map(|entry| (&entry.name, entry)).collect();
            let entries = sources[0].all("").into_iter().map(|object| {
                let (name, source) = (Str::from(object.meta().name()), object.value[self.field].clone());
                let kept = previous.get(&name).filter(|entry| entry.source == source);
                let compiled = kept.map_or_else(|| Arc::new((self.compile)(&source)), |entry| entry.compiled.clone());
                Entry { name, source, compiled }
            });
            entries.collect()
        })
    }

    /// The configuration itself is exempt, so that a broken one can always be mended.
    fn applies_to(&self, attempt: &Attempt) -> bool {
        let is_review =
            || attempt.api.release().has(Gate::ExcludeAdmissionWebhookVirtualResources) && policy::is_exempt(attempt);
        // A copy must start whatever the original's webhooks and policies would say of this server's own objects.
        let is_a_copys_own =
            || attempt.api.settings.original.is_some() && Arc::ptr_eq(&attempt.request.user, &attempt.api.system_user);
        attempt.request.resource.info.group != GROUP && !self.current().is_empty() && !is_review() && !is_a_copys_own()
    }
}
