//! Pod affinity and anti-affinity, of the Pod that wants a node and of those that have one.

use coracle_object::Value;

use super::account::Account;
use super::audience::Audience;
use super::counter::Counter;
use super::counters::CounterId;
use super::ledger::Ledger;
use super::rejection::{News, Rejection};
use super::resident::Resident;
use crate::cluster::Cluster;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
/// How much a resident's required affinity draws the Pods that it speaks of.
const WEIGHT_OF_REQUIRED: i64 = 1;

fn required<'a>(affinity: &'a Value, kind: &str) -> &'a [Value] {
    affinity[kind][REQUIRED].items()
}

fn preferred(affinity: &Value) -> impl Iterator<Item = (i64, &Value)> {
    [("podAffinity", 1), ("podAntiAffinity", -1)].into_iter().flat_map(|(kind, sign)| {
        affinity[kind][PREFERRED].items().iter().map(move |it| (sign * it["weight"].int(), &it["podAffinityTerm"]))
    })
}

/// The terms of a resident, each with what it adds to the score of a Pod that it speaks of. `None` forbids.
pub fn held_terms(affinity: &Value) -> impl Iterator<Item = (Option<i64>, &Value)> {
    let forbidding = required(affinity, "podAntiAffinity").iter().map(|term| (None, term));
    let drawing = required(affinity, "podAffinity").iter().map(|term| (WEIGHT_OF_REQUIRED, term));
    forbidding.chain(drawing.chain(preferred(affinity)).map(|(weight, term)| (Some(weight), term)))
}

pub struct Neighbours {
    /// For each required term, the Pods that match all of them.
    needed: Vec<CounterId>,
    /// Whether the Pod matches those terms itself, and so may be the first of its kind.
    is_own_company: bool,
    shunned: Vec<CounterId>,
    preferred: Vec<(i64, CounterId)>,
    /// The terms of others that speak of this Pod.
    pub stances: Vec<CounterId>,
}

impl Neighbours {
    pub fn of(pod: &Resident, ledger: &mut Ledger, cluster: &Cluster) -> Neighbours {
        let (affinity, namespace) = (&pod.affinity, pod.key.namespace());
        let all_needed = &affinity["podAffinity"][REQUIRED];
        let needed = all_needed.items().iter().map(|term| {
            ledger.tally(format!("all {namespace} {} {all_needed}", term["topologyKey"]), &pod.key, cluster, || {
                let mut counter = Counter::new(term, namespace);
                counter.audiences = all_needed.items().iter().map(|term| Audience::of(term, namespace)).collect();
                counter.is_awaited = true;
                counter
            })
        });
        let needed: Vec<_> = needed.collect();
        let is_own_company = needed.first().is_some_and(|&id| ledger.tallies[id].concerns(pod, cluster));
        let mut tally =
            |term| ledger.tally(format!("one {namespace} {term}"), &pod.key, cluster, || Counter::new(term, namespace));
        let shunned = required(affinity, "podAntiAffinity").iter().map(&mut tally).collect();
        let preferred = preferred(affinity).map(|(weight, term)| (weight, tally(term))).collect();
        Neighbours { needed, is_own_company, shunned, preferred, stances: ledger.stances.concerning(pod, cluster) }
    }

    pub fn rejection(&self, node: &Account, ledger: &Ledger) -> Option<Rejection> {
        let is_occupied = |counter: &Counter| counter.at(node).is_some_and(|count| count > 0);
        let needed = || self.needed.iter().map(|&id| &ledger.tallies[id]);
        let is_first = || self.is_own_company && needed().all(|it| it.is_empty() && it.at(node).is_some());
        if !needed().all(is_occupied) && !is_first() {
            Some(Rejection::unsuited("node(s) didn't match pod affinity rules").until(News::COMPANY))
        } else if self.shunned.iter().any(|&id| is_occupied(&ledger.tallies[id])) {
            Some(Rejection::crowded("node(s) didn't match pod anti-affinity rules"))
        } else {
            let mut stances = self.stances.iter().map(|&id| &ledger.stances[id]);
            let is_unwelcome = stances.any(|stance| stance.weight.is_none() && is_occupied(stance));
            is_unwelcome.then(|| Rejection::crowded("node(s) didn't satisfy existing pods anti-affinity rules"))
        }
    }

    fn weighted<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = (i64, &'a Counter)> {
        let own = self.preferred.iter().map(|&(weight, id)| (weight, &ledger.tallies[id]));
        own.chain(self.stances.iter().filter_map(|&id| Some((ledger.stances[id].weight?, &ledger.stances[id]))))
    }

    pub fn has_preferences(&self, ledger: &Ledger) -> bool {
        self.weighted(ledger).any(|(_, counter)| !counter.is_empty())
    }

    pub fn attraction(&self, node: &Account, ledger: &Ledger) -> i64 {
        self.weighted(ledger).map(|(weight, counter)| weight * counter.at(node).unwrap_or(0)).sum()
    }
}
