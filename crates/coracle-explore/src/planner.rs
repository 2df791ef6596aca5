//! From the clean runs' records to the perturbed runs that are worth making, the most promising first.
//!
//! Start at `Planner::step`, which chooses the plans for each kind of step.

mod vary;
mod writes;

use std::collections::BTreeMap;

use coracle_object::resources::JOBS;
use coracle_object::{Value, value};

pub use self::vary::varied;
use crate::baseline::Baseline;
use crate::plan::{Check, Perturbation, Plan, Stage, Tolerance, name_of, skipped_sample};
use crate::record::{Actor, Record};
use crate::story::{Samples, Step, Story, followed_by};

/// How likely a kind of plan is to find something, the likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    High,
    Middle,
    Low,
}

struct Planner<'a> {
    baseline: &'a Baseline,
    samples: &'a Samples,
    /// Whether to leave out the plans that are much like others.
    prunes: bool,
    /// By priority, kind and step.
    plans: BTreeMap<(Priority, &'static str, Step), Vec<Plan>>,
}

/// `stories` are those of the clean runs.
pub fn plan(baseline: &Baseline, samples: &Samples, stories: &[Story], varies: bool, prunes: bool) -> Vec<Plan> {
    let mut planner = Planner { baseline, samples, prunes, plans: BTreeMap::new() };
    let mut seen = Vec::new();
    // A story that skips a sample is only there to compare with.
    for whole in stories.iter().filter(|story| skipped_sample(story).is_none()) {
        for story in (2..=whole.len()).map(|length| &whole[..length]) {
            if !seen.contains(&story) && baseline.outcome(story).is_some() {
                planner.step(story, whole);
                seen.push(story);
            }
        }
    }
    if varies {
        planner.variations();
    }
    // The kinds and steps take turns, so that a short search tries some of each.
    let mut ranked = Vec::new();
    for ((priority, ..), plans) in planner.plans {
        ranked.extend(plans.into_iter().enumerate().map(|(turn, plan)| ((priority, turn), plan)));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, plan)| plan).collect()
}

/// The step of `story` that is to be perturbed is its last.
struct Place<'a> {
    story: &'a [Step],
    /// A script is played to its end, since its own checks count.
    whole: &'a [Step],
    step: Step,
    records: Vec<&'a Record>,
}

impl Place<'_> {
    fn stage(&self) -> usize {
        self.story.len() - 1
    }

    fn before(&self, name: &str, perturbations: usize) -> Plan {
        Plan::following(&self.story[..self.stage()], format!("{}:{name}", name_of(self.story)), perturbations)
    }

    fn after(&self, name: &str, perturbations: usize) -> Plan {
        Plan::following(self.story, format!("{}:{name}", name_of(self.story)), perturbations)
    }

    fn perturbed(&self, name: &str, perturbation: Perturbation) -> Plan {
        let mut plan = self.before(name, 1);
        plan.stages.push(Stage::like(self.story, Some(perturbation)));
        if self.step == Step::Script {
            let rest = self.story.len() + 1..=self.whole.len();
            plan.stages.extend(rest.map(|length| Stage::like(&self.whole[..length], None)));
        }
        plan
    }

    fn like(&self, tolerance: Tolerance) -> Check {
        Check::Like(self.story.to_vec(), tolerance)
    }

    /// Whether a finalizer held a sample back, so that it cannot go without the operator.
    fn waits_for_operator(&self) -> bool {
        let mut writes = self.records[0].writes_in(self.stage());
        writes.any(|write| write.actor == Actor::Story && write.deletes() && write.new.is_some())
    }
}

