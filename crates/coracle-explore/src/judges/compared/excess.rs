//! What the operator has created or deleted more often than in a clean run, where that loses something.

use std::collections::BTreeMap;

use coracle_object::GroupResource;
use coracle_object::resources::{
    CONFIG_MAPS, DAEMON_SETS, DEPLOYMENTS, JOBS, NAMESPACES, PODS, PVCS, PVS, REPLICA_SETS, SECRETS, SERVICES,
    STATEFUL_SETS,
};

use super::Comparison;
use crate::judges::{Judge, Symptom};
use crate::plan::{Perturbation, Tolerance};
use crate::state::{Id, Object, State, differing};
use crate::story::Step;

/// Deleting one of these loses data, an address or running Pods, even if it is made again.
static COSTLY: [&GroupResource; 10] =
    [&PVCS, &PVS, &NAMESPACES, &SERVICES, &PODS, &JOBS, &STATEFUL_SETS, &DEPLOYMENTS, &DAEMON_SETS, &REPLICA_SETS];

impl Comparison<'_> {
    /// The objects that `select` finds more often in this run than in any clean one, with both numbers.
    fn excess(&self, select: impl Fn(&State) -> Vec<&Object>) -> Vec<(Id, usize, usize)> {
        let tally = |state: &State| {
            let mut counts: BTreeMap<Id, usize> = BTreeMap::new();
            select(state).iter().for_each(|object| *counts.entry(self.names.of(&object.id)).or_default() += 1);
            counts
        };
        let clean: Vec<_> = self.outcome.states().map(tally).collect();
        let most = |id: &Id| clean.iter().filter_map(|counts| counts.get(id).copied()).max().unwrap_or_default();
        let counts = tally(&self.record.state).into_iter().map(|(id, count)| (most(&id), id, count));
        counts
            .filter(|(most, id, count)| count > most && !self.masks.counts.contains(id))
            .map(|(most, id, count)| (id, count, most))
            .collect()
    }

    fn is_lagging(&self) -> bool {
        matches!(self.stage.perturbation, Some(Perturbation::WatchLags(_)))
    }

    pub(super) fn lost(&self) -> Vec<Symptom> {
        let mut lost = self.excess(|state| state.deleted.iter().filter(|object| is_a_loss(object, state)).collect());
        // An operator that has been told of an older spec, or of none between, rightly replaces more than otherwise.
        if *self.tolerance != Tolerance::Exact {
            let is_varied = self.stage.step == Step::Reapply;
            lost.retain(|(id, ..)| !is_varied && [&PVCS, &PVS].contains(&&id.resource));
        }
        // After a lost reply or a crash, the best that anyone can do with generated names is to trim the surplus.
        lost.retain(|(id, ..)| !is_generated(id) || self.is_lagging() || self.is_plain_restart());
        let symptom = |(id, count, most)| {
            Symptom::new(Judge::Lost, id, format!("was deleted {}, and {} in the clean run", times(count), times(most)))
        };
        lost.into_iter().map(symptom).collect()
    }

    /// A Job that is created twice runs twice. Other objects count if the operator only had to remember its own writes.
    pub(super) fn surplus(&self) -> Vec<Symptom> {
        if *self.tolerance != Tolerance::Exact
            || matches!(self.stage.perturbation, Some(Perturbation::StaleLists { .. }))
        {
            return Vec::new();
        }
        let mut surplus = self.excess(|state| state.created.iter().filter(|object| is_costly(object)).collect());
        surplus.retain(|(id, ..)| id.resource == JOBS || (is_generated(id) && self.is_lagging()));
        let symptom = |(id, count, most)| {
            Symptom::new(
                Judge::Surplus,
                id,
                format!("was created {}, and {} in the clean run", times(count), times(most)),
            )
        };
        surplus.into_iter().map(symptom).collect()
    }
}

fn is_generated(id: &Id) -> bool {
    id.key.as_str().contains('*')
}

fn is_costly(object: &Object) -> bool {
    object.is_custom || COSTLY.contains(&&object.id.resource)
}

/// A ConfigMap or Secret that is back with the same data has lost nothing.
fn is_a_loss(deleted: &Object, state: &State) -> bool {
    let has_other_data = |new: &Object| differing(deleted.fields(), new.fields()).any(|path| path[0] == "data");
    let holds_data = [&CONFIG_MAPS, &SECRETS].contains(&&deleted.id.resource);
    is_costly(deleted) || (holds_data && state.objects.get(&deleted.id).is_some_and(has_other_data))
}

fn times(count: usize) -> String {
    match count {
        0 => "never".to_owned(),
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{count} times"),
    }
}
