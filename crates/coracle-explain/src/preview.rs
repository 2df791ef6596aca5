//! What a delete would do, worked out without doing it.

mod aftermath;
mod fates;
mod rehearsal;
mod turn;

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::resources::NAMESPACES;
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, value};
use coracle_ownership::{DeleteRequest, IMMORTAL_NAMESPACES, Propagation};
use rustc_hash::FxHashMap;

pub use self::aftermath::Consequence;
use self::rehearsal::Rehearsal;
use crate::outlook::policy_of;
use crate::{Cause, Id, Model, Object};

/// How many other orders of events are tried at most, and how many objects they may play through in all.
const MOST_ORDERS: usize = 200;
const MOST_OBJECTS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Deleted,
    /// It is to go, and something holds it that Kubernetes itself will not remove.
    Blocked,
    /// It stays, with no owner.
    Orphaned,
    /// An owner goes, and it stays for the sake of another.
    Kept,
    /// Only ever an alternative: in another order of events, the delete does not reach it.
    Untouched,
}

impl Fate {
    pub fn name(self) -> &'static str {
        match self {
            Fate::Deleted => "deleted",
            Fate::Blocked => "blocked",
            Fate::Orphaned => "orphaned",
            Fate::Kept => "kept",
            Fate::Untouched => "untouched",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub object: Id,
    pub fate: Fate,
    /// From 1. Objects with the same step go side by side.
    pub step: usize,
    /// The owner, Namespace or CRD that takes it along.
    pub because: Option<Id>,
    pub detail: String,
    /// What holds a blocked object.
    pub causes: Vec<Cause>,
    /// Its other fates, where controllers race.
    pub or_else: Vec<Fate>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    pub target: Id,
    pub policy: Propagation,
    /// Why the server would refuse. There are no effects then.
    pub refusal: Option<String>,
    /// In the order in which they happen.
    pub effects: Vec<Effect>,
    pub consequences: Vec<Consequence>,
    pub notes: Vec<String>,
}

/// With no `policy`, the object's finalizers or its kind's default decide, as in a request that names none.
pub fn preview(model: &Model, target: &Object, policy: Option<Propagation>, now: Timestamp) -> Preview {
    let target = model.stored_form(target);
    let request = DeleteRequest { propagation: policy, ..DeleteRequest::default() };
    let (effects, consequences, notes) = Default::default();
    let resolved = request.policy(target.meta(), policy_of(target));
    let mut preview = Preview { target: target.id(), policy: resolved, refusal: None, effects, consequences, notes };
    if target.is(&NAMESPACES) && IMMORTAL_NAMESPACES.contains(&target.name()) {
        preview.refusal = Some("this namespace may not be deleted".into());
        return preview;
    }
    let usual = Rehearsal::run(model, target, request, now, |_| true);
    let fates = usual.fates();
    let mut others = other_fates(model, target, request, now, &fates);
    let unreached =
        others.keys().filter(|uid| !fates.contains_key(*uid)).map(|uid| (uid, (Fate::Untouched, usize::MAX)));
    let mut order: Vec<_> = (fates.iter().map(|(uid, fate)| (uid, *fate)).chain(unreached))
        .filter_map(|(uid, (fate, round))| Some((round, model.get(uid)?, fate)))
        .collect();
    order.sort_by_key(|&(round, object, _)| (round, object.rank()));
    for (step, together) in order.chunk_by(|a, b| a.0 == b.0).enumerate() {
        preview.effects.extend(together.iter().map(|&(_, object, fate)| Effect {
            step: step + 1,
            or_else: others.remove(object.uid()).into_iter().flatten().collect(),
            ..usual.effect(object, fate)
        }));
    }
    preview.consequences = aftermath::consequences(&usual.outlook, &preview.effects);
    preview.notes = aftermath::notes(&usual.outlook, target, policy, &preview.effects);
    preview
}

/// Controllers work side by side, and the order matters where something is held for good or has a policy of its own.
/// So such a delete is played through again, with some objects slow to get their turn.
fn other_fates(
    model: &Model,
    target: &Object,
    request: DeleteRequest,
    now: Timestamp,
    usual: &BTreeMap<Str, (Fate, usize)>,
) -> BTreeMap<Str, BTreeSet<Fate>> {
    let has_policy = |uid: &Str| model.get(uid).is_some_and(|it| Propagation::asked_by(it.meta()).is_some());
    let may_race = usual.iter().any(|(uid, (fate, _))| *fate == Fate::Blocked || has_policy(uid));
    let orders = if may_race { (MOST_OBJECTS / usual.len()).clamp(2, MOST_ORDERS) } else { 0 };
    let mut others = BTreeMap::<_, BTreeSet<_>>::new();
    for seed in 0..orders {
        let (mut random, mut slowness) = (fastrand::Rng::with_seed(seed as u64), FxHashMap::<Str, u32>::default());
        let is_ready = |object: &Object| {
            let odds = *slowness.entry(object.uid().into()).or_insert_with(|| [1, 1, 2, 12][random.usize(..4)]);
            random.u32(..odds) == 0
        };
        let fates = Rehearsal::run(model, target, request, now, is_ready).fates();
        let fate = |fates: &BTreeMap<Str, (Fate, usize)>, uid: &Str| fates.get(uid).map_or(Fate::Untouched, |it| it.0);
        for uid in usual.keys().chain(fates.keys()).filter(|uid| fate(&fates, uid) != fate(usual, uid)) {
            others.entry(uid.clone()).or_default().insert(fate(&fates, uid));
        }
    }
    others
}

impl Preview {
    pub fn with_fate(&self, fate: Fate) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(move |effect| effect.fate == fate)
    }

    /// One list for each fate, each in order.
    pub fn to_value(&self) -> Value {
        let consequence = |it: &Consequence| it.object.to_value_with(value!({ "detail": &it.detail }));
        let mut value = value!({
            "target": self.target.to_value(),
            "policy": self.policy.name(),
            "refusal": self.refusal.as_ref(),
            "consequences": self.consequences.iter().map(consequence).collect::<Value>(),
            "notes": self.notes.clone(),
        });
        for fate in [Fate::Deleted, Fate::Blocked, Fate::Orphaned, Fate::Kept, Fate::Untouched] {
            value.set(fate.name(), self.with_fate(fate).map(Effect::to_value).collect::<Value>());
        }
        value
    }
}

impl Effect {
    /// Whether the object is to go, in whichever order the controllers work.
    pub fn is_doomed(&self) -> bool {
        self.or_else.iter().chain([&self.fate]).all(|fate| matches!(fate, Fate::Deleted | Fate::Blocked))
    }

    pub fn to_value(&self) -> Value {
        self.object.to_value_with(value!({
            "step": self.step,
            "because": self.because.as_ref().map(Id::to_value),
            "detail": &self.detail,
            "causes": (!self.causes.is_empty()).then(|| self.causes.iter().map(Cause::to_value).collect::<Value>()),
            "orElse": (!self.or_else.is_empty()).then(|| self.or_else.iter().map(|fate| fate.name()).collect::<Value>()),
        }))
    }
}
