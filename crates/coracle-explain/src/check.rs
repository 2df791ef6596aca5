//! What is wrong with a cluster's ownership and references.

use coracle_object::resources::{NAMESPACES, PODS};
use coracle_object::time::{self, SignedDuration, Timestamp};
use coracle_object::{Str, Value, value};
use rustc_hash::FxHashSet;

use crate::dependents::overlap::{independent, old_annotation, overlap};
use crate::faults::{Fault, faults, speaks_for_itself};
use crate::model::named;
use crate::words::listed;
use crate::{Id, Lookup, Model, Object, Probes, Reference, references, why};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    MissingNamespace,
    MissingReference,
    KubeletRefusal,
    UnmatchedSelector,
    NoEndpoints,
    DanglingOwner,
    CrossNamespaceOwner,
    UnservedOwner,
    OverlappingSelectors,
    StuckDeletion,
    ContestedField,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub problem: Problem,
    pub object: Id,
    pub message: String,
    /// What a reference does not find.
    pub missing: Option<Reference>,
    /// The name, key or port that exists, and is most like the missing one.
    pub nearest: Option<Str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkup {
    /// How many objects were looked at.
    pub objects: usize,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
}

/// Checks one namespace, or with an empty one everything. A deletion is stuck once `patience` has passed since the end
/// of its grace period. `contested` are the items of Coracle's record of contested fields.
pub fn check(model: &Model, namespace: &str, patience: SignedDuration, contested: &[Value], now: Timestamp) -> Checkup {
    let is_checked = |object: &&Object| {
        namespace.is_empty()
            || object.namespace() == namespace
            || (object.is(&NAMESPACES) && object.name() == namespace)
    };
    let mut checkup =
        Checkup { objects: 0, findings: spec_findings(model, namespace), warnings: model.facts.warnings.clone() };
    for object in model.objects().filter(is_checked) {
        checkup.objects += 1;
        checkup.findings.extend(bad_references(model, object).chain(stuck(model, object, patience, now)));
        checkup.warnings.extend(old_annotation(object));
    }
    let mut workloads = independent(model, namespace);
    workloads.sort_by_key(|it| it.object.rank());
    for neighbours in workloads.chunk_by(|a, b| a.object.namespace() == b.object.namespace()) {
        for (index, first) in neighbours.iter().enumerate() {
            let overlaps = neighbours[index + 1..].iter().filter_map(|second| overlap(first, second));
            checkup.findings.extend(overlaps.map(|how| finding(Problem::OverlappingSelectors, first.object, how)));
        }
    }
    checkup.findings.extend(contested.iter().filter_map(|item| {
        let object = model.get(item["uid"].str()).filter(is_checked)?;
        let (field, managers, changes) =
            (item["field"].str(), listed(item["managers"].strings()), item["changes"].int());
        Some(finding(
            Problem::ContestedField,
            object,
            format!("{managers} fight over {field}: it has changed hands {changes} times"),
        ))
    }));
    checkup.findings.sort_by_key(|it| (it.problem, it.object.namespace.clone()));
    checkup
}

fn finding(problem: Problem, object: &Object, message: String) -> Finding {
    Finding { problem, object: object.id(), message, missing: None, nearest: None }
}

/// The objects whose faults a check reports. A namespace's include the webhooks, APIServices and ClusterRoleBindings
/// that lead into it.
pub(crate) fn subjects<'a>(model: &'a Model, namespace: &'a str) -> impl Iterator<Item = &'a Object> {
    let leads_into = move |object: &Object| {
        object["subjects"].items().iter().any(|subject| subject["namespace"] == namespace)
            || references(&model.catalog, object).iter().any(|it| it.namespace == namespace)
    };
    let is_checked = move |object: &&Object| {
        namespace.is_empty() || object.namespace() == namespace || (!object.resource.namespaced && leads_into(object))
    };
    model.objects().filter(is_checked).filter(|object| speaks_for_itself(model, object))
}

