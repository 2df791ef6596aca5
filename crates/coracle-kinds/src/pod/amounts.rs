//! How much a Pod asks for in all, and the class of service that follows.

use std::collections::BTreeMap;

use coracle_object::{Quantity, Str, Value};

use super::is_sidecar;
use crate::check::resources::{HUGE_PAGES, amount};

/// Quantities by resource name.
pub type Amounts = BTreeMap<Str, Quantity>;

/// Whether a Pod as a whole may ask for the resource.
pub(super) fn is_pod_level(name: &str) -> bool {
    name == "cpu" || name == "memory" || name.starts_with(HUGE_PAGES)
}

fn listed(list: &Value) -> impl Iterator<Item = (&Str, Quantity)> {
    list.map().iter().map(|(name, quantity)| (name, amount(quantity)))
}

fn add(total: &mut Amounts, name: &Str, more: Quantity) {
    total.entry(name.clone()).and_modify(|sum| *sum = *sum + more).or_insert(more);
}

fn raise(peak: &mut Amounts, name: &Str, need: Quantity) {
    peak.entry(name.clone()).and_modify(|most| *most = need.max(*most)).or_insert(need);
}

/// The most that the containers need at any moment. `list` is `requests` or `limits`.
pub(super) fn of_containers(spec: &Value, list: &str) -> Amounts {
    let (mut running, mut sidecars, mut starting) = (Amounts::new(), Amounts::new(), Amounts::new());
    for container in spec["containers"].items() {
        listed(&container["resources"][list]).for_each(|(name, need)| add(&mut running, name, need));
    }
    for container in spec["initContainers"].items() {
        for (name, need) in listed(&container["resources"][list]) {
            raise(&mut starting, name, sidecars.get(name).map_or(need, |beside| need + *beside));
            if is_sidecar(container) {
                add(&mut running, name, need);
                add(&mut sidecars, name, need);
            }
        }
    }
    starting.iter().for_each(|(name, need)| raise(&mut running, name, *need));
    running
}

fn of_pod(spec: &Value, list: &str) -> Amounts {
    let mut total = of_containers(spec, list);
    let own = listed(&spec["resources"][list]).filter(|(name, _)| is_pod_level(name));
    total.extend(own.map(|(name, quantity)| (name.clone(), quantity)));
    total
}

/// What a scheduler must find room for, and a quota counts, given a `PodSpec`.
pub fn requests(spec: &Value) -> Amounts {
    let mut total = of_pod(spec, "requests");
    listed(&spec["overhead"]).for_each(|(name, more)| add(&mut total, name, more));
    total
}

/// The limits of a `PodSpec`. Overhead does not put a limit on a resource that has none.
pub fn limits(spec: &Value) -> Amounts {
    let mut total = of_pod(spec, "limits");
    for (name, limit) in total.iter_mut().filter(|(_, limit)| !limit.is_zero()) {
        *limit = *limit + amount(&spec["overhead"][name]);
    }
    total
}

/// `Guaranteed`, `Burstable` or `BestEffort`, given a `PodSpec`.
pub fn qos_class(spec: &Value) -> &'static str {
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let holders: Vec<_> = if spec["resources"].is_set() { vec![spec] } else { containers.collect() };
    let (mut asks, mut guaranteed) = (false, true);
    for name in ["cpu", "memory"] {
        let each = |list: &'static str| {
            holders.iter().map(move |holder| amount(&holder["resources"][list][name]).nanos().max(0))
        };
        let [requested, limited] = ["requests", "limits"].map(|list| each(list).fold(0, i128::saturating_add));
        asks |= requested > 0 || limited > 0;
        guaranteed &= requested == limited && each("limits").all(|limit| limit > 0);
    }
    match (asks, guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn an_init_container_runs_beside_the_sidecars_that_started_before_it() {
        let asking = |cpu: &str, restart: Option<&str>| value!({ "restartPolicy": restart, "resources": { "requests": { "cpu": cpu } } });
        let cpu = |init: Vec<Value>| {
            let spec =
                value!({ "containers": [asking("1", None)], "initContainers": init, "overhead": { "cpu": "100m" } });
            requests(&spec)["cpu"].to_string()
        };
        assert_eq!(cpu(vec![asking("2", Some("Always")), asking("4", None)]), "6100m");
        assert_eq!(cpu(vec![asking("4", None), asking("2", Some("Always"))]), "4100m");
        assert_eq!(cpu(vec![asking("2", Some("Always"))]), "3100m");
    }
}
