//! What is wrong in a perturbed run, as measured by the clean ones.

mod excess;

use coracle_object::resources::{CONTROLLER_REVISIONS, JOBS, PVCS, PVS, SECRETS};
use coracle_object::{GroupResource, Value};

use super::clean::still_terminating;
use super::{Judge, Symptom};
use crate::baseline::{Baseline, Outcome, value_at};
use crate::plan::{Stage, Tolerance};
use crate::record::Record;
use crate::report::shortened;
use crate::state::{Change, Difference, Masks, Names, differences, differing, is_same_but_for_digits, show_path};
use crate::story::Step;

/// These record what has happened, or cannot be taken back.
static HISTORY: [&GroupResource; 4] = [&PVCS, &PVS, &JOBS, &CONTROLLER_REVISIONS];
const LONGEST_VALUE: usize = 120;

struct Comparison<'a> {
    stage: &'a Stage,
    tolerance: &'a Tolerance,
    record: &'a Record,
    outcome: &'a Outcome,
    names: &'a Names,
    masks: Masks,
    /// The resources of which there are more or fewer objects if a step is skipped.
    path_dependent: Vec<GroupResource>,
}

pub fn judge(
    stage: &Stage,
    story: &[Step],
    tolerance: &Tolerance,
    record: &Record,
    baseline: &Baseline,
) -> Vec<Symptom> {
    let Some(outcome) = baseline.outcome(story) else { return Vec::new() };
    let (names, mut masks, mut path_dependent) = (&baseline.names, outcome.masks.clone(), Vec::new());
    if let Tolerance::Skipped(without) = tolerance
        && let Some(other) = baseline.outcome(without)
    {
        masks.extend(&other.masks);
        for difference in differences(outcome.first(), other.first(), names) {
            masks.learn(&difference);
            if matches!(difference.change, Change::Count { .. }) {
                path_dependent.push(difference.id.resource);
            }
        }
    }
    let comparison = Comparison { stage, tolerance, record, outcome, names, masks, path_dependent };
    let mut symptoms = comparison.end_state();
    if !stage.step.is_deletion() && *tolerance != Tolerance::AtLeast {
        symptoms.extend([comparison.lost(), comparison.surplus(), comparison.broken_copies()].concat());
    }
    if comparison.is_plain_restart() {
        symptoms.extend(comparison.made_afresh());
    }
    symptoms
}

