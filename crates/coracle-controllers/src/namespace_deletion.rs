//! Empties a terminating namespace, Pods first, and says in its conditions what remains.

mod aggregated;

use std::collections::BTreeMap;

use coracle_object::resources::{API_SERVICES, NAMESPACES, PODS};
use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::{Key, Str, Value, conditions};
use coracle_ownership::{NAMESPACE_FINALIZER, Propagation, needs_sweeping};
use coracle_release::Gate;
use rustc_hash::FxHashMap;

use self::aggregated::{Sweeps, Swept};
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Emptying, Plan, Queue, Spec, Tier, Verb};

/// Upstream waits five seconds, and clients count on seeing a namespace terminate before it goes.
const HEAD_START: SignedDuration = SignedDuration::from_millis(250);

pub static SPEC: Spec =
    Spec { tier: Tier::Ownership, ..Spec::new("namespaces", "namespace-controller", |_| Box::<Namespaces>::default()) };

#[derive(Default)]
struct Namespaces {
    /// When the emptying of each terminating namespace may begin.
    terminating: FxHashMap<Str, Timestamp>,
    sweeps: Sweeps,
}

impl Controller for Namespaces {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&API_SERVICES) {
            self.sweeps.forget_all();
            self.terminating.keys().for_each(|name| queue.add(&Key::parse(name)));
        } else if !change.is(&NAMESPACES) {
            if self.terminating.contains_key(item.namespace()) {
                queue.add(&Key::parse(item.namespace()));
            }
        } else if change.new.is_some_and(Item::is_terminating) {
            self.terminating
                .entry(item.name().into())
                .or_insert(context.now.checked_add(HEAD_START).unwrap_or(context.now));
            queue.add(&item.key);
        } else {
            self.terminating.remove(item.name());
            self.sweeps.forget(item.name());
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let (Some(namespace), Some(&start)) = (cluster.get(&NAMESPACES, key), self.terminating.get(key.name())) else {
            return;
        };
        let finalizers = &namespace["spec"]["finalizers"];
        if finalizers.is_zero() || !plan.has_reached(start, context.now) {
            return;
        }
        // Pods go first, so that none outlives the policies that confine it.
        let is_ordered = context.release.has(Gate::OrderedNamespaceDeletion);
        let mut content: Vec<_> = cluster.within(&PODS, key.name()).filter(|_| is_ordered).collect();
        let has_pods = !content.is_empty();
        if !has_pods {
            content.extend(
                cluster
                    .resources()
                    .into_iter()
                    .filter(|resource| !context.kinds.is_aggregated(resource))
                    .flat_map(|resource| cluster.within(resource, key.name())),
            );
        }
        let doomed = content.iter().filter(|item| needs_sweeping(item.meta()));
        plan.extend(
            doomed.map(|item| Action::delete_with(item, Propagation::Background).emptying(Emptying::Namespace)),
        );
        if plan.has_steps() && context.failure.is_none() {
            return;
        }
        // Upstream counts what remains only once the Pods are gone.
        let swept = if has_pods || plan.has_steps() {
            Some(Swept::default())
        } else {
            self.sweeps.of(namespace, context, plan)
        };
        let Some(swept) = swept else { return };
        let status = status(namespace, if has_pods { &[] } else { &content }, &swept, context);
        if status != namespace["status"] {
            plan.report(namespace, status);
        } else if content.is_empty()
            && swept.is_clean()
            && finalizers.strings().any(|finalizer| finalizer == NAMESPACE_FINALIZER)
        {
            let mut finalized = namespace.value.clone();
            finalized["spec"]["finalizers"] =
                finalizers.strings().filter(|&finalizer| finalizer != NAMESPACE_FINALIZER).collect();
            plan.add(Action::update(namespace, finalized).through("finalize"));
        }
    }
}

fn status(namespace: &Item, content: &[&Item], swept: &Swept, context: &Context) -> Value {
    let resources = tally(
        (content.iter().map(|item| (item.resource.resource.as_str(), item.resource.group.as_str())))
            .chain(swept.remaining().iter().map(|left| (left["resource"].str(), left["group"].str()))),
        |(resource, group), count| format!("{resource}.{group} has {count} resource instances"),
    );
    let elsewhere = swept.remaining().iter().flat_map(|left| left["finalizers"].strings());
    let finalizers =
        tally(content.iter().flat_map(|item| item.meta().finalizers()).chain(elsewhere), |finalizer, count| {
            format!("{finalizer} in {count} resource instances")
        });
    let refusal = context.failure.filter(|failure| matches!(failure.action.verb, Verb::Delete { .. }));
    let refusals: Vec<_> =
        refusal.map(|failure| failure.refusal.to_string()).into_iter().chain(swept.failures()).collect();
    let problem = |reason, message: Option<String>| Some((reason, message?));
    let table = [
        (
            "NamespaceDeletionDiscoveryFailure",
            ("ResourcesDiscovered", "All resources successfully discovered"),
            problem("DiscoveryFailed", swept.discovery_failure()),
        ),
        (
            "NamespaceDeletionGroupVersionParsingFailure",
            ("ParsedGroupVersions", "All legacy kube types successfully parsed"),
            None,
        ),
        (
            "NamespaceDeletionContentFailure",
            ("ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
            problem(
                "ContentDeletionFailed",
                (!refusals.is_empty()).then(|| {
                    format!(
                        "Failed to delete all resource types, {} remaining: {}",
                        refusals.len(),
                        refusals.join(", ")
                    )
                }),
            ),
        ),
        (
            "NamespaceContentRemaining",
            ("ContentRemoved", "All content successfully removed"),
            problem("SomeResourcesRemain", resources.map(|list| format!("Some resources are remaining: {list}"))),
        ),
        (
            "NamespaceFinalizersRemaining",
            ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
            problem(
                "SomeFinalizersRemain",
                finalizers.map(|list| format!("Some content in the namespace has finalizers remaining: {list}")),
            ),
        ),
    ];
    let mut status = namespace["status"].clone();
    status.set("phase", "Terminating");
    for (kind, fine, problem) in table {
        // The message names whichever object was refused first, and rewriting it would defeat the back-off.
        let settled =
            kind == "NamespaceDeletionContentFailure" && problem.is_some() && conditions::is_true(&status, kind);
        let (reason, message) = problem.as_ref().map_or(fine, |(reason, message)| (reason, message));
        if !settled {
            conditions::set(&mut status, conditions::new(kind, problem.is_some(), reason, message), context.now);
        }
    }
    status
}

/// Counts equal things and lists the counts, if there are any.
fn tally<T: Ord>(things: impl Iterator<Item = T>, describe: impl Fn(T, usize) -> String) -> Option<String> {
    let mut counts = BTreeMap::new();
    things.for_each(|thing| *counts.entry(thing).or_default() += 1);
    let lines: Vec<_> = counts.into_iter().map(|(thing, count)| describe(thing, count)).collect();
    (!lines.is_empty()).then(|| lines.join(", "))
}
