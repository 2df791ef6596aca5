//! Plays a delete through: the API server, the collector and the controllers that remove finalizers each take their
//! turn, by `coracle-ownership`'s decisions, until nothing more happens.

use coracle_object::resources::{ATTRIBUTES_CLASSES, CLAIMS, PODS, SERVICE_RANGES, SERVICES, VOLUMES};
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value};
use coracle_ownership::protection::attributes_classes;
use coracle_ownership::{
    DeleteRequest, Deletion, NAMESPACE_FINALIZER, holds_contents, plan_delete, references_without, removed_by_update,
    waits_for_dependents,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::turn::{Move, Via, moves};
use crate::outlook::{Outlook, policy_of};
use crate::{Model, Object};

pub(super) struct Rehearsal<'a> {
    pub outlook: Outlook<'a>,
    /// Each object that the delete concerns, with the round in which it was last changed.
    pub rounds: FxHashMap<Str, usize>,
    pub deleted_via: FxHashMap<Str, Via>,
    /// The owners whose dependents have been looked at.
    pub cascading: FxHashSet<Str>,
    due: FxHashSet<Str>,
    round: usize,
    now: Timestamp,
}

impl<'a> Rehearsal<'a> {
    /// `is_ready` says whether an object gets its turn in a round. Those that do all decide on the same state.
    pub fn run(
        model: &'a Model,
        target: &Object,
        request: DeleteRequest,
        now: Timestamp,
        mut is_ready: impl FnMut(&Object) -> bool,
    ) -> Rehearsal<'a> {
        let (rounds, deleted_via, cascading, due) = Default::default();
        let mut this = Rehearsal { outlook: Outlook::of(model), rounds, deleted_via, cascading, due, round: 0, now };
        this.make(Move::Delete(target.uid().into(), request, Via::Request));
        this.wake_dependents(target);
        this.due.insert(target.uid().into());
        this.rounds.insert(target.uid().into(), 0);
        while !this.due.is_empty() {
            this.round += 1;
            let due = std::mem::take(&mut this.due);
            let mut due: Vec<_> = due.iter().filter_map(|uid| this.outlook.get(uid)).collect();
            due.sort_by_key(|object| object.rank());
            let (ready, late): (Vec<_>, Vec<_>) = due.into_iter().partition(|object| is_ready(object));
            let decide = |object: &&Object| {
                let mut decided = moves(&this.outlook, object);
                // The delete that follows an unblocking can lose to that very write, and is then judged afresh.
                let still_blocks = object.meta().owners().any(|owner| owner.blocks_owner_deletion());
                if matches!(decided.first(), Some(Move::Unblock(_))) && still_blocks && !is_ready(object) {
                    decided.truncate(1);
                }
                decided
            };
            let decided: Vec<_> = ready.iter().flat_map(decide).collect();
            for object in ready.iter().chain(&late) {
                this.rounds.entry(object.uid().into()).or_insert(this.round);
            }
            this.due = late.iter().map(|object| object.uid().into()).collect();
            decided.into_iter().for_each(|step| this.make(step));
        }
        this
    }

    fn make(&mut self, step: Move) {
        let (Move::Delete(uid, ..)
        | Move::Disown(uid, _)
        | Move::Unblock(uid)
        | Move::Finalize(uid, _)
        | Move::Emptied(uid)) = &step;
        let Some(old) = self.outlook.get(uid).cloned() else { return };
        let mut new = old.value.clone();
        match step {
            Move::Delete(uid, request, via) => {
                if !old.meta().is_terminating() || via == Via::Request {
                    self.deleted_via.insert(uid, via);
                }
                return match plan_delete(&old.resource.name, &old, &request, policy_of(&old), self.now) {
                    Deletion::Unchanged => {}
                    Deletion::Mark(marked) => self.commit(&old, Some(marked)),
                    Deletion::Remove(_) => self.commit(&old, None),
                };
            }
            Move::Disown(_, lost) => {
                let kept = references_without(old.meta(), |owner| lost.iter().any(|uid| uid == owner.uid()));
                new["metadata"].set("ownerReferences", kept);
            }
            Move::Unblock(_) => new["metadata"]["ownerReferences"].edit_items(|it| it.set("blockOwnerDeletion", false)),
            Move::Finalize(_, finalizer) => new["metadata"]["finalizers"].items_mut().retain(|it| *it != finalizer),
            Move::Emptied(_) => {
                new["spec"]["finalizers"].items_mut().retain(|it| *it != NAMESPACE_FINALIZER);
            }
        }
        let goes = removed_by_update(&old, &new) && !holds_contents(&old.resource.name, &new);
        self.commit(&old, (!goes).then_some(new));
    }

    fn commit(&mut self, old: &Object, new: Option<Value>) {
        let new = new.map(|value| Object { resource: old.resource.clone(), value });
        let is_gone = new.is_none();
        let starts_waiting =
            new.as_ref().is_some_and(|new| waits_for_dependents(new.meta())) && !waits_for_dependents(old.meta());
        self.outlook.changed.insert(old.uid().into(), new);
        self.rounds.insert(old.uid().into(), self.round);
        self.due.insert(old.uid().into());
        if is_gone || starts_waiting {
            self.wake_dependents(old);
        }
        let waiting: Vec<Str> = waiting_for(&self.outlook, old).map(|object| object.uid().into()).collect();
        self.due.extend(waiting);
    }

    /// A foreground deletion that was already under way is followed down too.
    fn wake_dependents(&mut self, owner: &Object) {
        let mut owners = vec![Str::from(owner.uid())];
        self.cascading.extend(owners.clone());
        while let Some(owner) = owners.pop() {
            for dependent in self.outlook.referring_to(&owner) {
                self.due.insert(dependent.uid().into());
                if waits_for_dependents(dependent.meta()) && self.cascading.insert(dependent.uid().into()) {
                    owners.push(dependent.uid().into());
                }
            }
        }
    }
}

/// The terminating objects that a change to this one may set free.
fn waiting_for<'a>(outlook: &'a Outlook, object: &'a Object) -> impl Iterator<Item = &'a Object> {
    let owners = object.meta().owners().filter_map(|owner| outlook.get(owner.uid()));
    let claims = object["spec"]["volumes"].items().iter().filter(|_| object.is(&PODS)).filter_map(|volume| {
        let ephemeral = || format!("{}-{}", object.name(), volume["name"].str());
        let name = volume["persistentVolumeClaim"]["claimName"].as_str().map_or_else(ephemeral, str::to_owned);
        outlook.named(&CLAIMS, object.namespace(), &name)
    });
    let volume = outlook.named(&VOLUMES, "", object["spec"]["volumeName"].str()).filter(|_| object.is(&CLAIMS));
    let classes = attributes_classes(object).filter_map(|name| outlook.named(&ATTRIBUTES_CLASSES, "", name));
    let ranges = outlook.list(&SERVICE_RANGES, "").filter(|_| object.is(&SERVICES));
    let all = owners.chain(outlook.containers(object)).chain(claims).chain(volume).chain(classes).chain(ranges);
    all.filter(|other| other.meta().is_terminating())
}