impl Comparison<'_> {
    fn is_plain_restart(&self) -> bool {
        self.stage.step == Step::Restart && self.stage.perturbation.is_none()
    }

    /// Against the clean state that is nearest.
    fn end_state(&self) -> Vec<Symptom> {
        let mut nearest: Option<Vec<Difference>> = None;
        for expected in self.outcome.states() {
            let mut found = differences(expected, &self.record.state, self.names);
            found.retain(|difference| !self.masks.hides(difference) && self.counts(difference));
            if found.is_empty() {
                return Vec::new();
            }
            if nearest.as_ref().is_none_or(|nearest| found.len() < nearest.len()) {
                nearest = Some(found);
            }
        }
        nearest.unwrap_or_default().iter().map(|difference| self.symptom(difference)).collect()
    }

    fn counts(&self, difference: &Difference) -> bool {
        let resource = &difference.id.resource;
        match (&difference.change, self.tolerance) {
            (_, Tolerance::Returned) if HISTORY.contains(&resource) => false,
            (Change::Count { .. }, Tolerance::Skipped(_)) => !self.path_dependent.contains(resource),
            (Change::Count { expected, actual }, Tolerance::AtLeast) => actual < expected,
            (Change::Count { expected, actual }, _) => actual > expected || !self.stage.step.is_deletion(),
            (Change::Field { .. }, Tolerance::AtMost) => false,
            (Change::Field { actual, .. }, Tolerance::AtLeast) => actual.is_none() && difference.object.is_sample,
            (Change::Field { path, .. }, Tolerance::Returned) if difference.object.is_sample => {
                path[0] == "metadata" && path[1] == "finalizers"
            }
            (Change::Field { path, expected, actual, .. }, Tolerance::Returned) => {
                let is_note = path.iter().any(|name| name == "labels" || name == "annotations");
                let is_revision_number = is_note && is_same_but_for_digits(*expected, *actual);
                path[0] != "status" && !is_revision_number
            }
            // A status may say more after trouble, or after a restart.
            (Change::Field { path, expected, .. }, _) => {
                path[0] != "status" || expected.is_some() || path.iter().any(|name| name == "conditions")
            }
        }
    }

    fn symptom(&self, difference: &Difference) -> Symptom {
        let object = difference.object;
        let usual = if self.is_plain_restart() { Judge::Restart } else { Judge::Differs };
        let (judge, detail) = match difference.change {
            Change::Count { expected, actual } if actual > expected && object.value.meta().is_terminating() => {
                return still_terminating(object, self.names);
            }
            Change::Count { expected: 0, .. } if self.stage.step.is_deletion() => {
                (Judge::Left, "is still there, and is gone in the clean run".to_owned())
            }
            Change::Count { actual: 0, .. } => (usual, "is missing".to_owned()),
            Change::Count { expected: 0, .. } => (usual, "exists, and does not in the clean run".to_owned()),
            Change::Count { expected, actual } => (usual, format!("numbers {actual}, and {expected} in the clean run")),
            Change::Field { path, expected, actual, .. } => {
                let is_secret = difference.id.resource == SECRETS && path[0] == "data";
                let detail = match (actual, expected) {
                    (Some(_), Some(_)) if is_secret => format!("has another {} than in the clean run", show_path(path)),
                    _ => {
                        let [actual, expected] = [actual, expected].map(|value| show(value, is_secret));
                        format!("has {} {actual}, and {expected} in the clean run", show_path(path))
                    }
                };
                (usual, detail)
            }
        };
        Symptom { is_about_sample: object.is_sample, may_heal: true, ..Symptom::new(judge, &difference.id, detail) }
    }

    fn broken_copies(&self) -> Vec<Symptom> {
        let value = |field| value_at(&self.record.state, self.names, field);
        let mut symptoms = Vec::new();
        for (original, copy) in &self.outcome.copies {
            if value(original).zip(value(copy)).is_some_and(|(one, other)| one != other) {
                let [path, source] = [copy, original].map(|(_, path)| show_path(path));
                let detail =
                    format!("has a {path} that differs from {source} of {}; in a clean run they are equal", original.0);
                symptoms.push(Symptom::new(Judge::Differs, &copy.0, detail));
            }
        }
        symptoms
    }

    /// What differs between runs is masked, but within one run a restart must leave it as it was.
    fn made_afresh(&self) -> Vec<Symptom> {
        let Some(before) = self.record.previous_rest() else { return Vec::new() };
        let mut symptoms = Vec::new();
        for (name, old) in before.judged().filter(|(_, object)| object.born > 0) {
            let Some(new) = self.record.state.objects.get(name) else { continue };
            let id = self.names.of(&old.id);
            let is_random = |path: &&Vec<_>| {
                let is_counter = is_same_but_for_digits(old.fields().get(*path), new.fields().get(*path));
                !["status", "metadata"].contains(&path[0].as_str())
                    && self.masks.values.contains(&(id.clone(), path.to_vec()))
                    && !(is_counter && self.record.counters.contains(&(old.id.clone(), path.to_vec())))
            };
            let has_new_template =
                old.fields() == new.fields() && old.value["spec"]["template"] != new.value["spec"]["template"];
            let detail = match differing(old.fields(), new.fields()).find(is_random) {
                _ if old.value.meta().uid() != new.value.meta().uid() => "was deleted and created again".to_owned(),
                Some(path) => format!("got a new {}", show_path(path)),
                None if has_new_template => "got a new .spec.template, which replaces its Pods".to_owned(),
                None => continue,
            };
            symptoms.push(Symptom::new(Judge::Restart, id, detail));
        }
        symptoms
    }
}

fn show(value: Option<&Value>, is_secret: bool) -> String {
    match value.map(Value::to_string) {
        None => "unset".to_owned(),
        Some(_) if is_secret => "set".to_owned(),
        Some(text) => shortened(text, LONGEST_VALUE),
    }
}
