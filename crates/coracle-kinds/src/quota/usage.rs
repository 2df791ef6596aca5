//! How much one object uses, under every name that a quota may limit.

use coracle_object::pods::has_finished;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{GroupResource, Quantity, QuantityFormat, Value};

use super::{PER_DEVICE_CLASS, PER_STORAGE_CLASS};
use crate::check::resources::{amount, is_extended};
use crate::pod::{self, Amounts};
use crate::storage::class_of;

/// The most devices that a claim for "all" can get.
const ALL_DEVICES: i64 = 32;

#[derive(Default)]
struct Usage(Amounts);

impl Usage {
    fn add(&mut self, name: &str, more: Quantity) {
        let total = self.0.entry(name.into()).or_default();
        *total = *total + more;
    }

    fn count(&mut self, name: &str, count: i64) {
        self.add(name, Quantity::from_int(count, QuantityFormat::DecimalSi));
    }
}

pub fn usage(resource: &GroupResource, object: &Value, now: Timestamp) -> Amounts {
    let mut usage = Usage::default();
    usage.count(&format!("count/{resource}"), 1);
    match (resource.group.as_str(), resource.resource.as_str()) {
        ("", "pods") => of_pod(&mut usage, object, now),
        ("", "services") => of_service(&mut usage, &object["spec"]),
        ("", "persistentvolumeclaims") => of_claim(&mut usage, object),
        ("", plural @ ("configmaps" | "secrets" | "replicationcontrollers" | "resourcequotas")) => {
            usage.count(plural, 1)
        }
        ("resource.k8s.io", "resourceclaims") => {
            object.at("spec.devices.requests").items().iter().for_each(|each| of_devices(&mut usage, each))
        }
        _ => {}
    }
    usage.0
}

fn of_pod(usage: &mut Usage, pod: &Value, now: Timestamp) {
    // A Pod on a lost node never finishes, and must not hold its share for ever.
    let grace = pod.meta().deletion_grace_seconds().unwrap_or_default();
    let is_overdue = pod.meta().deletion_timestamp().is_some_and(|deadline| add_seconds(deadline, grace) < now);
    if is_overdue || has_finished(pod) {
        return;
    }
    usage.count("pods", 1);
    for (name, quantity) in pod::requests(&pod["spec"]) {
        usage.add(&format!("requests.{name}"), quantity);
        if !is_extended(&name) {
            usage.add(&name, quantity);
        }
    }
    pod::limits(&pod["spec"]).into_iter().for_each(|(name, quantity)| usage.add(&format!("limits.{name}"), quantity));
}

fn of_service(usage: &mut Usage, spec: &Value) {
    let has_node_port = |port: &&Value| match spec["type"].str() {
        "NodePort" => true,
        "LoadBalancer" => spec["allocateLoadBalancerNodePorts"].as_bool() != Some(false) || port["nodePort"].is_set(),
        _ => false,
    };
    usage.count("services", 1);
    usage.count("services.loadbalancers", (spec["type"] == "LoadBalancer").into());
    usage.count("services.nodeports", spec["ports"].items().iter().filter(has_node_port).count() as i64);
}

fn of_claim(usage: &mut Usage, claim: &Value) {
    let size =
        amount(claim.at("spec.resources.requests.storage")).max(amount(claim.at("status.allocatedResources.storage")));
    let size = Quantity::from_int(size.value(), size.format);
    let of_class = class_of(claim).filter(|name| !name.is_empty()).map(|name| format!("{name}{PER_STORAGE_CLASS}"));
    for prefix in of_class.into_iter().chain([String::new()]) {
        usage.count(&format!("{prefix}persistentvolumeclaims"), 1);
        usage.add(&format!("{prefix}requests.storage"), size);
    }
}

/// Of a request's alternatives, each class counts at its largest.
fn of_devices(usage: &mut Usage, request: &Value) {
    let mut most = std::collections::BTreeMap::new();
    for choice in request["firstAvailable"].items().iter().chain(request.get("exactly")) {
        let count = if choice["allocationMode"] == "All" { ALL_DEVICES } else { choice["count"].int() };
        let largest = most.entry(choice["deviceClassName"].str()).or_insert(0);
        *largest = count.max(*largest);
    }
    most.into_iter().for_each(|(class, count)| usage.count(&format!("{class}{PER_DEVICE_CLASS}"), count));
}
