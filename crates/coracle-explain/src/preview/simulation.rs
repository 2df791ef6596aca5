//! Plays a delete through: the API server, the collector and the controllers that remove finalizers each take their
//! turn, by `coracle-ownership`'s decisions, until nothing more happens.

use coracle_kubelet::claim_name;
use coracle_object::resources::{API_SERVICES, ATTRIBUTES_CLASSES, PODS, PVCS, PVS, SERVICE_CIDRS, SERVICES};
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, split_api_version};
use coracle_ownership::protection::attributes_classes;
use coracle_ownership::{
    DeleteRequest, Deletion, NAMESPACE_FINALIZER, holds_contents, plan_delete, references_without, removed_by_update,
    waits_for_dependents,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::outages::{Callee, Outage, callees, outages};
use super::turn::{Move, Via, moves};
use crate::overlay::{Overlay, policy_of};
use crate::{Gap, Model, Object, Refusal};

/// What the client asks for: one batch in each round.
#[derive(Clone, Copy)]
pub(super) struct Deletes<'a> {
    pub batches: &'a [Vec<&'a Object>],
    pub request: DeleteRequest,
    pub now: Timestamp,
}

impl<'a> Deletes<'a> {
    pub fn targets(self) -> impl Iterator<Item = &'a Object> {
        self.batches.iter().flatten().copied()
    }
}

pub(super) struct Simulation<'a> {
    pub overlay: Overlay<'a>,
    /// Each object that the delete concerns, with the round in which it was last changed.
    pub rounds: FxHashMap<Str, usize>,
    pub deleted_via: FxHashMap<Str, Via>,
    /// The owners whose dependents have been looked at.
    pub cascading: FxHashSet<Str>,
    /// The objects whose delete, or the removal of whose finalizer, a dead webhook has failed.
    pub refused: FxHashMap<Str, Refusal>,
    /// Those whose owner references it keeps the collector from changing.
    pub refused_edits: FxHashMap<Str, Refusal>,
    /// Whether a webhook or an API has died on the way, if only for a while.
    pub has_killed_a_server: bool,
    callees: Vec<Callee<'a>>,
    /// As of the end of the last round, since endpoints take a moment to follow their Pods.
    outages: Vec<Outage<'a>>,
    first_outages: Vec<Outage<'a>>,
    due: FxHashSet<Str>,
    round: usize,
    now: Timestamp,
}

