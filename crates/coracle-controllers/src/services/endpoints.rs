//! The Endpoints of a Service that has a selector.

use std::collections::BTreeMap;

use coracle_object::resources::{ENDPOINTS, SERVICES};
use coracle_object::{Key, Value, value};
use coracle_release::Gate;

use super::backends::{self, Backend, TRIGGER_TIME, Triggers};
use super::subsets::{self, Subset};
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::pod::Pod;

const MANAGED_BY: &str = "endpoints.kubernetes.io/managed-by";
const MANAGER: &str = "endpoint-controller";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
const MOST_ADDRESSES: usize = 1000;

pub static SPEC: Spec = Spec::new("endpoints", MANAGER, |_| Box::new(Endpoints::default()));

#[derive(Default)]
struct Endpoints(Triggers);

impl Controller for Endpoints {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        self.0.observe(change, context.cluster, queue);
        // Endpoints that a user writes before their Service must be left alone; ours may have outlived theirs.
        let is_ours = || change.item.meta().label(MANAGED_BY) == Some(MANAGER);
        let is_stray = || is_ours() && context.cluster.get(&SERVICES, &change.item.key).is_none();
        let may_be_ours = || is_ours() || !context.release.has(Gate::EndpointsManagedByLabel);
        if change.is(&ENDPOINTS) && (change.new.is_none() && may_be_ours() || change.old.is_none() && is_stray()) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let (stored, since) = (context.cluster.get(&ENDPOINTS, key), self.0.take(key));
        let Some(service) = context.cluster.get(&SERVICES, key) else {
            return plan
                .extend(stored.filter(|it| !it.is_terminating()).map(|it| Action::delete(it).at_any_revision()));
        };
        let Some(backends) = backends::of(service, context.cluster, plan) else { return };
        let mut subsets = subsets::repack(&gather(service, backends));
        let truncated = subsets::truncate(&mut subsets, MOST_ADDRESSES);
        let subsets = subsets.iter().filter(|subset| !subset.addresses.is_empty()).map(Subset::to_value).collect();
        let mut labels = backends::labels(service);
        if context.release.has(Gate::EndpointsManagedByLabel) {
            labels.insert(MANAGED_BY, MANAGER);
        }

        let metadata = value!({ "name": key.name(), "namespace": key.namespace() });
        let mut object = match stored {
            Some(stored) => stored.value.clone(),
            None => value!({ "apiVersion": "v1", "kind": "Endpoints", "metadata": metadata }),
        };
        object.set("subsets", Some(subsets).filter(|subsets: &Value| !subsets.is_zero()));
        object["metadata"].set("labels", labels);
        annotate(&mut object, OVER_CAPACITY, truncated.then_some("truncated"));
        if stored.is_none_or(|stored| stored.value != object) {
            annotate(&mut object, TRIGGER_TIME, since);
            plan.add(write(key, stored, object));
        }
    }
}

fn write(key: &Key, stored: Option<&Item>, object: Value) -> Action {
    let about = stored.cloned().unwrap_or_else(|| Item::new(ENDPOINTS.clone(), key.clone(), 0, object.clone()));
    let (action, reason, what) = match stored {
        Some(stored) => (Action::update(stored, object), "FailedToUpdateEndpoint", "update endpoint"),
        None => (Action::create(&ENDPOINTS, object), "FailedToCreateEndpoint", "create endpoint for service"),
    };
    action.noting(move |outcome| {
        Some(Event::warning(&about, reason, format!("Failed to {what} {}: {}", about.key, outcome.err()?)))
    })
}

fn annotate(object: &mut Value, key: &str, text: impl Into<Value>) {
    let mut annotations = object["metadata"]["annotations"].clone();
    annotations.set(key, text);
    object["metadata"].set("annotations", annotations);
}

/// One subset for each way in which Pods number the Service's ports.
fn gather(service: &Item, backends: Vec<Backend>) -> Vec<Subset> {
    let (everyone, family) = (backends::publishes_all(service), service["spec"]["ipFamilies"][0].str());
    let mut by_numbers = BTreeMap::<_, Vec<_>>::new();
    for backend in backends.into_iter().filter(|backend| everyone || !backend.pod.is_terminating()) {
        let (pod, Some(ip)) = (Pod(backend.pod), backend.address(family)) else { continue };
        let address = value!({ "ip": ip, "hostname": backend.hostname(), "nodeName": pod.node(), "targetRef": backend.reference() });
        by_numbers.entry(backend.port_numbers()).or_default().push((address, everyone || pod.is_ready()));
    }
    by_numbers.retain(|numbers, _| numbers.is_empty() || numbers.iter().any(Option::is_some));
    by_numbers
        .into_iter()
        .map(|(numbers, addresses)| Subset { addresses, ports: backends::ports(service, &numbers) })
        .collect()
}
