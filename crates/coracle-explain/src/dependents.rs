//! The one rule for "whose is this", which `tree`, `history` and `--reap` share.
//!
//! A workload's dependents are the objects that it controls, and those that match its selector and have no controller:
//! never one that something else controls. A Deployment's Pods are those that its ReplicaSets, so found, control, and
//! the matching Pods with no controller. Other owners have only references to go by.

pub(crate) mod overlap;
mod workload;

use coracle_object::resources::{DEPLOYMENTS, PODS, REPLICA_SETS};
use rustc_hash::FxHashSet;

pub(crate) use self::workload::{Workload, resources};
use crate::{DEEPEST, Lookup, Model, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    Controller,
    /// An owner reference that is not the controller's.
    Reference,
    /// No reference at all: the match rests on the selector alone.
    Selector,
}

impl Tie {
    pub fn name(self) -> &'static str {
        match self {
            Tie::Controller => "controller",
            Tie::Reference => "reference",
            Tie::Selector => "selector",
        }
    }
}

/// A dependent, with its own.
pub(crate) struct Member<'a> {
    pub object: &'a Object,
    pub tie: Tie,
    pub dependents: Vec<Member<'a>>,
    /// Its dependents are given where it first appears.
    pub is_repeat: bool,
}

pub(crate) fn dependents_of<'a>(model: &'a Model, owner: &'a Object) -> Vec<Member<'a>> {
    let mut seen = FxHashSet::from_iter([owner.uid()]);
    members(model, owner, direct(model, owner, None), &mut seen, 0)
}

type Tied<'a> = (&'a Object, Tie);

fn members<'a>(
    model: &'a Model,
    owner: &'a Object,
    mut tied: Vec<Tied<'a>>,
    seen: &mut FxHashSet<&'a str>,
    depth: usize,
) -> Vec<Member<'a>> {
    tied.sort_by_key(|(object, _)| (object.is(&PODS), object.rank()));
    let is_deployment = owner.is(&DEPLOYMENTS);
    let is_loose_pod = |(object, tie): &Tied| is_deployment && *tie == Tie::Selector && object.is(&PODS);
    let (mut loose, tied): (Vec<_>, Vec<_>) = tied.into_iter().partition(is_loose_pod);
    let mut member = |(object, tie): Tied<'a>, offered: Option<&mut Vec<Tied<'a>>>| {
        let is_repeat = !seen.insert(object.uid());
        let below = if is_repeat || depth >= DEEPEST { Vec::new() } else { direct(model, object, offered) };
        Member { object, tie, dependents: members(model, object, below, seen, depth + 1), is_repeat }
    };
    let mut all: Vec<_> = tied
        .into_iter()
        .map(|it| member(it, (is_deployment && it.0.is(&REPLICA_SETS)).then_some(&mut loose)))
        .collect();
    all.extend(loose.into_iter().map(|it| member(it, None)));
    all
}

/// A Deployment's ReplicaSet takes by its selector only from the Pods that the Deployment has `offered`.
fn direct<'a>(model: &'a Model, owner: &'a Object, offered: Option<&mut Vec<Tied<'a>>>) -> Vec<Tied<'a>> {
    let workload = Workload::of(owner);
    let referring = model.dependents(owner.uid()).filter_map(|object| Some((object, tie(model, owner, object)?)));
    let mut tied: Vec<_> = referring.collect();
    let Some(workload) = workload else { return tied };
    let is_loose = |object: &Object| workload.claims(object) && tie(model, owner, object).is_none();
    match offered {
        Some(offered) => tied.extend(offered.extract_if(.., |(pod, _)| is_loose(pod))),
        None => {
            let candidates = workload.selected.iter().flat_map(|resource| model.list(resource, owner.namespace()));
            tied.extend(candidates.filter(|object| is_loose(object)).map(|object| (object, Tie::Selector)));
        }
    }
    tied
}

/// How references tie an object to an owner.
fn tie(model: &Model, owner: &Object, object: &Object) -> Option<Tie> {
    let meta = object.meta();
    let reference = meta.owners().filter(|it| it.uid() == owner.uid()).max_by_key(|it| it.is_controller())?;
    // An old cluster's references name versions that are gone, and still say whose an object is.
    let is_valid = match model.owner(meta, reference) {
        Lookup::Present(_) => true,
        Lookup::Unserved => ["", object.namespace()].contains(&owner.namespace()),
        _ => false,
    };
    match meta.controller() {
        _ if !is_valid => None,
        Some(_) if reference.is_controller() => Some(Tie::Controller),
        Some(_) if workload::is_workload(owner) => None,
        _ => Some(Tie::Reference),
    }
}

/// The workloads that have an object by their selectors alone. A Deployment is left to the ReplicaSet between them.
pub(crate) fn claimants<'a>(model: &'a Model, object: &Object) -> Vec<&'a Object> {
    if object.meta().controller().is_some() || !resources().any(|resource| object.is(resource)) {
        return Vec::new();
    }
    let all = Workload::all(model, object.namespace());
    let claiming: Vec<_> =
        all.iter().filter(|it| it.claims(object) && tie(model, it.object, object).is_none()).collect();
    let has_between = |above: &Workload| {
        claiming.iter().any(|it| above.claims(it.object) || tie(model, above.object, it.object).is_some())
    };
    claiming.iter().filter(|it| !has_between(it)).map(|it| it.object).collect()
}

/// The family in one list, each object before its owner.
pub(crate) fn flatten<'m, 'a>(members: &'m [Member<'a>], into: &mut Vec<&'m Member<'a>>) {
    for member in members.iter().filter(|member| !member.is_repeat) {
        flatten(&member.dependents, into);
        into.push(member);
    }
}