impl<'a> Simulation<'a> {
    /// `is_ready` says whether an object gets its turn in a round. Those that do all decide on the same state.
    pub fn run(model: &'a Model, deletes: Deletes, mut is_ready: impl FnMut(&Object) -> bool) -> Simulation<'a> {
        let mut this = Simulation::new(model, deletes.now);
        let mut batches = deletes.batches.iter().filter(|batch| !batch.is_empty()).peekable();
        loop {
            for target in batches.next().into_iter().flatten() {
                this.request(target, deletes.request);
            }
            this.update_outages();
            if this.due.is_empty() && batches.peek().is_none() {
                return this;
            }
            this.round += 1;
            let due = std::mem::take(&mut this.due);
            let mut due: Vec<_> = due.iter().filter_map(|uid| this.overlay.get(uid)).collect();
            due.sort_by_key(|object| object.rank());
            let (ready, late): (Vec<_>, Vec<_>) = due.into_iter().partition(|object| is_ready(object));
            let decide = |object: &&Object| {
                let mut decided = moves(&this.overlay, object);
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
    }

    fn new(model: &'a Model, now: Timestamp) -> Simulation<'a> {
        let (overlay, callees) = (Overlay::of(model), callees(model));
        let outages = outages(&overlay, &callees);
        let (rounds, deleted_via, cascading, refused, refused_edits, due) = Default::default();
        Simulation {
            overlay,
            rounds,
            deleted_via,
            cascading,
            refused,
            refused_edits,
            has_killed_a_server: false,
            callees,
            first_outages: outages.clone(),
            outages,
            due,
            round: 0,
            now,
        }
    }

    fn request(&mut self, target: &Object, request: DeleteRequest) {
        let uid = Str::from(target.uid());
        if self.overlay.get(&uid).is_none() {
            return;
        }
        self.make(Move::Delete(uid.clone(), request, Via::Request));
        self.rounds.insert(uid.clone(), self.round);
        if !self.refused.contains_key(&uid) {
            self.wake_dependents(target);
            self.due.insert(uid);
        }
    }

    /// Those that the delete has brought about.
    pub fn new_outages(&self) -> impl Iterator<Item = &Outage<'a>> {
        self.outages.iter().filter(|outage| !self.first_outages.iter().any(|first| first.is_of(outage)))
    }

    fn update_outages(&mut self) {
        let (model, current) = (self.overlay.model, outages(&self.overlay, &self.callees));
        let earlier = std::mem::replace(&mut self.outages, current);
        let has_news = self.new_outages().next().is_some();
        self.has_killed_a_server |= has_news;

        let is_registered = |gap: &&Gap| {
            let (group, version) = split_api_version(&gap.what);
            let api = model.named(&API_SERVICES, "", &format!("{version}.{group}"));
            api.is_none_or(|api| self.overlay.get(api.uid()).is_some())
        };
        let mut apis: Vec<_> = model.catalog.failed.iter().filter(is_registered).cloned().collect();
        apis.extend(self.new_outages().filter_map(Outage::gap));
        let has_fewer_apis_down = apis.len() < self.overlay.unavailable_apis.len();
        self.overlay.unavailable_apis = apis;

        // Controllers try again, and get through once a dead server's registration has gone.
        if has_fewer_apis_down || earlier.iter().any(|old| !self.outages.iter().any(|it| it.is_of(old))) {
            self.due.extend(self.rounds.keys().cloned());
        }
    }

    fn refusal(&self, object: &Object, step: &Move) -> Option<Refusal> {
        let model = self.overlay.model;
        self.outages.iter().find_map(|outage| match step {
            Move::Delete(..) => outage.refusal(model, object, "DELETE", None),
            Move::Finalize(_, finalizer) => outage.refusal(model, object, "UPDATE", Some(finalizer)),
            Move::Disown(..) | Move::Unblock(_) => outage.refusal(model, object, "UPDATE", None),
            Move::Emptied(_) => outage.refusal_to_empty(model, object),
        })
    }

    fn make(&mut self, step: Move) {
        let (Move::Delete(uid, ..)
        | Move::Disown(uid, _)
        | Move::Unblock(uid)
        | Move::Finalize(uid, _)
        | Move::Emptied(uid)) = &step;
        let Some(old) = self.overlay.get(uid).cloned() else { return };
        if let Some(refusal) = self.refusal(&old, &step) {
            let is_removal = !matches!(step, Move::Disown(..) | Move::Unblock(_));
            let refused = if is_removal { &mut self.refused } else { &mut self.refused_edits };
            refused.insert(uid.clone(), refusal);
            self.rounds.entry(uid.clone()).or_insert(self.round);
            return;
        }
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
        self.refused.remove(old.uid());
        self.refused_edits.remove(old.uid());
        self.overlay.changed.insert(old.uid().into(), new);
        self.rounds.insert(old.uid().into(), self.round);
        self.due.insert(old.uid().into());
        if is_gone || starts_waiting {
            self.wake_dependents(old);
        }
        let waiting: Vec<Str> = waiting_for(&self.overlay, old).map(|object| object.uid().into()).collect();
        self.due.extend(waiting);
    }

    /// A foreground deletion that was already under way is followed down too.
    fn wake_dependents(&mut self, owner: &Object) {
        let mut owners = vec![Str::from(owner.uid())];
        self.cascading.extend(owners.clone());
        while let Some(owner) = owners.pop() {
            for dependent in self.overlay.referring_to(&owner) {
                self.due.insert(dependent.uid().into());
                if waits_for_dependents(dependent.meta()) && self.cascading.insert(dependent.uid().into()) {
                    owners.push(dependent.uid().into());
                }
            }
        }
    }
}

/// The terminating objects that a change to this one may set free.
fn waiting_for<'a>(overlay: &'a Overlay, object: &'a Object) -> impl Iterator<Item = &'a Object> {
    let owners = object.meta().owners().filter_map(|owner| overlay.get(owner.uid()));
    let claims = object["spec"]["volumes"].items().iter().filter(|_| object.is(&PODS)).filter_map(|volume| {
        let name = claim_name(object, volume)?;
        overlay.named(&PVCS, object.namespace(), &name)
    });
    let volume = overlay.named(&PVS, "", object["spec"]["volumeName"].str()).filter(|_| object.is(&PVCS));
    let classes = attributes_classes(object).filter_map(|name| overlay.named(&ATTRIBUTES_CLASSES, "", name));
    let ranges = overlay.list(&SERVICE_CIDRS, "").filter(|_| object.is(&SERVICES));
    let all = owners.chain(overlay.containers(object)).chain(claims).chain(volume).chain(classes).chain(ranges);
    all.filter(|other| other.meta().is_terminating())
}
