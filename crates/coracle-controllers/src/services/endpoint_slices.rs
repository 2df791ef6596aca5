//! The EndpointSlices of a Service that has a selector.

use std::collections::BTreeMap;

use coracle_object::resources::{NODES, SERVICES};
use coracle_object::text::aggregate;
use coracle_object::{Key, Value, value};
use rustc_hash::FxHashMap;

use super::backends::{self, Backend, Triggers};
use super::packing::{Group, Manager, Packing};
use super::topology::{Zones, is_automatic};
use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::placement::ZONE;
use crate::pod::Pod;

const MANAGER: Manager = Manager("endpointslice-controller.k8s.io");

pub static SPEC: Spec = Spec {
    component: "endpoint-slice-controller",
    ..Spec::new("endpoint-slices", "endpointslice-controller", |_| Box::new(Slices::default()))
};

#[derive(Default)]
struct Slices {
    triggers: Triggers,
    zones: Zones,
    /// The Services that ask for automatic hints, with what was last said about those of each family.
    automatic: FxHashMap<Key, Vec<Result<(), String>>>,
}

impl Controller for Slices {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let cluster = context.cluster;
        self.triggers.observe(change, cluster, queue);
        if change.is(&NODES) && self.zones.observe(change) {
            self.automatic.keys().for_each(|service| queue.add(service));
        }
        MANAGER.concerned(change).for_each(|service| queue.add(&service));
        if change.is(&NODES) && change.touches(&["metadata.labels"]) {
            let services = cluster.pods_on(change.item.name()).flat_map(|pod| cluster.selecting(&SERVICES, pod));
            services.for_each(|service| queue.add(&service.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let (cluster, since) = (context.cluster, self.triggers.take(key));
        let said = self.automatic.remove(key).unwrap_or_default();
        let Some(service) = cluster.get(&SERVICES, key) else { return };
        let Some(backends) = backends::of(service, cluster, plan) else { return };
        let mut slices = MANAGER.slices(key, cluster);
        if service.is_terminating() {
            // What its deletion has orphaned is to stay.
            slices.retain(|slice| slice.meta().controller().is_some());
        }
        let families = service["spec"]["ipFamilies"].strings();
        let (mut groups, mut skipped) = (BTreeMap::new(), Vec::new());
        for backend in backends {
            let node_name = Pod(backend.pod).node();
            let node = cluster.named(&NODES, node_name);
            if node.is_none() && !backends::publishes_all(service) {
                skipped
                    .push(format!("skipping Pod {} for Service {key}: Node {node_name} Not Found", backend.pod.name()));
                continue;
            }
            for (family, address) in families.clone().filter_map(|family| Some((family, backend.address(family)?))) {
                let group = groups.entry((family, backend.port_numbers()));
                let group =
                    group.or_insert_with_key(|(_, numbers)| Group::new(family, backends::ports(service, numbers)));
                group.add(endpoint(service, backend, address, node));
            }
        }
        if is_automatic(service) {
            let verdicts = self.automatic.entry(key.clone()).or_default();
            for (index, family) in families.clone().enumerate() {
                let of_family = groups.iter_mut().filter(|((own, _), _)| *own == family);
                let endpoints = of_family.flat_map(|(_, group)| group.endpoints_mut());
                let mut ready: Vec<_> = endpoints.filter(|endpoint| endpoint.at("conditions.ready").bool()).collect();
                let verdict = self.zones.give_hints(&mut ready);
                if said.get(index) != Some(&verdict) {
                    plan.event(about_hints(service, family, &verdict));
                }
                verdicts.push(verdict);
            }
        } else {
            let hinted = families.clone().zip(&said).filter(|(_, verdict)| verdict.is_ok());
            let ended = Err("Topology Aware Hints has been disabled".to_owned());
            hinted.for_each(|(family, _)| plan.event(about_hints(service, family, &ended)));
        }
        // An empty slice tells readers that the Service has been looked at.
        let unserved = families.filter(|family| !groups.keys().any(|(served, _)| served == family));
        let placeholders: Vec<_> = unserved.map(|family| Group::new(family, Vec::new())).collect();
        let labels = MANAGER.label(backends::labels(service), key);
        let packing = Packing { owner: service, labels, annotations: None, since, most: 100 };
        let actions = packing.actions(groups.into_values().chain(placeholders), &slices);
        plan.extend(actions);
        if !skipped.is_empty() {
            let message = format!("Error updating Endpoint Slices for Service {key}: {}", aggregate(skipped));
            plan.event(Event::warning(service, "FailedToUpdateEndpointSlices", message));
        }
    }
}

fn about_hints(service: &Item, family: &str, verdict: &Result<(), String>) -> Event {
    let message = |text: &str| format!("{text}, addressType: {family}");
    match verdict {
        Ok(()) => Event::normal(service, "TopologyAwareHintsEnabled", message("Topology Aware Hints has been enabled")),
        Err(reason) => Event::warning(service, "TopologyAwareHintsDisabled", message(reason)),
    }
}

fn endpoint(service: &Item, backend: Backend, address: String, node: Option<&Item>) -> Value {
    let (serving, terminating) = (Pod(backend.pod).is_ready(), backend.pod.is_terminating());
    let ready = backends::publishes_all(service) || (serving && !terminating);
    let zone = node.and_then(|node| node.meta().label(ZONE)).filter(|zone| !zone.is_empty());
    let node = backend.pod["spec"]["nodeName"].as_str();
    value!({
        "addresses": [address],
        "conditions": { "ready": ready, "serving": serving, "terminating": terminating },
        "hostname": backend.hostname(),
        "targetRef": backend.reference(),
        "nodeName": node,
        "zone": zone,
        "hints": hints(service, zone, node).filter(|_| ready),
    })
}

/// What `trafficDistribution` asks for. The annotations for topology-aware routing override it.
fn hints(service: &Item, zone: Option<&str>, node: Option<&str>) -> Option<Value> {
    let preference = service["spec"]["trafficDistribution"].as_str().filter(|_| !is_automatic(service))?;
    let [zones, nodes] =
        [zone, node.filter(|_| preference == "PreferSameNode")].map(|it| it.map(|name| value!([{ "name": name }])));
    Some(value!({ "forZones": zones, "forNodes": nodes })).filter(|hints| !hints.is_zero())
}
