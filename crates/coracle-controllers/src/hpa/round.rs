//! One look at an autoscaler: what it decides, and the status and Events that say so.

use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::{Value, conditions};
use coracle_release::{Gate, Release};

use super::history::History;
use super::metrics::{self, Proposal, Target};
use crate::cluster::Item;
use crate::engine::{Answer, Inquiry, Plan};
use crate::events::Event;

const ABLE: &str = "AbleToScale";
const ACTIVE: &str = "ScalingActive";
const SCALED_TO_ZERO: &str = "ScaledToZero";

pub struct Round {
    pub item: Item,
    pub status: Value,
    scale: Value,
    release: Release,
    now: Timestamp,
}

pub struct Decision {
    pub replicas: i64,
    reason: String,
}

impl Round {
    pub fn new(item: &Item, release: Release, now: Timestamp) -> Round {
        let mut status = item["status"].clone();
        if release.has(Gate::HPAGeneration) {
            status.set("observedGeneration", item.meta().generation());
        }
        Round { item: item.clone(), status, scale: Value::Null, release, now }
    }

    pub fn current(&self) -> i64 {
        self.scale.at("spec.replicas").int()
    }

    fn say(&mut self, kind: &str, holds: bool, reason: &str, message: &str) {
        conditions::set(&mut self.status, conditions::new(kind, holds, reason, message), self.now);
    }

    /// Whether there is one.
    pub fn take_scale(&mut self, scale: Answer, plan: &mut Plan) -> bool {
        match scale {
            Ok(scale) => {
                self.say(
                    ABLE,
                    true,
                    "SucceededGetScale",
                    "the HPA controller was able to get the target's current scale",
                );
                self.scale = scale;
                self.status.set("currentReplicas", Some(self.current()).filter(|replicas| *replicas != 0));
                self.status["currentMetrics"] = Value::Null;
            }
            Err(refusal) => {
                plan.event(Event::warning(&self.item, "FailedGetScale", refusal.to_string()));
                let message = format!("the HPA controller was unable to get the target's current scale: {refusal}");
                self.say(ABLE, false, "FailedGetScale", &message);
            }
        }
        self.scale.is_set()
    }

    /// What holds whatever the metrics say.
    pub fn forced(&mut self) -> Option<Decision> {
        let (least, most) = (self.item.at("spec.minReplicas").int(), self.item.at("spec.maxReplicas").int());
        let may_leave_zero = match self.release.has(Gate::ScaledToZeroCondition) {
            true => conditions::is_true(&self.status, SCALED_TO_ZERO),
            false => least == 0,
        };
        let (replicas, reason) = match self.current() {
            0 if !may_leave_zero => {
                self.say(
                    ACTIVE,
                    false,
                    "ScalingDisabled",
                    "scaling is disabled since the replica count of the target is zero",
                );
                (0, "")
            }
            current if current > most => (most, "Current number of replicas above Spec.MaxReplicas"),
            current if current < least => (least, "Current number of replicas below Spec.MinReplicas"),
            _ => return None,
        };
        Some(Decision { replicas, reason: reason.into() })
    }

    pub fn selector(&mut self, plan: &mut Plan) -> Option<Selector> {
        let problem = match self.scale.at("status.selector").str() {
            "" => {
                self.stand_still("SelectorRequired", "selector is required", plan);
                "the HPA target's scale is missing a selector".to_owned()
            }
            text => match text.parse() {
                Ok(selector) => return Some(selector),
                Err(error) => {
                    let problem =
                        format!("couldn't convert selector into a corresponding internal selector object: {error}");
                    self.stand_still("InvalidSelector", &problem, plan);
                    problem
                }
            },
        };
        self.say(ACTIVE, false, "InvalidSelector", &problem);
        None
    }

    pub fn stand_still(&mut self, reason: &str, problem: &str, plan: &mut Plan) {
        plan.event(Event::warning(&self.item, reason, problem));
        plan.event(Event::warning(&self.item, "FailedComputeMetricsReplicas", problem));
        self.say(ACTIVE, false, reason, problem);
    }

