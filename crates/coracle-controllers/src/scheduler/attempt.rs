//! One attempt to schedule one Pod, and the writes that follow from it.

use std::sync::Arc;

use coracle_object::resources::PODS;
use coracle_object::time::SignedDuration;
use coracle_object::{Str, Value, conditions};

use super::backlog::Spot;
use super::decision::Decision;
use super::node_index::NodeId;
use super::pod_info::PodInfo;
use super::preemption::Refusal;
use super::rejection::News;
use super::victims::Victims;
use super::{NAME, Scheduler, preemption};
use crate::cluster::Item;
use crate::engine::{Action, Context, Plan};
use crate::events::Event;

/// The rest that a failed attempt earns: several times what it costs.
const REST_PER_FAILURE: SignedDuration = SignedDuration::from_micros(200);
const REST_PER_NODE: SignedDuration = SignedDuration::from_nanos(500);

impl Scheduler {
    /// `spot` is where the Pod has waited, and `promised` the node that it was about to go to.
    pub(super) fn attempt(
        &mut self,
        pod: &Item,
        spot: Option<Spot>,
        promised: Option<NodeId>,
        context: &Context,
        plan: &mut Plan,
    ) {
        let pod_info = Arc::new(PodInfo::of(pod));
        let is_different = match self.decide(pod, &pod_info, promised, context) {
            Decision::Place { node, provision, devices } => {
                let node = self.cache.nodes[node].name.clone();
                self.cache.end_nomination(&pod.key);
                self.cache.house(&node, pod_info, context.cluster);
                self.inventory.promise(&pod.key, devices.allocations);
                if devices.waits_until.is_some() && !devices.steps.is_empty() {
                    let message = format!("waiting for binding conditions for device on node {node}");
                    plan.event(Event::normal(pod, "BindingConditionsPending", message).during("Scheduling"));
                }
                devices.steps.into_iter().for_each(|step| plan.then().add(step));
                // The Pod is planned again as its claims are bound, and as its devices are reported on.
                match (provision, devices.waits_until) {
                    (Some(provision), _) => plan.then().extend(self.stock.promise(provision)),
                    (None, Some(timeout)) => plan.wake_at(timeout),
                    (None, None) => bind(pod, &node, context, plan),
                }
                true
            }
            Decision::Refuse { refusal, victims } => {
                if let Some(victims) = victims {
                    self.preempt(pod, &pod_info, &victims, context, plan);
                } else if !refusal.keeps_nomination {
                    self.cache.end_nomination(&pod.key);
                }
                self.refuse(pod, "Unschedulable", refusal, spot.as_ref(), context, plan)
            }
            Decision::Deallocate { refusal, action } => {
                plan.add(*action);
                self.refuse(pod, "Unschedulable", refusal, spot.as_ref(), context, plan)
            }
            Decision::Error(message) => {
                let refusal = Refusal { message, remedy: News::DEVICES, keeps_nomination: true };
                self.refuse(pod, "SchedulerError", refusal, spot.as_ref(), context, plan)
            }
        };
        spot.filter(|_| is_different).inspect(|spot| self.backlog.wake_after(spot));
    }

    /// Returns whether the outcome differs from the last.
    fn refuse(
        &mut self,
        pod: &Item,
        reason: &str,
        refusal: Refusal,
        spot: Option<&Spot>,
        context: &Context,
        plan: &mut Plan,
    ) -> bool {
        let mut status = unscheduled(pod, reason, &refusal.message, context);
        let nominated = self.cache.nomination_of(&pod.key).map(|id| &self.cache.nodes[id].name);
        status.set("nominatedNodeName", nominated);
        let wish = self.wish(pod, &PodInfo::of(pod), context).unwrap_or_else(|| pod.key.as_str().into());
        let is_different = status != pod["status"] || spot.is_some_and(|spot| spot.wish != wish);
        plan.report(pod, status);
        plan.event_once_reported(failure(pod, refusal.message));
        self.backlog.join(pod, wish, refusal.remedy, spot);
        let nodes = self.cache.nodes.all().len().try_into().unwrap_or(i32::MAX);
        self.backlog.earn_rest(REST_PER_FAILURE + REST_PER_NODE.saturating_mul(nodes), context.now);
        is_different
    }

    fn preempt(&mut self, pod: &Item, pod_info: &Arc<PodInfo>, victims: &Victims, context: &Context, plan: &mut Plan) {
        let node_info = &self.cache.nodes[victims.node];
        let node = node_info.name.clone();
        let displaced: Vec<_> =
            node_info.nominees.iter().filter(|it| it.priority < pod_info.priority).cloned().collect();
        self.cache.nominate(&node, pod_info.clone());
        for nominee in displaced {
            self.cache.end_nomination(&nominee.key);
            context.cluster.get(&PODS, &nominee.key).inspect(|nominee| self.backlog.add(nominee));
        }

        let staying = || victims.pods.iter().filter(|victim| !victim.is_terminating());
        let message = format!("{NAME}: preempting to accommodate a higher priority pod");
        for victim in staying() {
            let why = conditions::new("DisruptionTarget", true, preemption::REASON, &message);
            let mut status = victim["status"].clone();
            conditions::set_on_pod(&mut status, why, victim.meta().generation(), context.now);
            plan.add(Action::update_status(victim, status));
        }
        plan.then().extend(staying().map(|victim| {
            let event = Event::normal(victim, "Preempted", format!("Preempted by pod {} on node {node}", pod.uid));
            Action::delete(victim).at_any_revision().noting_success(event.during("Preempting"))
        }));
    }
}

fn bind(pod: &Item, node: &Str, context: &Context, plan: &mut Plan) {
    if let Some(refused) = context.failure.filter(|failure| failure.action.subresource == "binding") {
        let message = format!("running Bind plugin \"DefaultBinder\": {}", refused.refusal);
        let status = unscheduled(pod, "SchedulerError", &message, context);
        if status != pod["status"] {
            plan.add(Action::update_status(pod, status).noting_success(failure(pod, message)));
        }
    }
    let event = Event::normal(pod, "Scheduled", format!("Successfully assigned {} to {node}", pod.key));
    plan.then().add(Action::bind(pod, node).noting_success(event.during("Binding")));
}

fn unscheduled(pod: &Item, reason: &str, message: &str, context: &Context) -> Value {
    let (mut status, condition) = (pod["status"].clone(), conditions::new("PodScheduled", false, reason, message));
    conditions::set_on_pod(&mut status, condition, pod.meta().generation(), context.now);
    status
}

fn failure(pod: &Item, message: String) -> Event {
    Event::warning(pod, "FailedScheduling", message).during("Scheduling")
}
