//! What stays after a delete, and no longer works.

use coracle_object::resources::*;
use coracle_object::selector::Selector;
use coracle_object::well_known::is_namespace_default;
use coracle_object::{Str, Value, value};
use rustc_hash::FxHashSet;

use super::outages::{Outage, is_lost};
use super::simulation::Simulation;
use super::{Effect, Fate};
use crate::overlay::Overlay;
use crate::references::{INGRESSES, is_spent, pod_of, references};
use crate::why::webhooks::registers_a_server;
use crate::{Id, Model, Object, dependents};

#[derive(Clone, Debug, PartialEq)]
pub struct Breakage {
    pub object: Id,
    pub reason: &'static str,
    /// The object that it is left without, or the Service that is left without Pods.
    pub needs: Option<Id>,
    /// Words that follow its name.
    pub detail: String,
}

impl Breakage {
    pub fn to_value(&self) -> Value {
        let needs = self.needs.as_ref().map(Id::to_value);
        self.object.to_value_with(value!({ "reason": self.reason, "needs": needs, "detail": &self.detail }))
    }
}

/// The gravest come first: those that the whole cluster feels.
pub(super) fn breakages(simulation: &Simulation, effects: &[Effect]) -> Vec<Breakage> {
    let (after, model) = (&simulation.overlay, simulation.overlay.model);
    let doomed = effects.iter().filter(|effect| matches!(effect.fate, Fate::Deleted | Fate::Blocked));
    let doomed: FxHashSet<&str> = doomed.map(|effect| effect.object.uid.as_str()).collect();
    let stays = |it: &&Object| !doomed.contains(it.uid()) && !it.meta().is_terminating() && !is_spent(it);

    let mut all: Vec<_> = simulation.new_outages().map(|outage| of_outage(model, outage)).collect();
    let touched: FxHashSet<&str> = effects.iter().map(|effect| effect.object.namespace.as_str()).collect();
    let services = model.list(&SERVICES, "").filter(|it| touched.contains(it.namespace())).filter(stays);
    let emptied: Vec<_> = services.filter(|service| loses_its_pods(after, service)).collect();
    all.extend(emptied.iter().map(|service| Breakage {
        object: service.id(),
        reason: "NoBackends",
        needs: None,
        detail: "is left with no Pod to send traffic to".into(),
    }));

    let mut users: Vec<_> = model.objects().filter(stays).filter(|it| !registers_a_server(it)).collect();
    // A Deployment speaks for its ReplicaSets.
    users.retain(|it| {
        !it.is(&REPLICA_SETS) || !model.controller(it).is_some_and(|it| it.is(&DEPLOYMENTS) && stays(&it))
    });
    users.sort_by_key(|user| (user.is(&PODS), user.rank()));
    for user in users {
        for needed in needs(model, user) {
            let is_deleted = after.get(needed.uid()).is_none_or(|it| it.meta().is_terminating());
            let comes_back = is_namespace_default(&needed.resource.name, needed.name());
            let (reason, detail) = if doomed.contains(needed.uid()) && is_deleted && !comes_back {
                ("MissingReference", without(user, needed))
            } else if emptied.iter().any(|service| service.uid() == needed.uid()) {
                ("NoBackends", format!("sends traffic to {}, which is left with no Pod", needed.id()))
            } else {
                continue;
            };
            all.push(Breakage { object: user.id(), reason, needs: Some(needed.id()), detail });
        }
    }
    all
}

/// Each once. Pull Secrets and certificates may be missing in a sound cluster, but one that is there is in use.
fn needs<'a>(model: &'a Model, user: &Object) -> Vec<&'a Object> {
    let secrets: Vec<Str> = match pod_of(user) {
        Some(pod) => pod.at("spec.imagePullSecrets").items().iter().map(|it| it["name"].to_str()).collect(),
        None if user.is(&INGRESSES) => user.at("spec.tls").items().iter().map(|it| it["secretName"].to_str()).collect(),
        None => Vec::new(),
    };
    let referred = references(&model.catalog, user);
    let referred = referred.iter().filter_map(|it| model.named(&it.resource, &it.namespace, &it.name));
    let secrets = secrets.iter().filter_map(|name| model.named(&SECRETS, user.namespace(), name));
    let mut all: Vec<_> = referred.chain(secrets).collect();
    all.sort_by_key(|it| it.rank());
    all.dedup_by_key(|it| it.uid());
    all
}

fn without(user: &Object, needed: &Object) -> String {
    let id = needed.id();
    match user.is(&PODS) {
        true if needed.is(&SERVICE_ACCOUNTS) => format!("runs as {id}, and its token stops working"),
        true if needed.is(&PVCS) => format!("uses {id}, which goes as soon as no Pod does"),
        true => format!("uses {id}, and cannot start again without it"),
        false if pod_of(user).is_some() => format!("uses {id}, so its new Pods cannot start"),
        false if user.is(&INGRESSES) && needed.is(&SERVICES) => format!("is left without its backend {id}"),
        false => format!("is left without {id}"),
    }
}

/// A workload at zero replicas still counts as a backend.
fn loses_its_pods(after: &Overlay, service: &Object) -> bool {
    let wanted = service["spec"]["selector"].map();
    let selector = Selector::from_map(wanted);
    let candidates = dependents::resources().flat_map(|it| after.model.list(it, service.namespace()));
    let is_selected = |it: &&Object| pod_of(it).is_some_and(|pod| selector.matches(pod.meta().labels()));
    let live = candidates.filter(|it| !is_spent(it) && !it.meta().is_terminating());
    let mut backends = live.filter(is_selected).peekable();
    !wanted.is_empty() && backends.peek().is_some() && backends.all(|it| is_lost(after, it))
}

fn of_outage(model: &Model, outage: &Outage) -> Breakage {
    let (callee, problem) = (outage.callee, &outage.problem);
    let (reason, detail) = match callee.webhook {
        Some(webhook) => {
            let fate = if webhook["failurePolicy"] == "Ignore" { "goes unchecked" } else { "is refused" };
            let name = webhook["name"].str();
            ("DeadWebhook", format!("has webhook {name} left dead, so what it matches {fate}: {problem}"))
        }
        None if callee.registration.is(&CRDS) => (
            "DeadWebhook",
            format!("has its conversion webhook left dead, so only the stored version works: {problem}"),
        ),
        None => ("UnavailableAPI", format!("is left unavailable, so no namespace can be deleted: {problem}")),
    };
    let service = model.named(&SERVICES, callee.service["namespace"].str(), callee.service["name"].str());
    Breakage { object: callee.registration.id(), reason, needs: service.map(Object::id), detail }
}