    /// The largest proposal wins. While a metric fails, the others may scale up but not down.
    pub fn weigh(
        &mut self,
        readings: &[Result<Inquiry, String>],
        pods: &[&Item],
        history: &mut History,
        plan: &mut Plan,
    ) -> Option<Decision> {
        let (specs, current) = (self.item.at("spec.metrics").clone(), self.current());
        let behavior = self.item.at("spec.behavior").clone();
        let target = Target {
            behavior: &behavior,
            namespace: self.item.namespace(),
            pods,
            wanted: current,
            existing: self.scale.at("status.replicas").int(),
            now: self.now,
        };
        let proposals: Vec<_> = specs
            .items()
            .iter()
            .zip(readings)
            .map(|(spec, reading)| metrics::propose(spec, reading, &target))
            .collect();
        let shown = |proposal: &Result<Proposal, _>| {
            proposal.as_ref().map_or(coracle_object::value!({ "type": "" }), |proposal| proposal.status.clone())
        };
        self.status.set("currentMetrics", proposals.iter().map(shown).collect::<Value>());
        let failures: Vec<_> = proposals.iter().filter_map(|proposal| proposal.as_ref().err()).collect();
        failures
            .iter()
            .for_each(|failure| plan.event(Event::warning(&self.item, failure.reason.as_str(), &failure.problem)));
        let best = proposals.iter().flatten().rev().max_by_key(|proposal| proposal.replicas);
        let Some(best) = best.filter(|best| failures.is_empty() || best.replicas >= current) else {
            let (first, count, all) = (failures.first()?, failures.len(), proposals.len());
            let summary = format!(
                "invalid metrics ({count} invalid out of {all}), first error is: failed to get {}: {}",
                first.subject, first.problem
            );
            plan.event(Event::warning(&self.item, "FailedComputeMetricsReplicas", summary));
            self.say(
                ACTIVE,
                false,
                &first.reason,
                &format!("the HPA was unable to compute the replica count: {}", first.problem),
            );
            return None;
        };
        let found = format!("the HPA was able to successfully calculate a replica count from {}", best.name);
        self.say(ACTIVE, true, "ValidMetricFound", &found);
        let spec = self.item["spec"].clone();
        let (stable, (reason, message)) = history.stabilize(&spec, current, best.replicas, self.now);
        self.say(ABLE, true, reason, message);
        let (replicas, (reason, message)) = history.limit(&spec, current, stable, self.now);
        self.say("ScalingLimited", replicas != stable, reason, message);
        let reason = match best.replicas.cmp(&current) {
            std::cmp::Ordering::Greater => format!("{} above target", best.name),
            std::cmp::Ordering::Less => "All metrics below target".into(),
            std::cmp::Ordering::Equal => String::new(),
        };
        Some(Decision { replicas, reason })
    }

    pub fn settle_on(&mut self, replicas: i64) {
        self.status.set("desiredReplicas", replicas);
    }

    /// Whether the write went through.
    pub fn rescaled(&mut self, decision: &Decision, written: Answer, plan: &mut Plan) -> bool {
        let Decision { replicas, reason } = decision;
        let change = format!("New size: {replicas}; reason: {reason}");
        if let Err(refusal) = &written {
            plan.event(Event::warning(&self.item, "FailedRescale", format!("{change}; error: {refusal}")));
            self.say(
                ABLE,
                false,
                "FailedUpdateScale",
                &format!("the HPA controller was unable to update the target scale: {refusal}"),
            );
        } else {
            plan.event(Event::normal(&self.item, "SuccessfulRescale", change));
            self.say(
                ABLE,
                true,
                "SucceededRescale",
                &format!("the HPA controller was able to update the target scale to {replicas}"),
            );
            self.status.set("lastScaleTime", self.now);
            if self.release.has(Gate::ScaledToZeroCondition) && self.release.has(Gate::HPAScaleToZero) {
                match replicas {
                    0 => {
                        self.say(SCALED_TO_ZERO, true, "ScaledToZero", "the HPA controller scaled the workload to zero")
                    }
                    _ => self.say(
                        SCALED_TO_ZERO,
                        false,
                        "NotScaledToZero",
                        "the HPA controller did not scale the workload to zero",
                    ),
                }
            }
            self.settle_on(*replicas);
        }
        written.is_ok()
    }
}
