//! Shares a run out among the kinds.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::fields::{self, FieldId};
use super::generate::Generator;
use super::kinds::Kind;
use super::trial::Trial;

pub struct Plan<'a> {
    /// The trials of each kind, in the kinds' order.
    pub trials: Vec<Vec<Trial<'a>>>,
    pub field_count: usize,
    pub never_set: BTreeSet<FieldId>,
}

impl<'a> Plan<'a> {
    /// At least `count` trials, and up to one in a hundred more for fields that chance left out.
    pub fn new(kinds: &'a [Kind], count: usize, seed: u64) -> Plan<'a> {
        let never_set: BTreeSet<FieldId> = kinds.iter().flat_map(|kind| kind.routes.keys().cloned()).collect();
        let mut plan = Plan { trials: vec![Vec::new(); kinds.len()], field_count: never_set.len(), never_set };
        let mut rng = Rng::with_seed(seed);
        let mut generators: Vec<Generator> = kinds.iter().map(|kind| Generator::new(kind, rng.fork())).collect();
        let total_weight: f64 = kinds.iter().map(Kind::weight).sum();
        for (index, kind) in kinds.iter().enumerate() {
            let share = (count as f64 * kind.weight() / total_weight).ceil() as usize;
            (0..share).for_each(|_| plan.add(index, generators[index].trial()));
        }
        for _ in 0..count / 100 {
            let route =
                |field| kinds.iter().enumerate().find_map(|(index, kind)| Some((index, kind.routes.get(field)?)));
            let Some((index, routes)) = plan.never_set.first().and_then(route) else { break };
            plan.add(index, generators[index].trial_at(&routes[0], false));
        }
        plan
    }

    fn add(&mut self, index: usize, trial: Trial<'a>) {
        fields::cross_off(trial.kind.shape, &trial.object, &mut self.never_set);
        self.trials[index].push(trial);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::differ::kinds;

    #[test]
    fn a_full_run_sets_every_field_and_a_third_of_it_updates() {
        let kinds = kinds::load(&[], Default::default()).unwrap();
        let plan = Plan::new(&kinds, 20_000, 1);
        assert_eq!(plan.never_set, BTreeSet::new());
        let trials = plan.trials.concat();
        assert!(trials.iter().filter(|trial| trial.update.is_some()).count() * 3 >= trials.len());
    }

    #[test]
    fn a_seed_repeats_its_run() {
        let kinds = kinds::load(&["Service".to_owned(), "Job".to_owned()], Default::default()).unwrap();
        let run = |seed| Plan::new(&kinds, 50, seed).trials.concat().iter().map(Trial::describe).collect::<Vec<_>>();
        assert_eq!(run(7), run(7));
        assert_ne!(run(7), run(8));
    }
}
