//! What an object's own spec shows to be wrong: references that lead nowhere, and what a kubelet would refuse.

mod kubelet;
mod missing;
pub(crate) mod services;

use coracle_object::Str;
use coracle_object::resources::{PVCS, SERVICES, STATEFUL_SETS};

use crate::references::{class_name, pod_of, template_of, templates_for_claim};
use crate::{Advice, Model, Object, Problem, Reference, is_spent};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub problem: Problem,
    /// Words that follow the object's name.
    pub message: String,
    pub missing: Option<Reference>,
    /// The name, key or port that exists, and is most like the missing one.
    pub nearest: Option<Str>,
    pub advice: Advice,
}

impl Fault {
    fn new(problem: Problem, message: String, advice: Advice) -> Fault {
        Fault { problem, message, missing: None, nearest: None, advice }
    }

    fn suggesting(mut self, nearest: Option<&str>) -> Fault {
        self.message.extend(nearest.map(|nearest| format!("; the nearest is {nearest}")));
        Fault { nearest: nearest.map(Str::from), ..self }
    }
}

pub(crate) fn faults(model: &Model, object: &Object) -> Vec<Fault> {
    if let Some(fault) = missing::gone_namespace(model, object) {
        return vec![fault];
    }
    let mut found = missing::faults(model, object);
    if let Some(pod) = pod_of(object) {
        found.extend(kubelet::faults(model, object, &pod));
    } else if object.is(&SERVICES) {
        found.extend(services::faults(model, object));
    }
    found
}

/// Whether an object's faults are its own to report: it has not run its course, and is no copy of a template.
pub(crate) fn speaks_for_itself(model: &Model, object: &Object) -> bool {
    let has_template = |it: &Object| top_workload(model, it).uid() != it.uid();
    let is_a_copy = match object.is(&PVCS) {
        true => model.controller(object).is_some_and(has_template) || is_of_a_stateful_set(model, object),
        false => has_template(object) && pod_of(object).is_some(),
    };
    let has_run = is_spent(object) && !kubelet::was_rejected(object);
    !(is_a_copy || has_run || object.meta().is_terminating())
}

fn is_of_a_stateful_set(model: &Model, claim: &Object) -> bool {
    let sets = model.list(&STATEFUL_SETS, claim.namespace());
    sets.flat_map(|set| templates_for_claim(set, claim)).any(|template| class_name(template) == class_name(claim))
}

/// The workload at the top of an object's controllers, or the object itself.
pub(crate) fn top_workload<'a>(model: &'a Model, object: &'a Object) -> &'a Object {
    let above = |it: &&'a Object| model.controller(it).filter(|controller| template_of(controller).is_some());
    std::iter::successors(Some(object), above).take(crate::DEEPEST).last().unwrap_or(object)
}

/// The candidate that is most like a name.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|it| (strsim::normalized_damerau_levenshtein(name, it), it));
    scored.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}
