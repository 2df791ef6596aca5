//! Which of the command's writes each other write follows from.
//!
//! A controller acts on an object because it, its owner, its namespace or its claim has changed. So each write leaves its
//! cause as a mark on what it concerns, and a later write takes the latest cause among the marks that concern it.

use coracle_object::resources::*;
use coracle_object::{GroupResource, Str, Value};
use rustc_hash::FxHashMap;

use crate::Action;
use crate::record::{Record, action_of, is_bookkeeping, is_of_the_command, subject};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    /// By UID.
    Object(Str),
    /// A namespace, a Node or a CRD, by its resource and name. It concerns only the deletes of what is in it.
    Container(Str, Str),
    /// A namespace, and the name of a claim, or of a StatefulSet's claims without their ordinals.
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
        let was_going = write.change.previous.as_ref().is_some_and(|old| old.meta().is_terminating());
        let cause = match marks.get(&Mark::Object(object.meta().uid().into())) {
            _ if is_own => Some(*latest.insert(index)),
            Some(&cause) if was_going => Some(cause),
            _ => {
                marks_read(resource, object, action).iter().filter_map(|mark| marks.get(mark).copied()).max().or(latest)
            }
        };
        if let Some(cause) = cause {
            for mark in marks_left(resource, object, action) {
                marks.entry(mark).and_modify(|known| *known = cause.max(*known)).or_insert(cause);
            }
        }
        causes.push(cause);
    }
    causes
}

fn itself_and_owners(object: &Value) -> Vec<Mark> {
    let uids = object.meta().owners().map(|owner| owner.uid()).chain([object.meta().uid()]);
    uids.map(|uid| Mark::Object(uid.into())).collect()
}

fn marks_left(resource: &GroupResource, object: &Value, action: Action) -> Vec<Mark> {
    let (meta, spec, mut marks) = (object.meta(), &object["spec"], itself_and_owners(object));
    let claim = |name: &str| Mark::Claim(meta.namespace().into(), name.into());
    if *resource == PODS {
        let claims = spec["volumes"].items().iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
        marks.extend(claims.map(claim));
    } else if *resource == STATEFUL_SETS {
        let templates = spec["volumeClaimTemplates"].items().iter();
        marks.extend(templates.map(|template| claim(&format!("{}-{}", template.meta().name(), meta.name()))));
    } else if *resource == NODES || ([&NAMESPACES, &CRDS].contains(&resource) && action == Action::Delete) {
        marks.push(Mark::Container(resource.resource.clone(), meta.name().into()));
    }
    marks
}

fn marks_read(resource: &GroupResource, object: &Value, action: Action) -> Vec<Mark> {
    let (meta, spec, mut marks) = (object.meta(), &object["spec"], itself_and_owners(object));
    if *resource == PVCS {
        let stem = meta.name().rsplit_once('-').map(|(stem, _)| stem);
        marks.extend(
            stem.into_iter().chain([meta.name()]).map(|name| Mark::Claim(meta.namespace().into(), name.into())),
        );
    } else if *resource == PVS {
        marks.push(Mark::Object(spec["claimRef"]["uid"].to_str()));
    }
    if action == Action::Delete {
        let names = [(&NAMESPACES, meta.namespace()), (&CRDS, &resource.to_string()), (&NODES, spec["nodeName"].str())];
        marks.extend(names.map(|(container, name)| Mark::Container(container.resource.clone(), name.into())));
    }
    marks
}
