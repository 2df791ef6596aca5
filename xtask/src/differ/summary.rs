//! The figures of a run.

use std::collections::BTreeMap;

use super::Options;
use super::compare::Verdict;
use super::plan::Plan;
use super::trial::Trial;

/// The share of objects, in thousandths, on which behaviour has to agree.
const BAR: usize = 995;

#[derive(Default)]
pub struct Summary {
    /// Objects on which upstream dropped the connection. They count in no other figure.
    pub unanswered: usize,
    total: usize,
    updates: usize,
    same_behaviour: usize,
    same_wording: usize,
    refusals: BTreeMap<String, usize>,
}

impl Summary {
    pub fn add(&mut self, trial: &Trial, verdict: &Verdict) {
        self.total += 1;
        self.updates += usize::from(trial.update.is_some());
        self.same_behaviour += usize::from(verdict.difference.as_ref().is_none_or(|difference| difference.is_wording));
        self.same_wording += usize::from(verdict.difference.is_none());
        if let Some(refusal) = &verdict.refusal {
            *self.refusals.entry(refusal.clone()).or_default() += 1;
        }
    }

    pub fn is_close_enough(&self) -> bool {
        self.same_behaviour * 1000 >= self.total * BAR
    }

    pub fn print(&self, options: &Options, plan: &Plan) {
        let share = |part: usize| format!("{part:>6}  {:6.2}%", 100.0 * part as f64 / self.total.max(1) as f64);
        if options.upstream_only {
            let mut refusals: Vec<_> = self.refusals.iter().collect();
            refusals.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            refusals.iter().take(options.show).for_each(|(refusal, count)| println!("{count:>6} × {refusal}"));
        }
        println!("\nobjects            {:>6}", self.total);
        if self.unanswered > 0 {
            println!("left out           {:>6}  on which upstream dropped the connection", self.unanswered);
        }
        println!("updates            {}", share(self.updates));
        println!("upstream accepted  {}", share(self.total - self.refusals.values().sum::<usize>()));
        if !options.upstream_only {
            println!("same behaviour     {}", share(self.same_behaviour));
            println!("same wording too   {}", share(self.same_wording));
        }
        let unset: Vec<String> =
            plan.never_set.iter().take(12).map(|(owner, name)| format!("{owner}.{name}")).collect();
        println!("fields never set   {:>6}  of {}  {}", plan.never_set.len(), plan.field_count, unset.join(" "));
    }
}
