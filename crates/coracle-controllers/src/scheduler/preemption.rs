//! What is to be done for a Pod that fits nowhere: make room for it, or say why not.

use coracle_object::conditions;
use coracle_object::resources::PODS;

use super::cache::Cache;
use super::pending_pod::PendingPod;
use super::rejection::{News, Summary};
use super::search::Rejections;
use super::victims::{NONE_FOUND, Victims};

pub const REASON: &str = "PreemptionByScheduler";
/// So many nodes on which preemption works are compared, and more only while each of them breaks a budget.
const ENOUGH: usize = 100;

#[derive(Clone)]
pub struct Refusal {
    pub message: String,
    pub remedy: News,
    pub keeps_nomination: bool,
}

impl Refusal {
    /// For a Pod that no node was tried for. Upstream ends the message with an error of its own device plugin.
    pub fn outright(problem: &str, nodes: usize, remedy: News) -> Refusal {
        let message = format!("0/{nodes} nodes are available: {problem}. not found");
        Refusal { message, remedy, keeps_nomination: true }
    }

    /// Likewise, where that plugin is the one that refuses.
    pub fn for_devices(problem: &str, nodes: usize) -> Refusal {
        let outlook = format!("0/{nodes} nodes are available: {nodes} Preemption is not helpful for scheduling.");
        let message =
            format!("0/{nodes} nodes are available: {problem}. no new claims to deallocate, preemption: {outlook}");
        Refusal { message, remedy: News::DEVICES, keeps_nomination: false }
    }
}

fn summarize(rejections: &Rejections, nodes: usize) -> Summary {
    let mut summary = Summary::default();
    rejections.iter().for_each(|(_, rejection)| summary.add(rejection));
    summary.add_many("node(s) didn't satisfy plugin(s) [NodeAffinity]", nodes - rejections.len());
    summary
}

pub fn after_deallocating(rejections: &Rejections, cache: &Cache) -> Refusal {
    let nodes = cache.nodes.all().len();
    let summary = summarize(rejections, nodes);
    let message = format!("{} deallocation of ResourceClaim completed", summary.message(nodes));
    Refusal { message, remedy: summary.remedy, keeps_nomination: true }
}

pub fn consider(pod: &mut PendingPod, rejections: &Rejections, cache: &mut Cache) -> (Refusal, Option<Victims>) {
    let nodes = cache.nodes.all().len();
    let summary = summarize(rejections, nodes);
    let refusal = |ending: &str, remedy: News, keeps_nomination| Refusal {
        message: format!("{}{ending}", summary.message(nodes)),
        remedy: summary.remedy | remedy,
        keeps_nomination,
    };
    let of_devices = if pod.devices.is_empty() { "no new claims to deallocate" } else { "still not schedulable" };
    let because = |why: &str| format!(" {of_devices}, preemption: {why}");
    if let Some(why) = ineligibility(pod, rejections, cache) {
        return (refusal(&because(why), News::default(), true), None);
    }

    let crowded: Vec<_> = rejections.iter().filter(|(_, rejection)| rejection.is_crowded).map(|(id, _)| *id).collect();
    let (mut outlook, mut options) = (Summary::default(), Vec::<Victims>::new());
    outlook.add_many("Preemption is not helpful for scheduling", nodes - crowded.len());
    if cache.has_pods_below(pod.pod_info.priority) {
        let mut keeps_budgets = false;
        for id in crowded {
            match Victims::on(id, pod, cache) {
                Ok(victims) => {
                    keeps_budgets |= victims.broken_budgets == 0;
                    options.push(victims);
                }
                Err(rejection) => outlook.add(&rejection),
            }
            if keeps_budgets && options.len() >= ENOUGH {
                break;
            }
        }
    } else {
        outlook.add_many(NONE_FOUND, crowded.len());
    }
    match options.into_iter().min_by_key(Victims::harm) {
        Some(victims) => (refusal("", News::ROOM, true), Some(victims)),
        None => (refusal(&because(&outlook.message(nodes)), outlook.remedy, false), None),
    }
}

fn ineligibility(pod: &PendingPod, rejections: &Rejections, cache: &Cache) -> Option<&'static str> {
    if pod.spec["preemptionPolicy"] == "Never" {
        return Some("not eligible due to preemptionPolicy=Never.");
    }
    let nominated = cache.nomination_of(&pod.pod_info.key)?;
    let is_still_hopeful = rejections.iter().any(|(id, rejection)| *id == nominated && rejection.is_crowded);
    let lesser = cache.nodes[nominated].pod_infos.values().filter(|other| other.priority < pod.pod_info.priority);
    let mut leaving =
        lesser.filter(|other| other.is_terminating).filter_map(|other| pod.cluster.get(&PODS, &other.key));
    let awaits_victims = leaving.any(|other| {
        let target = conditions::find(&other["status"], "DisruptionTarget");
        target["status"] == "True" && target["reason"] == REASON
    });
    (is_still_hopeful && awaits_victims).then_some("not eligible due to a terminating pod on the nominated node.")
}
