//! Workloads whose selectors reach each other's Pods.

use coracle_object::resources::{DEPLOYMENTS, JOBS, REPLICA_SETS};
use coracle_object::well_known::OVERLAP;

use super::Workload;
use crate::{Model, Object};

/// The workloads that stand for themselves: not a Deployment's ReplicaSet, nor a Job with a generated selector.
pub(crate) fn independent<'a>(model: &'a Model, namespace: &str) -> Vec<Workload<'a>> {
    let all = Workload::all(model, namespace);
    let is_a_part = |it: &Object| match it.meta().controller() {
        _ if it.is(&JOBS) => !it["spec"]["manualSelector"].bool(),
        Some(_) => it.is(&REPLICA_SETS),
        None => it.is(&REPLICA_SETS) && all.iter().any(|other| other.claims(it)),
    };
    all.iter().filter(|it| !is_a_part(it.object)).cloned().collect()
}

/// Two selectors could nearly always be met at once, so it counts only if one takes the Pods that the other makes.
pub(crate) fn overlap(a: &Workload, b: &Workload) -> Option<String> {
    let takes = |a: &Workload, b: &Workload| {
        (a.selector.matches(b.template_labels())).then(|| {
            format!("the selector of {} ({}) also matches the Pods of {}", a.object.id(), a.selector, b.object.id())
        })
    };
    takes(a, b).or_else(|| takes(b, a)).filter(|_| a.object.uid() != b.object.uid())
}

pub(crate) fn old_annotation(object: &Object) -> Option<String> {
    let other = object.meta().annotation(OVERLAP).filter(|_| object.is(&DEPLOYMENTS))?;
    Some(format!(
        "{} carries the annotation {OVERLAP}: an old controller found it overlapping with {other}",
        object.id()
    ))
}

/// What makes it doubtful whose a workload's dependents are.
pub fn overlap_warnings(model: &Model, object: &Object) -> Vec<String> {
    if Workload::of(object).is_none() {
        return Vec::new();
    }
    let all = independent(model, object.namespace());
    let own = all.iter().filter(|it| it.object.uid() == object.uid());
    let overlaps = own.flat_map(|own| all.iter().filter_map(move |other| overlap(own, other)));
    overlaps.map(|how| format!("selectors overlap: {how}")).chain(old_annotation(object)).collect()
}
