//! The kinds that find their dependents by a selector.

use coracle_object::resources::*;
use coracle_object::selector::Selector;
use coracle_object::{GroupResource, Map};

use crate::{Model, Object};

/// Each kind of workload, and the kinds that it selects.
static WORKLOADS: [(&GroupResource, &[&GroupResource]); 6] = [
    (&DEPLOYMENTS, &[&REPLICA_SETS, &PODS]),
    (&REPLICA_SETS, &[&PODS]),
    (&REPLICATION_CONTROLLERS, &[&PODS]),
    (&STATEFUL_SETS, &[&CONTROLLER_REVISIONS, &PODS]),
    (&DAEMON_SETS, &[&CONTROLLER_REVISIONS, &PODS]),
    (&JOBS, &[&PODS]),
];

#[derive(Clone)]
pub(crate) struct Workload<'a> {
    pub object: &'a Object,
    pub selector: Selector,
    pub selected: &'static [&'static GroupResource],
}

/// The resources that decide whose a workload's dependent is.
pub(crate) fn resources() -> impl Iterator<Item = &'static GroupResource> {
    WORKLOADS.iter().map(|(resource, _)| *resource).chain([&CONTROLLER_REVISIONS, &PODS])
}

impl<'a> Workload<'a> {
    pub fn of(object: &'a Object) -> Option<Workload<'a>> {
        let (_, selected) = WORKLOADS.iter().find(|(resource, _)| object.is(resource))?;
        let written = &object["spec"]["selector"];
        let selector = match object.is(&REPLICATION_CONTROLLERS) {
            true => Some(Selector::from_map(written.map())),
            false => Selector::from_label_selector(written).ok(),
        };
        // Old versions allow an empty selector, and nobody means by it that everything is theirs.
        let selector = selector.filter(|it| !it.selects_everything()).unwrap_or_else(Selector::nothing);
        Some(Workload { object, selector, selected })
    }

    /// Those of one namespace, or with an empty one of all.
    pub fn all(model: &'a Model, namespace: &str) -> Vec<Workload<'a>> {
        WORKLOADS.iter().flat_map(|(resource, _)| model.list(resource, namespace)).filter_map(Workload::of).collect()
    }

    /// Whether an object has no controller, and matches.
    pub fn claims(&self, other: &Object) -> bool {
        self.selected.iter().any(|resource| other.is(resource))
            && other.meta().controller().is_none()
            && other.namespace() == self.object.namespace()
            && self.selector.matches(other.meta().labels())
    }

    pub fn template_labels(&self) -> &'a Map {
        self.object["spec"]["template"].meta().labels()
    }

    /// How much an object looks made by this workload: by a reference, by its name, and by the template's labels.
    pub fn likeness(&self, other: &Object) -> (bool, usize, usize) {
        let refers = other.meta().owners().any(|owner| owner.uid() == self.object.uid());
        let is_named_after = other.name().strip_prefix(self.object.name()).is_some_and(|rest| rest.starts_with('-'));
        let (wanted, labels) = (self.template_labels(), other.meta().labels());
        let has_all = wanted.iter().all(|(key, value)| labels.get(key) == Some(value));
        (refers, if is_named_after { self.object.name().len() } else { 0 }, if has_all { wanted.len() } else { 0 })
    }
}

pub(super) fn is_workload(object: &Object) -> bool {
    WORKLOADS.iter().any(|(resource, _)| object.is(resource))
}
