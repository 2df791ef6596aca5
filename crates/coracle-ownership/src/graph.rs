//! What the garbage collector decides about one object, given its neighbours.

use coracle_object::text::unless_empty;
use coracle_object::{Meta, OwnerReference};

use crate::{FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Propagation};

/// A complete view of who owns what. Deciding on a partial one would collect live objects.
pub trait Graph {
    fn owner(&self, dependent: Meta, reference: OwnerReference) -> Owner<'_>;

    /// Every object with a reference to this UID.
    fn dependents(&self, uid: &str) -> impl Iterator<Item = Meta<'_>>;
}

/// Where an owner reference leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner<'a> {
    /// To an object with that kind, name and UID, in the dependent's namespace or in none.
    Present(Meta<'a>),
    Absent,
    /// Nowhere that can be looked at: the kind is not served, or is namespaced while the dependent is not.
    Unresolvable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<'a> {
    Keep,
    /// Kept, because nobody can tell whether one of its owners exists.
    Unresolved,
    /// Kept for another owner. It loses its references to these UIDs, which are sorted.
    Disown(Vec<&'a str>),
    Delete(Propagation),
    /// Deleted in the foreground, after its references have stopped blocking: it may close a cycle.
    BreakCycle,
    /// Terminating, and each of its dependents must first lose its reference.
    OrphanDependents,
    /// Terminating, and waiting for a blocking dependent.
    Blocked,
    /// Terminating, and the work that this finalizer stands for is done.
    Finalize(&'static str),
}

/// Where an owner of a namespaced or a cluster-scoped kind is looked for. A cluster-scoped dependent has no
/// namespace to look in.
pub fn owner_namespace(dependent: Meta<'_>, namespaced: bool) -> Option<&str> {
    if namespaced { unless_empty(dependent.namespace()) } else { Some("") }
}

/// Whether an object is being deleted in the foreground.
pub fn waits_for_dependents(meta: Meta) -> bool {
    meta.is_terminating() && meta.has_finalizer(FOREGROUND_FINALIZER)
}

/// Whether a foreground deletion of this owner waits for `dependent`.
pub fn blocks(dependent: Meta, owner_uid: &str) -> bool {
    dependent.owners().any(|reference| reference.uid() == owner_uid && reference.blocks_owner_deletion())
}

/// The collector's next step for an object.
pub fn judge<'a>(graph: &impl Graph, object: Meta<'a>) -> Verdict<'a> {
    if object.is_terminating() { judge_terminating(graph, object) } else { judge_live(graph, object) }
}

fn judge_terminating(graph: &impl Graph, object: Meta) -> Verdict<'static> {
    let mut dependents = graph.dependents(object.uid());
    match Propagation::asked_by(object) {
        Some(Propagation::Orphan) if dependents.next().is_some() => Verdict::OrphanDependents,
        Some(Propagation::Orphan) => Verdict::Finalize(ORPHAN_FINALIZER),
        Some(_) if dependents.any(|dependent| blocks(dependent, object.uid())) => Verdict::Blocked,
        Some(_) => Verdict::Finalize(FOREGROUND_FINALIZER),
        None => Verdict::Keep,
    }
}

fn judge_live<'a>(graph: &impl Graph, object: Meta<'a>) -> Verdict<'a> {
    let (mut held, mut awaited, mut lost) = (false, false, Vec::new());
    for reference in object.owners() {
        match graph.owner(object, reference) {
            Owner::Unresolvable => return Verdict::Unresolved,
            Owner::Present(owner) if !waits_for_dependents(owner) => held = true,
            owner => {
                awaited |= owner != Owner::Absent;
                lost.push(reference.uid());
            }
        }
    }
    if lost.is_empty() {
        return Verdict::Keep;
    }
    if held {
        lost.sort_unstable();
        return Verdict::Disown(lost);
    }
    let mut dependents = graph.dependents(object.uid()).peekable();
    if !awaited || dependents.peek().is_none() {
        Verdict::Delete(Propagation::asked_by(object).unwrap_or(Propagation::Background))
    } else if dependents.any(waits_for_dependents) {
        Verdict::BreakCycle
    } else {
        Verdict::Delete(Propagation::Foreground)
    }
}
