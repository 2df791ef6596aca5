//! Why an object is not ready.
//!
//! Start at `diagnose` below. It follows a Service to its workloads, a workload to its Pods, and a Pod to its
//! containers and claims, with a module for each.

mod claims;
mod containers;
mod pods;
mod services;
mod workloads;

use coracle_object::resources::*;
use coracle_object::{Str, Value};
use rustc_hash::FxHashSet;

pub(crate) use self::pods::lacks_host_port;
use crate::cause::run;
use crate::faults::{Fault, faults};
use crate::references::template_of;
use crate::{Advice, Cause, DEEPEST, Hold, Link, Model, Object, Problem, Readiness, Root, Why, is_spent, references};

/// The reason of what will pass by itself.
const STARTING: &str = "Starting";

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// `None` for a kind that has no such thing.
    pub readiness: Option<Readiness>,
    /// It has no holds if the object is ready.
    pub why: Why,
    /// Faults that have not stopped it.
    pub warnings: Vec<String>,
}

/// One thing that keeps an object from being ready. It is a root cause if it waits for nothing.
struct Step<'a> {
    reason: Str,
    /// Words that follow the object's name.
    message: String,
    waits_for: Vec<&'a Object>,
    advice: Vec<Advice>,
}

impl<'a> Step<'a> {
    fn root(reason: &str, message: impl Into<String>, advice: Advice) -> Step<'a> {
        let message = message.into().trim_end().trim_end_matches('.').to_owned();
        Step { reason: reason.into(), message, waits_for: Vec::new(), advice: vec![advice] }
    }

    fn waiting(message: impl Into<String>, waits_for: Vec<&'a Object>) -> Step<'a> {
        Step { reason: "NotReady".into(), message: message.into(), waits_for, advice: Vec::new() }
    }

    fn of(fault: Fault) -> Step<'a> {
        Step::root(fault.problem.name(), fault.message, fault.advice)
    }
}

fn describing(text: &str, object: &Object) -> Advice {
    run(text, format!("kubectl describe {}", object.id().arguments()))
}

/// `: ` and what an Event or a condition says, if it says anything.
fn saying(source: Option<&Value>) -> String {
    let message = source.map(|it| it["message"].str().trim()).filter(|it| !it.is_empty());
    message.map(|it| format!(": {it}")).unwrap_or_default()
}

/// Whether [`diagnose`] needs more than the object itself.
pub(crate) fn depends_on_others(model: &Model, object: &Object) -> bool {
    [&PODS, &PVCS, &SERVICES, &HPAS].iter().any(|it| object.is(it))
        || template_of(object).is_some()
        || !references(&model.catalog, object).is_empty()
}

/// The objects whose faults may come into an answer: its own family, and what a Service or a claim leads to.
pub(crate) fn involved(model: &Model, object: &Object) -> Vec<Object> {
    let (mut found, mut seen) = (vec![object], FxHashSet::from_iter([object.uid()]));
    let mut next = 0;
    while let Some(&current) = found.get(next) {
        let named =
            references(&model.catalog, current).into_iter().filter(|it| [&SERVICES, &PVCS].contains(&&it.resource));
        let mut more: Vec<_> = named.filter_map(|it| model.named(&it.resource, &it.namespace, &it.name)).collect();
        more.extend(model.dependents(current.uid()));
        if current.is(&SERVICES) {
            more.extend(crate::faults::services::workloads(model, current));
        } else if current.is(&PVCS) && next == 0 {
            more.extend(claims::users(model, current));
        }
        found.extend(more.into_iter().filter(|it| seen.insert(it.uid())));
        next += 1;
    }
    found.into_iter().cloned().collect()
}

