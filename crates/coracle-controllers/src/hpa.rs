//! The HorizontalPodAutoscaler controller. A round reads the target's Scale, reads the metrics, and perhaps rescales;
//! each of these is one plan, which ends with the question that the next one has the answer to.
//!
//! Start at `round.rs`. `history` has the stabilization windows and scaling policies.

mod history;
mod metrics;
mod per_pod;
mod round;
mod sources;
mod steady;

use coracle_object::resources::{HPAS, PODS};
use coracle_object::selector::Selector;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Value};
use rustc_hash::FxHashMap;

use self::history::History;
use self::round::{Decision, Round};
use self::steady::Steady;
use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Inquiry, Plan, Question, Queue, Spec};

const PERIOD_SECONDS: i64 = 15;

pub static SPEC: Spec = Spec::new("autoscaler", "horizontal-pod-autoscaler", |_| Box::<HpaController>::default());

#[derive(Default)]
struct HpaController {
    states: FxHashMap<Key, State>,
    /// Those of the targets, by which autoscalers that share Pods are found.
    selectors: FxHashMap<Key, Selector>,
    steady: Steady,
}

struct State {
    stage: Stage,
    history: History,
}

enum Stage {
    Resting { until: Timestamp },
    ReadingScale(Inquiry),
    ReadingMetrics { round: Round, readings: Vec<Result<Inquiry, String>> },
    Rescaling { round: Round, decision: Decision, write: Inquiry },
}

impl Controller for HpaController {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        self.steady.observe(change, context, queue);
        let key = &change.item.key;
        if change.is(&HPAS) && change.new.is_none() {
            self.states.remove(key);
            self.selectors.remove(key);
            self.steady.forget(key);
        } else if change.is(&HPAS) && !self.states.contains_key(key) {
            // As upstream, which lets a period pass before its first look too, and is not hurried by a change.
            let stage = Stage::Resting { until: add_seconds(context.now, PERIOD_SECONDS) };
            self.states.insert(key.clone(), State { stage, history: History::default() });
            queue.add(key);
        } else if context.cluster.original.is_some()
            && change.old.is_some()
            && change.touches(&[if change.is(&HPAS) { "spec" } else { "metadata.generation" }])
        {
            // A copied autoscaler is at rest until it or its target changes.
            let is_concerned = |hpa: &&Item| hpa.key == *key || *hpa.at("spec.scaleTargetRef.name") == key.name();
            context.cluster.within(&HPAS, key.namespace()).filter(is_concerned).for_each(|hpa| queue.add(&hpa.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some((item, mut state)) = context.cluster.get(&HPAS, key).zip(self.states.remove(key)) else {
            return;
        };
        self.steady.before(key, &mut state, context.now, plan);
        let (now, history, target) = (context.now, &mut state.history, item.at("spec.scaleTargetRef").clone());
        state.stage = match state.stage {
            Stage::Resting { until } if until > now => Stage::Resting { until },
            Stage::Resting { .. } => Stage::ReadingScale(plan.ask(item, Question::Scale { target }, now)),
            Stage::ReadingScale(scale) => {
                self.begin(Round::new(item, *context.release, now), scale.answer(), history, context, plan)
            }
            Stage::ReadingMetrics { mut round, readings } => {
                let pods = self.pods(item, context);
                let decision = round.weigh(&readings, &pods, history, plan);
                act(round, decision, context, plan)
            }
            Stage::Rescaling { mut round, decision, write } => {
                if round.rescaled(&decision, write.answer(), plan) {
                    history.rescaled(decision.replicas - round.current(), now);
                }
                finish(round, context, plan)
            }
        };
        let selector = self.selectors.get(key).into_iter();
        let pods = selector.flat_map(|selector| context.cluster.select(&PODS, item.namespace(), selector));
        self.steady.after(key, &state, || pods.filter_map(|pod| pod.at("status.startTime").time()).max(), plan);
        self.states.insert(key.clone(), state);
    }
}

impl HpaController {
    fn begin(
        &mut self,
        mut round: Round,
        scale: crate::engine::Answer,
        history: &mut History,
        context: &Context,
        plan: &mut Plan,
    ) -> Stage {
        if !round.take_scale(scale, plan) {
            return finish(round, context, plan);
        }
        history.begin_with(round.current(), context.now);
        if let Some(decision) = round.forced() {
            return act(round, Some(decision), context, plan);
        }
        let item = round.item.clone();
        // The original's load is not known, and that of simulated Pods would scale everything down.
        if context.cluster.original.as_ref().is_some_and(|original| item.meta().created() <= original.copied_at) {
            return finish(round, context, plan);
        }
        let Some(selector) = round.selector(plan) else { return finish(round, context, plan) };
        if self.selectors.insert(item.key.clone(), selector.clone()).as_ref() != Some(&selector) {
            // Another autoscaler may now share its Pods, or no longer.
            self.steady.disturb(|key| plan.hand_on(key.clone()));
        }
        let sharing = self.sharing(&item, context);
        if sharing.len() > 1 {
            let problem =
                format!("pods by selector {selector} are controlled by multiple HPAs: [{}]", sharing.join(" "));
            round.stand_still("AmbiguousSelector", &problem, plan);
            return finish(round, context, plan);
        }
        let ask = |metric: &Value| {
            sources::question(metric, item.namespace(), &selector, context)
                .map(|question| plan.ask(&item, question, context.now))
        };
        let readings = item.at("spec.metrics").items().iter().map(ask).collect();
        plan.wake_at(context.now);
        Stage::ReadingMetrics { round, readings }
    }

    fn pods<'a>(&'a self, item: &'a Item, context: &Context<'a>) -> Vec<&'a Item> {
        let selector = self.selectors.get(&item.key).into_iter();
        selector.flat_map(|selector| context.cluster.select(&PODS, item.namespace(), selector)).collect()
    }

    /// The autoscalers that select any of this one's Pods, itself too.
    fn sharing(&self, item: &Item, context: &Context) -> Vec<String> {
        let pods = self.pods(item, context);
        let shares = |selector: &Selector| pods.iter().any(|pod| selector.matches(pod.meta().labels()));
        let neighbours = context.cluster.within(&HPAS, item.namespace());
        neighbours
            .filter(|other| self.selectors.get(&other.key).is_some_and(shares))
            .map(|other| other.key.to_string())
            .collect()
    }
}

fn act(mut round: Round, decision: Option<Decision>, context: &Context, plan: &mut Plan) -> Stage {
    match decision {
        Some(decision) if decision.replicas != round.current() => {
            let (target, replicas) = (round.item.at("spec.scaleTargetRef").clone(), decision.replicas);
            let write = plan.ask(&round.item, Question::Rescale { target, replicas }, context.now);
            Stage::Rescaling { round, decision, write }
        }
        _ => {
            decision.inspect(|decision| round.settle_on(decision.replicas));
            finish(round, context, plan)
        }
    }
}

fn finish(round: Round, context: &Context, plan: &mut Plan) -> Stage {
    if let Some(latest) = context.cluster.get(&HPAS, &round.item.key) {
        plan.report(latest, round.status);
    }
    Stage::Resting { until: add_seconds(context.now, PERIOD_SECONDS) }
}
