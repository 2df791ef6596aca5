//! A Service with nothing ready behind it.

use std::collections::BTreeMap;

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS};
use coracle_object::well_known::SERVICE_NAME;

use super::{Step, describing, saying};
use crate::cause::{run, say};
use crate::faults::{faults, services};
use crate::words::{count, listed};
use crate::{Model, Object, Readiness};

/// `None` if neither kind of list could be read.
fn ready_endpoints(model: &Model, service: &Object) -> Option<usize> {
    let (namespace, name) = (service.namespace(), service.name());
    // Each address family has slices of its own.
    let mut by_family = BTreeMap::<&str, usize>::new();
    for slice in model.list(&ENDPOINT_SLICES, namespace).filter(|it| it.meta().label(SERVICE_NAME) == Some(name)) {
        let ready = slice["endpoints"].items().iter().filter(|it| it.at("conditions.ready").as_bool() != Some(false));
        *by_family.entry(slice["addressType"].str()).or_default() += ready.count();
    }
    let subsets = model.named(&ENDPOINTS, namespace, name).map_or(&[][..], |it| it["subsets"].items());
    let listed = subsets.iter().map(|subset| subset["addresses"].items().len()).sum();
    let is_known = model.covers(&ENDPOINTS, namespace) || model.covers(&ENDPOINT_SLICES, namespace);
    by_family.into_values().chain([listed]).max().filter(|_| is_known)
}

pub(super) fn readiness(model: &Model, service: &Object) -> Readiness {
    let (is_ready, summary) = match (service.at("spec.externalName").as_str(), ready_endpoints(model, service)) {
        (Some(name), _) => (Some(true), format!("another name for {name}")),
        (None, Some(ready)) => (Some(ready > 0), count(ready, "ready endpoint")),
        (None, None) => (None, "its endpoints could not be listed".to_owned()),
    };
    Readiness { is_ready, summary }
}

pub(super) fn steps<'a>(model: &'a Model, service: &'a Object) -> Vec<Step<'a>> {
    let mut found: Vec<_> = faults(model, service).into_iter().map(Step::of).collect();
    if found.is_empty() && readiness(model, service).is_ready == Some(false) {
        found.push(without_endpoints(model, service));
    }
    if service.at("spec.type") == "LoadBalancer" && service.at("status.loadBalancer.ingress").is_zero() {
        let said = saying(model.facts.event(service.uid(), &["SyncLoadBalancerFailed", "AllocationFailed"]));
        let advice =
            describing("Check that the cluster has a controller for load balancers, or use another type:", service);
        found.push(Step::root("LoadBalancer", format!("has no address from a load balancer{said}"), advice));
    }
    found
}

fn without_endpoints<'a>(model: &'a Model, service: &'a Object) -> Step<'a> {
    if service.at("spec.selector").is_zero() {
        let advice = say("Give it a selector, or create an EndpointSlice for it.");
        return Step::root("NoEndpoints", "has no selector, and nobody has given it a ready endpoint", advice);
    }
    let behind = services::workloads(model, service);
    let unready: Vec<_> = behind.iter().copied().filter(|it| !super::steps(model, it).is_empty()).collect();
    let is_at_zero = |it: &&Object| it.at("spec.replicas").as_int() == Some(0);
    if !unready.is_empty() {
        Step::waiting("has no ready Pod", unready)
    } else if let Some(first) = behind.first().filter(|_| behind.iter().all(is_at_zero)) {
        let message = format!("has no Pod, because {} is scaled to zero", listed(behind.iter().map(|it| it.id())));
        Step::root(
            "ScaledToZero",
            message,
            run("Scale it up:", format!("kubectl scale {} --replicas=1", first.id().arguments())),
        )
    } else {
        let advice = describing("Check whatever is to make those Pods or to label them, such as an operator:", service);
        Step::root("NoEndpoints", "has no ready endpoint among the Pods that it selects", advice)
    }
}
