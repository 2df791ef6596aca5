//! Which of the command's writes each other write follows from.
//!
//! A controller acts on an object because it, its owner, its namespace or its volume's claim has changed. So a write's
//! cause is the latest one that has reached any of those, and it then reaches them in turn.

use coracle_object::resources::*;
use coracle_object::{GroupResource, Str, Value};
use rustc_hash::FxHashMap;

use crate::Action;
use crate::record::{Record, action_of, is_bookkeeping, is_of_the_command, subject};

/// What a cause can reach.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Object(Str),
    /// A namespace, a Node or a CRD, by its resource and name, through which a cause reaches what is in it.
    Container(Str, Str),
    /// A namespace and the name of a claim, which Pods know it by.
    Claim(Str, Str),
}

/// For each write, the place of the command's write that it follows from.
pub(crate) fn causes(record: &Record) -> Vec<Option<usize>> {
    let (mut marks, mut latest) = (FxHashMap::<Mark, usize>::default(), None);
    let mut causes = Vec::with_capacity(record.writes.len());
    for (index, write) in record.writes.iter().enumerate() {
        let (resource, object, action) = (&write.change.resource, subject(write), action_of(write));
        let is_own = is_of_the_command(write);
        if is_bookkeeping(resource, object, is_own) {
            causes.push(None);
            continue;
        }
        let own = Mark::Object(object.meta().uid().into());
        let was_going = write.change.previous.as_ref().is_some_and(|old| old.meta().is_terminating());
        let reached = |mark: &Mark| marks.get(mark).copied();
        let cause = match reached(&own) {
            _ if is_own => Some(*latest.insert(index)),
            Some(cause) if was_going => Some(cause),
            earlier => {
                let related = [neighbours(resource, object), containers(resource, object, action)].concat();
                related.iter().filter_map(reached).chain(earlier).max().or(latest)
            }
        };
        if let Some(cause) = cause {
            let is_container =
                [&NAMESPACES, &CRDS].contains(&resource) && action == Action::Delete || *resource == NODES;
            let container =
                is_container.then(|| Mark::Container(resource.resource.clone(), object.meta().name().into()));
            for mark in neighbours(resource, object).into_iter().chain([own]).chain(container) {
                marks.entry(mark).and_modify(|known| *known = cause.max(*known)).or_insert(cause);
            }
        }
        causes.push(cause);
    }
    causes
}

/// What acts on the object, and is acted on by it.
fn neighbours(resource: &GroupResource, object: &Value) -> Vec<Mark> {
    let (meta, spec) = (object.meta(), &object["spec"]);
    let mut marks: Vec<_> = meta.owners().map(|owner| Mark::Object(owner.uid().into())).collect();
    let claim = |name: &str| Mark::Claim(meta.namespace().into(), name.into());
    if *resource == PVCS {
        marks.push(claim(meta.name()));
    } else if *resource == PVS {
        marks.extend(spec["claimRef"]["uid"].as_str().map(|uid| Mark::Object(uid.into())));
    } else if *resource == PODS {
        marks.extend(
            spec["volumes"]
                .items()
                .iter()
                .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str())
                .map(claim),
        );
    }
    marks
}

/// What takes the object with it.
fn containers(resource: &GroupResource, object: &Value, action: Action) -> Vec<Mark> {
    let node = if *resource == PODS && object.meta().controller().is_none_or(|it| it.kind() == "DaemonSet") {
        object["spec"]["nodeName"].to_str()
    } else {
        Str::new()
    };
    let names = [(&NAMESPACES, object.meta().namespace().into()), (&CRDS, resource.to_string().into()), (&NODES, node)];
    let marks = names.into_iter().map(|(container, name)| Mark::Container(container.resource.clone(), name));
    marks.filter(|_| action == Action::Delete).collect()
}
