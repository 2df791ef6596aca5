//! The property that a preview names exactly what the real delete then removes, orphans or leaves blocked.
//!
//! Each seed makes a graph of its own, with cycles, several owners, finalizers, claims, running workloads,
//! cluster-scoped and custom objects, and a deletion that is already under way.

mod census;
mod graph;
mod owners;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use coracle_object::Value;

use self::census::Census;
use crate::objects::object;
use crate::{Room, Stage};

const POLICIES: [&str; 3] = ["Background", "Foreground", "Orphan"];
const FATES: [&str; 5] = ["deleted", "blocked", "orphaned", "kept", "untouched"];

pub struct Trial<'a> {
    pub room: Room<'a>,
    pub target: Value,
    pub policy: &'static str,
    /// A delete that is made before the preview.
    earlier: Option<(Value, &'static str)>,
    /// The `apiVersion` of its custom kind, if it has one.
    pub widgets: Option<String>,
}

/// What differs from one cluster to another.
pub trait Examiner {
    /// Nodes with a kubelet. There is also one without.
    fn live_nodes(&self) -> Vec<&str>;

    /// Returns once the controllers have nothing left to do. `has_changed` says whether anything has since it was last
    /// called.
    fn settle(&self, trials: &[Trial], has_changed: &mut dyn FnMut() -> Result<bool>) -> Result<()>;

    /// Each trial's preview, in its JSON form.
    fn previews(&self, trials: &[&Trial]) -> Result<Vec<Value>>;
}

/// How many objects were foretold each fate. Under `racing` are those for which the preview named more than one.
pub type Tally = BTreeMap<&'static str, usize>;

pub fn run(stage: &Stage, seeds: Range<u64>, examiner: &impl Examiner) -> Result<Tally> {
    stage.room("trials")?.apply(&object("v1", "Node", "dead"))?;
    let nodes = [examiner.live_nodes(), vec!["dead"]].concat();
    let trials: Vec<_> = seeds.map(|seed| graph::grow(stage, seed, &nodes)).collect::<Result<_>>()?;
    let tally = hold(stage, &trials, examiner)?;
    let racing = tally.get("racing").copied().unwrap_or(0);
    ensure!(FATES.iter().all(|fate| tally.contains_key(fate)), "too few seeds to show every fate: {tally:?}");
    ensure!(racing * 10 < tally["deleted"], "the previews leave too much open: {tally:?}");
    Ok(tally)
}

/// One trial for each kind that owns others, and each policy.
pub fn run_every_owner(stage: &Stage, examiner: &impl Examiner) -> Result<Tally> {
    hold(stage, &owners::set_up(stage)?, examiner)
}

/// Previews each trial's delete, makes it, and compares.
fn hold(stage: &Stage, trials: &[Trial], examiner: &impl Examiner) -> Result<Tally> {
    let settled = || {
        let mut last = Census::new();
        let mut has_changed = || census::take(stage, trials).map(|now| std::mem::replace(&mut last, now) != last);
        examiner.settle(trials, &mut has_changed).and_then(|()| census::take(stage, trials))
    };
    settled()?;
    for trial in trials {
        trial.earlier.iter().try_for_each(|(object, policy)| trial.room.delete(object, policy))?;
    }
    let before = settled()?;
    let due: Vec<_> = trials.iter().filter(|trial| before.contains_key(trial.target.meta().uid())).collect();
    let previews = examiner.previews(&due)?;
    ensure!(census::take(stage, trials)? == before, "something changed during the previews");
    due.iter().try_for_each(|trial| trial.room.delete(&trial.target, trial.policy))?;
    let after = settled()?;

    let mut tally = Tally::new();
    let failures: Vec<_> = due
        .iter()
        .zip(&previews)
        .filter_map(|(trial, preview)| compare(trial, preview, &before, &after, &mut tally))
        .collect();
    ensure!(failures.is_empty(), "{} of {} previews were wrong:\n{}", failures.len(), due.len(), failures.join("\n"));
    Ok(tally)
}

/// A table of the trial's objects, if the preview was wrong about any.
fn compare(trial: &Trial, preview: &Value, before: &Census, after: &Census, tally: &mut Tally) -> Option<String> {
    let named =
        FATES.iter().flat_map(|fate| preview[*fate].items().iter().map(move |it| (it["uid"].str(), (*fate, it))));
    // A Service's Endpoints go by no reference.
    let following = preview["consequences"].items().iter().filter(|it| it["kind"] == "Endpoints");
    let named = named.chain(following.map(|it| (it["uid"].str(), ("deleted", it))));
    let mut named: BTreeMap<_, _> = named.filter(|(_, (_, effect))| effect["kind"] != "Event").collect();
    let is_emptying =
        after.values().any(|it| it.name == format!("namespaces/{}", trial.room.name) && it.is_terminating);
    let mut table = format!("{} deletes {} with {}\n", trial.room.name, trial.target.meta().name(), trial.policy);
    let mut is_right = true;
    for (uid, was) in before.iter().filter(|(_, entry)| entry.belongs_to(trial)) {
        let (fate, effect) = named.remove(uid.as_str()).unwrap_or(("untouched", Value::null()));
        let (others, is) = (&effect["orElse"], after.get(uid));
        let is_met = others.strings().chain([fate]).any(|fate| was.meets(fate, is, is_emptying));
        *tally.entry(if others.is_zero() { fate } else { "racing" }).or_default() += 1;
        is_right &= is_met;
        let state = |it: &census::Entry| format!("terminating={} {} {:?}", it.is_terminating, it.finalizers, it.owners);
        let (mark, end) = (if is_met { " " } else { "✗" }, is.map_or("gone".into(), state));
        table += &format!("{mark} {}: {} → {end}; foretold {fate} or {others}\n", was.name, state(was));
    }
    (!is_right || !named.is_empty()).then(|| format!("{table}  named, and not of this trial: {:?}", named.values()))
}
