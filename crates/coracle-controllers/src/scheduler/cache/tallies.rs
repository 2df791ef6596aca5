//! The counts by topology domain: beginning one for a rule, keeping it, and dropping it.

use coracle_object::Key;
use coracle_object::resources::PODS;
use rustc_hash::FxHashSet;

use super::Cache;
use crate::cluster::Cluster;
use crate::scheduler::counter::Counter;
use crate::scheduler::counters::CounterId;
use crate::scheduler::node_index::NodeId;
use crate::scheduler::pod_affinity::held_terms;
use crate::scheduler::pod_info::PodInfo;
use crate::scheduler::pod_matcher::PodMatcher;
use crate::scheduler::rejection::News;

impl Cache {
    /// The counter for a rule. Only its first use looks at Pods, and then at those that it matches.
    pub fn tally(&mut self, rule: String, asker: &Key, cluster: &Cluster, make: impl FnOnce() -> Counter) -> CounterId {
        self.tallies.find_or_add(rule, asker, || {
            let mut counter = make();
            let members = counter.matchers[0].members(cluster);
            let housed = members.into_iter().filter_map(|pod| {
                let node = &self.nodes[*self.homes.get(&pod.key)?];
                Some((node.pod_infos.get(&pod.key)?, node))
            });
            for (pod_info, node) in housed.collect::<Vec<_>>() {
                if counter.concerns(pod_info, cluster) && !counter.overlooks(pod_info) {
                    counter.count(node, 1);
                }
            }
            counter
        })
    }

    pub(super) fn count(&mut self, id: NodeId, pod_info: &PodInfo, change: i64, cluster: &Cluster) {
        self.count_stances(id, pod_info, change);
        for tally in self.tallies.concerning(pod_info, cluster) {
            let tally = &mut self.tallies[tally];
            if !tally.overlooks(pod_info) {
                tally.count(&self.nodes[id], change);
            }
            if tally.is_awaited {
                self.news |= News::COMPANY;
            }
        }
    }

    pub(super) fn count_stances(&mut self, id: NodeId, pod_info: &PodInfo, change: i64) {
        let namespace = pod_info.key.namespace();
        for (weight, term) in held_terms(&pod_info.affinity) {
            let stance = self.stances.find_or_add(format!("{weight:?} {namespace} {term}"), &pod_info.key, || {
                let mut counter = Counter::new(term, namespace);
                counter.weight = weight;
                counter
            });
            self.stances[stance].count(&self.nodes[id], change);
        }
    }

    /// How many domains have a node in a tally's scope. `scope` must spell out that and the topology.
    pub fn domains(&mut self, scope: String, tally: CounterId) -> usize {
        let counter = &self.tallies[tally];
        *self.domains.entry(scope).or_insert_with(|| {
            let nodes = self.nodes.all().iter().map(|&id| &self.nodes[id]);
            let nodes = nodes.filter(|node| counter.scope.as_ref().is_none_or(|scope| scope.includes(node)));
            nodes.filter_map(|node| node.domain(&counter.topology)).collect::<FxHashSet<_>>().len()
        })
    }

    /// Drops the tallies that a change to a namespace's labels may have made wrong.
    pub fn relabel_namespace(&mut self) {
        let is_affected = |counter: &Counter| counter.matchers.iter().any(PodMatcher::reads_namespace_labels);
        if self.tallies.any(is_affected) {
            self.tallies.retain(|counter, _| !is_affected(counter));
        }
        self.version += 1;
        self.news |= News::ROOM | News::COMPANY;
    }

    /// Drops what is no longer used. The Pods that wait for a tally are told, so that they ask for it again.
    pub fn tidy(&mut self, cluster: &Cluster) {
        if self.tallies.is_crowded() {
            // Every new tally has been asked for, so by that alone more would be kept each time.
            self.tallies.retain(|_, asker| asker.is_some_and(|pod| cluster.get(&PODS, pod).is_some()));
            self.domains.clear();
            self.news |= News::COMPANY;
        }
        if self.stances.is_crowded() {
            self.stances.retain(|counter, _| !counter.is_empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn the_tallies_of_pods_that_have_gone_do_not_pile_up() {
        let (mut cache, cluster, term) = (Cache::default(), Cluster::default(), value!({ "topologyKey": "zone" }));
        let places = (0..20_000).map(|number| {
            let namespace = format!("round-{number}");
            cache.tidy(&cluster);
            cache.tally(namespace.clone(), &Key::new(&namespace, "gone"), &cluster, || Counter::new(&term, &namespace))
        });
        assert!(places.max() < Some(2000));
    }
}
