//! The best node for a Pod, or upstream's explanation of why there is none.

use std::collections::BTreeMap;

use super::filters::{Applicant, Rejection, claim_problem, rejection, unsuited};
use super::ledger::{Account, Ledger};
use crate::cluster::{Cluster, Item};
use crate::placement::{pinned_node, taints, toleration_of};

/// Only the emptiest few nodes that fit are compared, so that a Pod costs the same in a cluster of any size.
const SHORTLIST: usize = 8;

pub fn choose<'a>(applicant: &Applicant, ledger: &'a Ledger, cluster: &Cluster) -> Result<&'a Item, String> {
    let (spec, total) = (&applicant.pod["spec"], ledger.node_count());
    if total == 0 {
        return Err("no nodes available to schedule pods".into());
    }
    if let Some(problem) = claim_problem(applicant.pod, cluster) {
        return Err(format!("0/{total} nodes are available: {problem}. not found"));
    }
    let pinned = pinned_node(spec);
    let candidates = pinned
        .and_then(|name| ledger.get(name))
        .into_iter()
        .chain(ledger.emptiest_first().take_while(|_| pinned.is_none()));
    let reluctance =
        |node| taints(node, "PreferNoSchedule").filter(|taint| toleration_of(spec, taint).is_none()).count();
    let score = |node, account: &Account| {
        let siblings = account.families.get(&applicant.demand.family).copied();
        (reluctance(node), -applicant.affinity.preference_for(node), siblings, account.pods)
    };

    let (mut best, mut compared) = (None, 0);
    for (node, account) in candidates.filter(|(node, account)| rejection(applicant, node, account).is_none()) {
        let score = score(node, account);
        compared += usize::from(score.0 == 0 && !applicant.affinity.has_preferences());
        if best.is_none_or(|(lowest, _)| score < lowest) {
            best = Some((score, node));
        }
        if compared == SHORTLIST {
            break;
        }
    }
    best.map(|(_, node)| node).ok_or_else(|| {
        let why = |(node, account): (&Item, _)| match pinned {
            Some(name) if name != node.name() => Some(unsuited("node(s) didn't satisfy plugin(s) [NodeAffinity]")),
            _ => rejection(applicant, node, account),
        };
        explain(&ledger.emptiest_first().filter_map(why).collect::<Vec<_>>(), spec["preemptionPolicy"] != "Never")
    })
}

fn explain(rejections: &[Rejection], may_preempt: bool) -> String {
    let outlook = |rejection: &Rejection| match rejection.is_crowded {
        true => "No preemption victims found for incoming pod",
        false => "Preemption is not helpful for scheduling",
    };
    let preemption = match may_preempt {
        true => summary(rejections.len(), rejections.iter().map(outlook)),
        false => "not eligible due to preemptionPolicy=Never.".into(),
    };
    let reasons = rejections.iter().flat_map(|rejection| &rejection.reasons).map(|reason| &**reason);
    format!("{} no new claims to deallocate, preemption: {preemption}", summary(rejections.len(), reasons))
}

fn summary<'a>(nodes: usize, reasons: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
    let mut parts: Vec<_> = counts.into_iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    parts.sort();
    format!("0/{nodes} nodes are available: {}.", parts.join(", "))
}