pub fn diagnose(model: &Model, object: &Object) -> Diagnosis {
    let mut descent = Descent { model, seen: FxHashSet::default(), roots: Vec::new() };
    let (chain, mut roots) = (descent.link(object, 0), descent.roots);
    if roots.iter().any(|root| root.cause.reason() != STARTING) {
        roots.retain(|root| root.cause.reason() != STARTING);
    }
    let known = if object.is(&SERVICES) { Some(services::readiness(model, object)) } else { Readiness::of(object) };
    let mut warnings = model.facts.warnings.clone();
    let readiness = if chain.holds.is_empty() {
        let latent = if is_spent(object) { Vec::new() } else { faults(model, object) };
        warnings.extend(latent.iter().map(|fault| format!("{} {}", object.id(), fault.message)));
        let is_sound = || Readiness { is_ready: None, summary: "all that it names is there".into() };
        workloads::standing(object).or(known).or_else(|| depends_on_others(model, object).then(is_sound))
    } else {
        let summary = known.filter(|it| it.is_ready == Some(false)).map(|it| it.summary).unwrap_or_default();
        Some(Readiness { is_ready: Some(false), summary })
    };
    Diagnosis { readiness, why: Why { chain, roots }, warnings }
}

struct Descent<'a> {
    model: &'a Model,
    seen: FxHashSet<&'a str>,
    roots: Vec<Root>,
}

impl<'a> Descent<'a> {
    fn link(&mut self, object: &'a Object, depth: usize) -> Link {
        let is_repeat = !self.seen.insert(object.uid()) || depth >= DEEPEST;
        let steps = if is_repeat { Vec::new() } else { steps(self.model, object) };
        let holds = steps.into_iter().map(|step| self.hold(object, step, depth)).collect();
        Link { object: object.id(), since: object.terminating_since(), holds, is_repeat }
    }

    fn hold(&mut self, object: &'a Object, step: Step<'a>, depth: usize) -> Hold {
        let cause = Cause::Unready { reason: step.reason, message: step.message };
        if step.waits_for.is_empty() {
            self.roots.push(Root { object: object.id(), cause: cause.clone(), advice: step.advice });
        }
        Hold { cause, waits_for: step.waits_for.into_iter().map(|it| self.link(it, depth + 1)).collect() }
    }
}

/// None if the object is ready.
fn steps<'a>(model: &'a Model, object: &'a Object) -> Vec<Step<'a>> {
    if object.meta().is_terminating() {
        let advice = run("If that lasts, find out what holds it:", format!("coracle why {}", object.id().arguments()));
        vec![Step::root("Terminating", "is being deleted", advice)]
    } else if object.is(&PODS) {
        pods::steps(model, object)
    } else if object.is(&PVCS) {
        claims::steps(model, object)
    } else if object.is(&SERVICES) {
        services::steps(model, object)
    } else if template_of(object).is_some() {
        workloads::steps(model, object)
    } else {
        of_any_kind(model, object)
    }
}

fn of_any_kind<'a>(model: &'a Model, object: &'a Object) -> Vec<Step<'a>> {
    let step = |fault: Fault| {
        let service = fault.missing.as_ref().filter(|_| fault.problem == Problem::NoEndpoints);
        let service = service.and_then(|it| model.named(&it.resource, &it.namespace, &it.name));
        match service.filter(|it| !steps(model, it).is_empty()) {
            Some(service) => Step::waiting(fault.message, vec![service]),
            None => Step::of(fault),
        }
    };
    let mut found: Vec<_> = faults(model, object).into_iter().map(step).collect();
    let conditions =
        ["Ready", "Available", "Established", "AbleToScale", "ScalingActive"].map(|it| object.condition(it));
    // An autoscaler rests while its target is at zero.
    let is_unmet = |it: &&Value| it.is_set() && it["status"] != "True" && it["reason"] != "ScalingDisabled";
    let unmet = conditions.into_iter().find(is_unmet).filter(|_| found.is_empty());
    found.extend(unmet.map(|condition| {
        let message =
            format!("reports {}={}{}", condition["type"].str(), condition["status"].str(), saying(Some(condition)));
        Step::root("Reported", message, describing("Mend what its controller reports:", object))
    }));
    found
}

impl Diagnosis {
    pub fn to_value(&self) -> Value {
        let mut value = self.why.to_value();
        value.set("readiness", self.readiness.as_ref().map(Readiness::to_value));
        value.set("warnings", self.warnings.clone());
        value
    }
}
