//! Pod affinity and anti-affinity, of the Pod that wants a node and of those that have one.

use coracle_object::Value;

use super::cache::Cache;
use super::counter::Counter;
use super::counters::CounterId;
use super::node_info::NodeInfo;
use super::pod_info::PodInfo;
use super::pod_matcher::PodMatcher;
use super::rejection::{News, Rejection};
use crate::cluster::Cluster;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
/// How much a placed Pod's required affinity draws the Pods that it speaks of.
const WEIGHT_OF_REQUIRED: i64 = 1;

fn required<'a>(affinity: &'a Value, kind: &str) -> &'a [Value] {
    affinity[kind][REQUIRED].items()
}

fn preferred(affinity: &Value) -> impl Iterator<Item = (i64, &Value)> {
    [("podAffinity", 1), ("podAntiAffinity", -1)].into_iter().flat_map(|(kind, sign)| {
        affinity[kind][PREFERRED].items().iter().map(move |it| (sign * it["weight"].int(), &it["podAffinityTerm"]))
    })
}

/// The terms of a placed Pod, each with what it adds to the score of a Pod that it speaks of. `None` forbids.
pub fn held_terms(affinity: &Value) -> impl Iterator<Item = (Option<i64>, &Value)> {
    let forbidding = required(affinity, "podAntiAffinity").iter().map(|term| (None, term));
    let drawing = required(affinity, "podAffinity").iter().map(|term| (WEIGHT_OF_REQUIRED, term));
    forbidding.chain(drawing.chain(preferred(affinity)).map(|(weight, term)| (Some(weight), term)))
}

pub struct PodAffinity {
    /// For each required term, the Pods that match all of them.
    needed: Vec<CounterId>,
    /// Whether the Pod matches those terms itself, and so may be the first of its kind.
    is_own_company: bool,
    shunned: Vec<CounterId>,
    preferred: Vec<(i64, CounterId)>,
    /// The terms of others that speak of this Pod.
    pub stances: Vec<CounterId>,
}

impl PodAffinity {
    pub fn of(pod: &PodInfo, cache: &mut Cache, cluster: &Cluster) -> PodAffinity {
        let (affinity, namespace) = (&pod.affinity, pod.key.namespace());
        let all_needed = &affinity["podAffinity"][REQUIRED];
        let needed = all_needed.items().iter().map(|term| {
            cache.tally(format!("all {namespace} {} {all_needed}", term["topologyKey"]), &pod.key, cluster, || {
                let mut counter = Counter::new(term, namespace);
                counter.matchers = all_needed.items().iter().map(|term| PodMatcher::of(term, namespace)).collect();
                counter.is_awaited = true;
                counter
            })
        });
        let needed: Vec<_> = needed.collect();
        let is_own_company = needed.first().is_some_and(|&id| cache.tallies[id].concerns(pod, cluster));
        let mut tally =
            |term| cache.tally(format!("one {namespace} {term}"), &pod.key, cluster, || Counter::new(term, namespace));
        let shunned = required(affinity, "podAntiAffinity").iter().map(&mut tally).collect();
        let preferred = preferred(affinity).map(|(weight, term)| (weight, tally(term))).collect();
        PodAffinity { needed, is_own_company, shunned, preferred, stances: cache.stances.concerning(pod, cluster) }
    }

    pub fn rejection(&self, node: &NodeInfo, cache: &Cache) -> Option<Rejection> {
        let is_occupied = |counter: &Counter| counter.at(node).is_some_and(|count| count > 0);
        let needed = || self.needed.iter().map(|&id| &cache.tallies[id]);
        let is_first = || self.is_own_company && needed().all(|it| it.is_empty() && it.at(node).is_some());
        if !needed().all(is_occupied) && !is_first() {
            Some(Rejection::unsuited("node(s) didn't match pod affinity rules").until(News::COMPANY))
        } else if self.shunned.iter().any(|&id| is_occupied(&cache.tallies[id])) {
            Some(Rejection::crowded("node(s) didn't match pod anti-affinity rules"))
        } else {
            let mut stances = self.stances.iter().map(|&id| &cache.stances[id]);
            let is_unwelcome = stances.any(|stance| stance.weight.is_none() && is_occupied(stance));
            is_unwelcome.then(|| Rejection::crowded("node(s) didn't satisfy existing pods anti-affinity rules"))
        }
    }

    fn weighted<'a>(&'a self, cache: &'a Cache) -> impl Iterator<Item = (i64, &'a Counter)> {
        let own = self.preferred.iter().map(|&(weight, id)| (weight, &cache.tallies[id]));
        own.chain(self.stances.iter().filter_map(|&id| Some((cache.stances[id].weight?, &cache.stances[id]))))
    }

    pub fn has_preferences(&self, cache: &Cache) -> bool {
        self.weighted(cache).any(|(_, counter)| !counter.is_empty())
    }

    pub fn attraction(&self, node: &NodeInfo, cache: &Cache) -> i64 {
        self.weighted(cache).map(|(weight, counter)| weight * counter.at(node).unwrap_or(0)).sum()
    }
}