impl Planner<'_> {
    fn add(&mut self, priority: Priority, kind: &'static str, plan: Plan) {
        self.plans.entry((priority, kind, plan.stages[plan.lead_in].step)).or_default().push(plan);
    }

    fn step(&mut self, story: &[Step], whole: &[Step]) {
        let step = story[story.len() - 1];
        let place = Place { story, whole, step, records: self.baseline.records_of(story) };
        match step {
            Step::Apply(_) | Step::Script => {
                let restart = place.after("restart", 1).then(Step::Restart, None, place.like(Tolerance::Exact));
                self.add(Priority::High, "restart", restart);
                self.missed(&place);
                self.lags(&place);
                self.writes(&place);
                self.occupied(&place);
            }
            Step::Delete => {
                self.missed(&place);
                self.lags(&place);
                self.writes(&place);
            }
            Step::DeleteInForeground | Step::DeleteNamespace => {
                self.add(Priority::Low, "down", place.perturbed("down", Perturbation::Down));
                self.writes(&place);
            }
            Step::Recreate => {
                let anew = Check::Like(vec![Step::Start, Step::Create], Tolerance::AtLeast);
                self.add(Priority::High, "anew", place.before("as-new", 0).then(step, None, anew));
                self.add(Priority::High, "collector", place.perturbed("collector-lag", Perturbation::CollectorLags));
                if !place.waits_for_operator() {
                    self.missed(&place);
                }
                self.lags(&place);
            }
            _ => {}
        }
        self.stale_lists(&place);
    }

    /// The operator learns of a step, or of two, only when it is over.
    fn missed(&mut self, place: &Place) {
        let watches = !place.records[0].watched.is_empty();
        let ways = [("down", Perturbation::Down), ("watches-expire", Perturbation::WatchesExpire)];
        for (name, perturbation) in ways.into_iter().take(if watches { 2 } else { 1 }) {
            self.add(Priority::High, name, place.perturbed(name, perturbation.clone()));
            if let Some((next, check)) = self.next_apply(place) {
                let plan = place.before(&format!("{name}-until-next"), 2).then(
                    place.step,
                    Some(perturbation),
                    Check::Postponed,
                );
                self.add(Priority::Middle, name, plan.then(next, None, check));
            }
        }
    }

    /// The sample after this one, and how to judge a run in which the operator sees both at once.
    fn next_apply(&self, place: &Place) -> Option<(Step, Check)> {
        let Step::Apply(sample) = place.step else { return None };
        let next = Step::Apply(sample + 1);
        let (both, without) = (followed_by(place.story, next), followed_by(&place.story[..place.stage()], next));
        self.baseline.outcome(&both).and(self.baseline.outcome(&without))?;
        Some((next, Check::Like(both, Tolerance::Skipped(without))))
    }

    /// A lag matters only for what changes once the operator has begun to write.
    fn lags(&mut self, place: &Place) {
        let record = place.records[0];
        let writes = record.writes_in(place.stage()).skip_while(|write| write.actor != Actor::Operator);
        for resource in &record.watched {
            if writes.clone().any(|write| write.id.resource == *resource) {
                let plan = place.perturbed(&format!("watch-lag:{resource}"), Perturbation::WatchLags(resource.clone()));
                self.add(Priority::High, "lag", plan);
            }
        }
    }

    fn stale_lists(&mut self, place: &Place) {
        if place.records[0].listed_from_cache.is_empty() {
            return;
        }
        let ways = match place.step {
            Step::Recreate => vec![("stale-samples", true, Tolerance::Exact), ("stale-lists", false, Tolerance::Exact)],
            Step::Apply(1..) => vec![("stale-lists", false, Tolerance::Returned)],
            _ => Vec::new(),
        };
        for (name, only_samples, tolerance) in ways {
            let stale = Some(Perturbation::StaleLists { only_samples });
            self.add(Priority::High, "stale", place.after(name, 2).then(Step::Restart, stale, place.like(tolerance)));
        }
    }

    /// One dependent of each resource.
    fn occupied(&mut self, place: &Place) {
        let mut resources = Vec::new();
        for write in place.records[0].writes_in(place.stage()) {
            let meta = write.object().meta();
            let is_dependent = write.actor == Actor::Operator && write.old.is_none() && meta.controller().is_some();
            if !is_dependent || meta.namespace().is_empty() || resources.contains(&&write.id.resource) {
                continue;
            }
            resources.push(&write.id.resource);
            // The operator finds an object by its name, or failing that by its labels.
            let metadata = match meta.generate_name() {
                "" => value!({ "name": meta.name(), "namespace": meta.namespace() }),
                prefix => {
                    value!({ "name": format!("{prefix}other"), "namespace": meta.namespace(), "labels": meta.labels() })
                }
            };
            let mut twin: Value = write.object().clone();
            twin.set("metadata", metadata);
            twin.remove("status");
            if write.id.resource == JOBS {
                // The server has put the first one's UID in these.
                twin["spec"].remove("selector");
                twin["spec"]["template"].remove("metadata");
            }
            let plan = place.before(&format!("occupied:{}", write.id.resource), 1);
            let occupied = Some(Perturbation::Occupied(Box::new(twin)));
            self.add(Priority::Middle, "occupied", plan.then(place.step, occupied, Check::Behaves));
        }
    }
}
