//! What the cluster's controllers would do next about one object.

use coracle_object::resources::NAMESPACES;
use coracle_object::{OwnerReference, Str};
use coracle_ownership::{
    DeleteRequest, Graph as _, NAMESPACE_FINALIZER, Owner, Propagation, Verdict, judge, needs_sweeping,
};

use crate::Object;
use crate::cause::{Cause, FinalizerWork};
use crate::holds::{awaited, emptying, of_grace, work_of};
use crate::overlay::{Overlay, is_collected};

/// A write, to the object with this UID.
pub(super) enum Move {
    Delete(Str, DeleteRequest, Via),
    Disown(Str, Vec<Str>),
    Unblock(Str),
    Finalize(Str, &'static str),
    /// A Namespace loses the finalizer in its spec.
    Emptied(Str),
}

/// What led to a delete, by UID.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Via {
    Request,
    Owner(Str),
    Container(Str),
}

fn asking(propagation: Propagation) -> DeleteRequest {
    DeleteRequest { propagation: Some(propagation), ..DeleteRequest::default() }
}

pub(super) fn moves(overlay: &Overlay, object: &Object) -> Vec<Move> {
    let mut moves = if is_collected(object) { collect(overlay, object) } else { Vec::new() };
    if !object.meta().is_terminating() {
        return moves;
    }
    let uid = Str::from(object.uid());
    if object.is(&NAMESPACES) && object["spec"]["finalizers"].strings().any(|it| it == NAMESPACE_FINALIZER) {
        let contents = awaited(overlay, object, emptying(overlay, object));
        if contents.is_empty() && overlay.unavailable_apis.is_empty() {
            moves.push(Move::Emptied(uid.clone()));
        }
        let doomed = contents.iter().filter(|content| needs_sweeping(content.meta()));
        moves.extend(
            doomed
                .map(|it| Move::Delete(it.uid().into(), asking(Propagation::Background), Via::Container(uid.clone()))),
        );
    }
    let works = object.meta().finalizers().filter_map(|finalizer| work_of(overlay, object, finalizer));
    for work in works.filter(|work| !matches!(work, FinalizerWork::Foreground | FinalizerWork::Orphan)) {
        let awaited = awaited(overlay, object, work);
        if awaited.is_empty() {
            moves.push(Move::Finalize(uid.clone(), work.finalizer()));
        }
        let doomed = awaited.iter().filter(|it| work == FinalizerWork::Definition && !it.meta().is_terminating());
        moves.extend(
            doomed.map(|it| Move::Delete(it.uid().into(), DeleteRequest::default(), Via::Container(uid.clone()))),
        );
    }
    if of_grace(overlay, object).is_some_and(|cause| !matches!(cause, Cause::DeadNode { .. })) {
        let stopped = DeleteRequest { grace_seconds: Some(0), ..DeleteRequest::default() };
        moves.push(Move::Delete(uid.clone(), stopped, Via::Owner(uid)));
    }
    moves
}

fn collect(overlay: &Overlay, object: &Object) -> Vec<Move> {
    let (uid, meta) = (Str::from(object.uid()), object.meta());
    let delete = |policy| {
        // An owner that was missing all along is not what brings this about.
        let is_doomed = |owner: &OwnerReference| match overlay.owner(meta, *owner) {
            Owner::Absent => overlay.changed.contains_key(owner.uid()),
            _ => true,
        };
        let owner = meta.owners().find(is_doomed).map_or("", |owner| owner.uid());
        Move::Delete(uid.clone(), asking(policy), Via::Owner(owner.into()))
    };
    match judge(overlay, meta) {
        Verdict::Keep | Verdict::Unresolved | Verdict::Blocked => Vec::new(),
        Verdict::Disown(lost) => vec![Move::Disown(uid, lost.into_iter().map(Str::from).collect())],
        Verdict::Delete(policy) => vec![delete(policy)],
        Verdict::BreakCycle => vec![Move::Unblock(uid.clone()), delete(Propagation::Foreground)],
        Verdict::OrphanDependents => overlay
            .referring_to(&uid)
            .map(|dependent| Move::Disown(dependent.uid().into(), vec![uid.clone()]))
            .collect(),
        Verdict::Finalize(finalizer) => vec![Move::Finalize(uid, finalizer)],
    }
}
