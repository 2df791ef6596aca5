//! The plans in which something happens to one of the operator's writes.

use std::collections::BTreeMap;

use coracle_object::Key;

use super::{Place, Planner, Priority};
use crate::plan::{Check, Perturbation, Target, Tolerance, WriteFault};
use crate::record::{Actor, Record};
use crate::state::without_generated_part;
use crate::story::{Step, followed_by};

/// Of many writes of one sort in a step, this many of the first are tried, and the last.
const FIRST_REPEATS: usize = 2;

impl Planner<'_> {
    pub(super) fn writes(&mut self, place: &Place) {
        let runs: Vec<_> = place.records.iter().map(|record| self.targets(record, place.stage())).collect();
        let mut targets: Vec<&(Target, bool)> = Vec::new();
        for target in runs.iter().flatten() {
            // A write that only some clean runs make comes of a race, and would be missed as often.
            let is_usual = runs.iter().all(|run| run.iter().any(|(own, _)| *own == target.0));
            if (is_usual || !self.prunes) && !targets.iter().any(|(known, _)| *known == target.0) {
                targets.push(target);
            }
        }
        for (target, is_conditional) in &targets {
            let next = Target { nth: target.nth + 1, ..target.clone() };
            if !self.prunes || target.nth <= FIRST_REPEATS || !targets.iter().any(|(other, _)| *other == next) {
                self.write_faults(place, target, *is_conditional);
            }
        }
    }

    /// The operator's writes in a step, and whether each names the resourceVersion that it expects.
    fn targets(&self, record: &Record, stage: usize) -> Vec<(Target, bool)> {
        let mut counts: BTreeMap<Target, usize> = BTreeMap::new();
        let mut targets = Vec::new();
        for write in record.writes_in(stage).filter(|write| write.actor == Actor::Operator) {
            let Some(request) = write.request.as_ref().filter(|request| request.is_first_change) else { continue };
            let mut id = self.baseline.names.of(&without_generated_part(&write.id, write.object()));
            if request.verb == "deletecollection" {
                id.key = Key::new(id.key.namespace(), "*");
            }
            let sort = Target { verb: request.verb.clone(), subresource: request.subresource.clone(), id, nth: 0 };
            let count = counts.entry(sort.clone()).or_default();
            *count += 1;
            targets.push((Target { nth: *count, ..sort }, request.is_conditional));
        }
        targets
    }

    fn write_faults(&mut self, place: &Place, target: &Target, is_conditional: bool) {
        let at = |write_fault| Perturbation::At(target.clone(), write_fault);
        let named = |kind: &str| format!("{kind}:{}", target.name());
        // The other deletions make much the same writes as the plain one.
        if matches!(place.step, Step::DeleteInForeground | Step::DeleteNamespace) {
            return self.add(Priority::Low, "crash", place.perturbed(&named("crash"), at(WriteFault::Crash)));
        }
        // A status is usually worked out afresh, whatever became of the last one.
        let (usual, less) = match target.subresource == "status" && target.nth > 1 {
            true => (Priority::Low, Priority::Low),
            false => (Priority::High, Priority::Middle),
        };
        // Whatever an operator deletes while it updates, it can no longer learn from after a crash.
        let kind = if target.verb == "delete" { "crash-after-delete" } else { "crash" };
        self.add(usual, kind, place.perturbed(&named("crash"), at(WriteFault::Crash)));
        let priority = if target.verb == "create" { usual } else { Priority::Low };
        self.add(priority, "lost-reply", place.perturbed(&named("lost-reply"), at(WriteFault::LostReply)));
        self.add(less, "server-error", place.perturbed(&named("server-error"), at(WriteFault::ServerError)));
        if is_conditional {
            self.add(less, "conflict", place.perturbed(&named("conflict"), at(WriteFault::Conflict)));
        }

        let stays_down =
            |kind: &str| place.before(&named(kind), 2).then(place.step, Some(at(WriteFault::Crash)), Check::Postponed);
        if let Some((next, check)) = self.next_apply(place) {
            self.add(Priority::Low, "crash-until-next", stays_down("crash-until-next").then(next, None, check));
        }
        let deleted = followed_by(&self.samples.opening(), Step::Delete);
        if matches!(place.step, Step::Apply(_)) && self.baseline.outcome(&deleted).is_some() {
            let check = Check::Like(deleted, Tolerance::AtMost);
            self.add(less, "crash-until-deleted", stays_down("crash-until-deleted").then(Step::Delete, None, check));
        }
    }
}
