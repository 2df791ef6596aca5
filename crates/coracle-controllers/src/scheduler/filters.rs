//! The reasons why a Pod cannot go on a node, in the order in which upstream looks for them.

use std::borrow::Cow;

use coracle_object::text::quote;
use coracle_object::value;

use super::ledger::{Account, Demand};
use crate::cluster::{Cluster, Item};
use crate::placement::{Affinity, NO_EXECUTE, NO_SCHEDULE, tolerates_all, toleration_of};
use crate::pod::Pod;
use crate::volumes::binds_late;
use crate::volumes::placement::Storage;
use coracle_object::resources::CLAIMS;

/// A Pod that wants a node.
pub struct Applicant<'a> {
    pub pod: &'a Item,
    pub demand: Demand,
    pub affinity: Affinity<'a>,
    pub storage: Storage<'a>,
}

pub struct Rejection {
    pub reasons: Vec<Cow<'static, str>>,
    /// Whether removing other Pods could make room.
    pub is_crowded: bool,
}

type Filter = fn(&Applicant, &Item, &Account) -> Option<Rejection>;

const FILTERS: [Filter; 6] = [cordon, taints, affinity, host_ports, resources, volumes];

pub fn rejection(applicant: &Applicant, node: &Item, account: &Account) -> Option<Rejection> {
    FILTERS.iter().find_map(|filter| filter(applicant, node, account))
}

pub fn unsuited(reason: &'static str) -> Rejection {
    Rejection { reasons: vec![reason.into()], is_crowded: false }
}

fn cordon(applicant: &Applicant, node: &Item, _: &Account) -> Option<Rejection> {
    let taint = || value!({ "key": "node.kubernetes.io/unschedulable", "effect": NO_SCHEDULE });
    (node["spec"]["unschedulable"].bool() && toleration_of(&applicant.pod["spec"], &taint()).is_none())
        .then(|| unsuited("node(s) were unschedulable"))
}

fn taints(applicant: &Applicant, node: &Item, _: &Account) -> Option<Rejection> {
    let tolerated = [NO_SCHEDULE, NO_EXECUTE].iter().all(|effect| tolerates_all(&applicant.pod["spec"], node, effect));
    (!tolerated).then(|| unsuited("node(s) had untolerated taint(s)"))
}

fn affinity(applicant: &Applicant, node: &Item, _: &Account) -> Option<Rejection> {
    (!applicant.affinity.admits(node)).then(|| unsuited("node(s) didn't match Pod's node affinity/selector"))
}

fn host_ports(applicant: &Applicant, _: &Item, account: &Account) -> Option<Rejection> {
    let taken = applicant.demand.ports.iter().any(|wanted| account.ports.keys().any(|used| used.collides_with(wanted)));
    taken.then(|| Rejection {
        is_crowded: true,
        ..unsuited("node(s) didn't have free ports for the requested pod ports")
    })
}

fn resources(applicant: &Applicant, _: &Item, account: &Account) -> Option<Rejection> {
    let allocatable = |name: &str| account.allocatable.get(name).copied().unwrap_or(0);
    let mut rejection = Rejection { reasons: Vec::new(), is_crowded: true };
    if account.pods >= allocatable("pods") / 1000 {
        rejection.reasons.push("Too many pods".into());
    }
    for (name, &amount) in applicant.demand.amounts.iter().filter(|(_, amount)| **amount > 0) {
        if amount + account.requested.get(name).unwrap_or(&0) > allocatable(name) {
            rejection.reasons.push(format!("Insufficient {name}").into());
            rejection.is_crowded &= amount <= allocatable(name);
        }
    }
    (!rejection.reasons.is_empty()).then_some(rejection)
}

fn volumes(applicant: &Applicant, node: &Item, _: &Account) -> Option<Rejection> {
    applicant.storage.conflict(node).map(unsuited)
}

/// What keeps a Pod off every node alike.
pub fn claim_problem(pod: &Item, cluster: &Cluster) -> Option<String> {
    Pod(pod).claims().find_map(|name| match cluster.get(&CLAIMS, &pod.sibling(&name)) {
        None => Some(format!("persistentvolumeclaim {} not found", quote(&name))),
        Some(claim) if claim.is_terminating() => {
            Some(format!("persistentvolumeclaim {} is being deleted", quote(&name)))
        }
        Some(claim) if claim["status"]["phase"] == "Bound" || binds_late(claim, cluster) => None,
        Some(_) => Some("pod has unbound immediate PersistentVolumeClaims".into()),
    })
}
