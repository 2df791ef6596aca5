//! What a delete would do, worked out without doing it.
//!
//! Start at `preview` below. `simulation` runs the delete, `fates` reads the result, and `breakage` finds what is
//! left broken.

mod aftermath;
mod breakage;
mod fates;
mod outages;
mod simulation;
mod turn;

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::resources::NAMESPACES;
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, value};
use coracle_ownership::{DeleteRequest, IMMORTAL_NAMESPACES, Propagation};
use rustc_hash::FxHashMap;

pub use self::aftermath::Consequence;
pub use self::breakage::Breakage;
pub(crate) use self::outages::callees;
use self::simulation::{Deletes, Simulation};
use crate::overlay::policy_of;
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
    pub breaks: Vec<Breakage>,
    pub notes: Vec<String>,
}

/// The model must have been through [`Source::load_for_preview`](crate::Source::load_for_preview).
///
/// With no `policy`, the object's finalizers or its kind's default decide, as in a request that names none.
pub fn preview(model: &Model, target: &Object, policy: Option<Propagation>, now: Timestamp) -> Preview {
    let target = model.stored_form(target);
    let request = DeleteRequest { propagation: policy, ..DeleteRequest::default() };
    let empty = Preview::empty(target.id(), request.policy(target.meta(), policy_of(target)));
    if target.is(&NAMESPACES) && IMMORTAL_NAMESPACES.contains(&target.name()) {
        return Preview { refusal: Some("this namespace may not be deleted".into()), ..empty };
    }
    fill(empty, model, Deletes { batches: &[vec![target]], request, now })
}

/// The deletes of a client that goes through these batches in order, and waits for none of them to finish.
pub(crate) fn play(
    model: &Model,
    target: Id,
    batches: &[Vec<&Object>],
    policy: Propagation,
    now: Timestamp,
) -> Preview {
    let request = DeleteRequest { propagation: Some(policy), ..DeleteRequest::default() };
    fill(Preview::empty(target, policy), model, Deletes { batches, request, now })
}

fn fill(mut preview: Preview, model: &Model, deletes: Deletes) -> Preview {
    let usual = Simulation::run(model, deletes, |_| true);
    let fates = usual.fates();
    let mut others = other_fates(model, deletes, usual.has_killed_a_server, &fates);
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
    preview.consequences = aftermath::consequences(&usual.overlay, &preview.effects);
    preview.breaks = breakage::breakages(&usual, &preview.effects);
    if let Some(target) = deletes.targets().find(|it| preview.target.uid == it.uid()) {
        preview.notes = aftermath::notes_on_target(&usual.overlay, target, deletes.request.propagation);
    }
    preview.notes.extend(aftermath::notes(&usual.overlay, &preview.effects));
    preview
}

/// Controllers work side by side, and the order matters where something is held for good or has a policy of its own, or
/// where a webhook dies on the way. So such a delete is played through again, with some objects slow to get their turn.
fn other_fates(
    model: &Model,
    deletes: Deletes,
    kills_a_server: bool,
    usual: &BTreeMap<Str, (Fate, usize)>,
) -> BTreeMap<Str, BTreeSet<Fate>> {
    let has_policy = |uid: &Str| model.get(uid).is_some_and(|it| Propagation::asked_by(it.meta()).is_some());
    let may_race = kills_a_server || usual.iter().any(|(uid, (fate, _))| *fate == Fate::Blocked || has_policy(uid));
    let orders = if may_race { (MOST_OBJECTS / usual.len().max(1)).clamp(2, MOST_ORDERS) } else { 0 };
    let mut others = BTreeMap::<_, BTreeSet<_>>::new();
    for seed in 0..orders {
        let (mut random, mut slowness) = (fastrand::Rng::with_seed(seed as u64), FxHashMap::<Str, u32>::default());
        let is_ready = |object: &Object| {
            let odds = *slowness.entry(object.uid().into()).or_insert_with(|| [1, 1, 2, 12][random.usize(..4)]);
            random.u32(..odds) == 0
        };
        let fates = Simulation::run(model, deletes, is_ready).fates();
        let fate = |fates: &BTreeMap<Str, (Fate, usize)>, uid: &Str| fates.get(uid).map_or(Fate::Untouched, |it| it.0);
        for uid in usual.keys().chain(fates.keys()).filter(|uid| fate(&fates, uid) != fate(usual, uid)) {
            others.entry(uid.clone()).or_default().insert(fate(&fates, uid));
        }
    }
    others
}

impl Preview {
    fn empty(target: Id, policy: Propagation) -> Preview {
        let (effects, consequences, breaks, notes) = Default::default();
        Preview { target, policy, refusal: None, effects, consequences, breaks, notes }
    }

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
            "breaks": self.breaks.iter().map(Breakage::to_value).collect::<Value>(),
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