fn spec_findings(model: &Model, namespace: &str) -> Vec<Finding> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for object in subjects(model, namespace) {
        // The Pods of an operator's object are alike, as a workload's are.
        let family = object.meta().controller().filter(|_| object.is(&PODS)).map_or(object.uid(), |it| it.uid());
        for Fault { problem, message, missing, nearest, .. } in faults(model, object) {
            let is_elsewhere = missing.as_ref().is_some_and(|it| !["", namespace].contains(&it.namespace.as_str()));
            if (namespace.is_empty() || !is_elsewhere) && seen.insert((family, message.clone())) {
                found.push(Finding { problem, object: object.id(), message, missing, nearest });
            }
        }
    }
    found
}

fn bad_references(model: &Model, object: &Object) -> impl Iterator<Item = Finding> {
    let meta = object.meta();
    // A Pod outlives its owner by its grace period in every ordinary cascade.
    let is_leaving = meta.deletion_grace_seconds().is_some_and(|seconds| seconds > 0);
    meta.owners().filter_map(move |reference| {
        let lookup = model.owner(meta, reference);
        let problem = match lookup {
            Lookup::Missing if !is_leaving => Problem::DanglingOwner,
            Lookup::Elsewhere(_) | Lookup::OutOfScope => Problem::CrossNamespaceOwner,
            Lookup::Unserved => Problem::UnservedOwner,
            _ => return None,
        };
        let resource = model.catalog.of_kind(reference.api_version(), reference.kind());
        let namesake = resource
            .and_then(|it| model.named(&it.name, if it.namespaced { meta.namespace() } else { "" }, reference.name()));
        let what = match namesake.filter(|_| problem == Problem::DanglingOwner) {
            Some(namesake) => {
                format!("has the UID {}, not {}: it was made again or restored", namesake.uid(), reference.uid())
            }
            None => lookup.problem(reference)?,
        };
        Some(finding(problem, object, format!("its owner {} {what}", named(reference))))
    })
}

fn stuck(model: &Model, object: &Object, patience: SignedDuration, now: Timestamp) -> Option<Finding> {
    let deadline = object.meta().deletion_timestamp().filter(|&deadline| now.duration_since(deadline) >= patience)?;
    let roots = why(model, object, &Probes::default()).roots;
    let cause = roots.first().map_or(String::new(), |root| match root.object.uid == object.uid() {
        true => format!(": it {}", root.cause),
        false => format!(": {} {}", root.object, root.cause),
    });
    Some(finding(Problem::StuckDeletion, object, format!("terminating since {}{cause}", time::format(deadline))))
}

impl Problem {
    pub fn name(self) -> &'static str {
        match self {
            Problem::MissingNamespace => "MissingNamespace",
            Problem::MissingReference => "MissingReference",
            Problem::KubeletRefusal => "KubeletRefusal",
            Problem::UnmatchedSelector => "UnmatchedSelector",
            Problem::NoEndpoints => "NoEndpoints",
            Problem::DanglingOwner => "DanglingOwner",
            Problem::CrossNamespaceOwner => "CrossNamespaceOwner",
            Problem::UnservedOwner => "UnservedOwner",
            Problem::OverlappingSelectors => "OverlappingSelectors",
            Problem::StuckDeletion => "StuckDeletion",
            Problem::ContestedField => "ContestedField",
        }
    }
}

impl Checkup {
    pub fn to_value(&self) -> Value {
        let finding = |it: &Finding| {
            value!({
                "problem": it.problem.name(),
                "object": it.object.to_value(),
                "message": &it.message,
                "missing": it.missing.as_ref().map(Reference::to_value),
                "nearest": it.nearest.as_ref(),
            })
        };
        value!({
            "objects": self.objects,
            "findings": self.findings.iter().map(finding).collect::<Value>(),
            "warnings": self.warnings.clone(),
        })
    }
}
