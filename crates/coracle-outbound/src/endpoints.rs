//! Where a Service's port is really served. Cluster IPs and the addresses of simulated Pods and nodes are made up,
//! and may belong to strangers: they are never dialled from the host.

use std::sync::Arc;

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS, NODES, PODS, SERVICES};
use coracle_object::text::quote;
use coracle_object::well_known::{SERVICE_NAME, SIMULATED_PREFIX};
use coracle_object::{GroupResource, Key, Str, Value};
use coracle_store::{Collection, Derived, Store};

use super::Outbound;

pub(super) struct Directory {
    services: Arc<Collection>,
    slices: Arc<Collection>,
    endpoints: Arc<Collection>,
    pods: Arc<Collection>,
    nodes: Arc<Collection>,
    has_kubelet: Derived<bool>,
}

impl Directory {
    pub fn of(store: &Store) -> Directory {
        let [services, slices, endpoints, pods, nodes] =
            [&SERVICES, &ENDPOINT_SLICES, &ENDPOINTS, &PODS, &NODES].map(|resource| store.collection(resource));
        Directory { services, slices, endpoints, pods, has_kubelet: Derived::new(vec![nodes.clone()]), nodes }
    }
}

/// A ready endpoint.
pub struct Endpoint {
    pub host: Str,
    pub port: u16,
    /// The name of its Pod, or empty.
    pub pod: Str,
}

/// Why a Service leads nowhere.
pub enum Unserved {
    NoService,
    NoPort,
    NoEndpointLists,
    NoEndpoints { port_name: Str },
    Simulated,
}

pub fn is_simulated_node(node: &Value) -> bool {
    node.at("spec.providerID").str().starts_with(SIMULATED_PREFIX)
}

fn port_number(port: &Value) -> Option<u16> {
    port.int().try_into().ok().filter(|port| *port != 0)
}

impl Unserved {
    pub fn explain(&self, service: &Key, port: u16) -> String {
        let name = quote(service.name());
        let problem = match self {
            Unserved::NoService => format!("service {name} not found"),
            Unserved::NoPort => return format!("no service port {port} found for service {name}"),
            _ => format!("no endpoints available for service {name}"),
        };
        let why = if matches!(self, Unserved::Simulated) { "its Pods are simulated, and serve nothing: " } else { "" };
        format!("{problem} ({why}to call a local process, use --route-service {service}=HOST:PORT)")
    }
}

impl Outbound {
    pub fn routed(&self, service: &Key) -> Option<(Str, u16)> {
        self.routes.read().get(service).map(|route| (route.host.clone(), route.port))
    }

    /// Whether a `ServiceReference` has ready endpoints, and all of them are simulated.
    pub fn is_simulated(&self, service: &Value) -> bool {
        let key = Key::new(service["namespace"].str(), service["name"].str());
        port_number(&service["port"]).is_some_and(|port| matches!(self.addresses(&key, port), Err(Unserved::Simulated)))
    }

    /// Why the webhook of a `WebhookClientConfig` cannot answer here although it would in production, if that is so.
    pub fn why_simulated(&self, client_config: &Value) -> Option<String> {
        let service = &client_config["service"];
        let is_simulated = self.is_simulated(service);
        match self.original {
            Some(_) if is_simulated || service.is_null() => Some("a copy calls nothing of the original".to_owned()),
            _ => is_simulated.then(|| {
                format!("the Pods of Service {}/{} are simulated", service["namespace"].str(), service["name"].str())
            }),
        }
    }

    /// Whether this is a copy, and was not given an object.
    fn lacks(&self, resource: &GroupResource, namespace: &str, name: &str) -> bool {
        self.original.as_ref().is_some_and(|original| original.lacks(resource, namespace, name))
    }

    /// Whether any Node that is not simulated has reported as a kubelet does.
    pub fn has_real_kubelet(&self) -> bool {
        let is_real = |node: &Value| {
            let status = &node["status"];
            let is_silent = status.at("nodeInfo.kubeletVersion").is_zero() && status["conditions"].is_zero();
            !is_simulated_node(node) && !is_silent
        };
        *self.directory.has_kubelet.get(|nodes, _| nodes[0].all("").iter().any(|node| is_real(&node.value)))
    }

    /// A host and port for a call by `ServiceReference`. Several endpoints take turns.
    pub fn resolve(&self, key: &Key, port: u16) -> Result<(Str, u16), Unserved> {
        let mut addresses = self.addresses(key, port)?;
        Ok(addresses.swap_remove(self.turn() % addresses.len()))
    }

    /// At least one.
    fn addresses(&self, key: &Key, port: u16) -> Result<Vec<(Str, u16)>, Unserved> {
        if let Some(routed) = self.routed(key) {
            return Ok(vec![routed]);
        }
        let lacks = |resource| self.lacks(resource, key.namespace(), key.name());
        let Some(service) = self.directory.services.get(key) else {
            return Err(if lacks(&SERVICES) { Unserved::Simulated } else { Unserved::NoService });
        };
        let spec = &service.value["spec"];
        if spec["type"] == "ExternalName" {
            let outside = self.original.is_none().then(|| vec![(spec["externalName"].to_str(), port)]);
            return outside.ok_or(Unserved::Simulated);
        }
        let declared = spec["ports"].items().iter().find(|declared| declared["port"].int() == i64::from(port));
        let endpoints = self.endpoints(key, declared.ok_or(Unserved::NoPort)?["name"].str());
        let endpoints = endpoints.map_err(|unserved| match unserved {
            Unserved::NoEndpointLists if lacks(&ENDPOINT_SLICES) => Unserved::Simulated,
            Unserved::NoEndpoints { .. } if lacks(&PODS) => Unserved::Simulated,
            unserved => unserved,
        })?;
        Ok(endpoints.into_iter().map(|endpoint| (endpoint.host, endpoint.port)).collect())
    }

    /// At least one. The Endpoints object counts too, since the controller that mirrors it may be off.
    pub fn endpoints(&self, service: &Key, port_name: &str) -> Result<Vec<Endpoint>, Unserved> {
        let port_in = |list: &Value| {
            port_number(&list["ports"].items().iter().find(|port| port["name"].str() == port_name)?["port"])
        };
        let mut slices = self.directory.slices.all(service.namespace());
        slices.retain(|slice| slice.value.at("metadata.labels")[SERVICE_NAME] == service.name());
        let legacy = self.directory.endpoints.get(service);
        if slices.is_empty() && legacy.is_none() {
            return Err(Unserved::NoEndpointLists);
        }
        let mut found = Vec::new();
        for slice in &slices {
            let ready = slice.value["endpoints"].items().iter();
            let ready = ready.filter(|endpoint| endpoint.at("conditions.ready").as_bool() != Some(false));
            found.extend(ready.filter_map(|entry| endpoint(entry, &entry["addresses"][0], port_in(&slice.value))));
        }
        for subset in legacy.iter().filter(|_| slices.is_empty()).flat_map(|legacy| legacy.value["subsets"].items()) {
            let ready = subset["addresses"].items().iter();
            found.extend(ready.filter_map(|entry| endpoint(entry, &entry["ip"], port_in(subset))));
        }
        // The lists may be a moment behind a Pod that has gone.
        let exists = |pod: &str| self.directory.pods.get(&Key::new(service.namespace(), pod)).is_some();
        found.retain(|endpoint| endpoint.pod.is_empty() || exists(&endpoint.pod));
        if found.is_empty() {
            return Err(Unserved::NoEndpoints { port_name: port_name.into() });
        }
        found.retain(|endpoint| self.is_real(service.namespace(), endpoint));
        if found.is_empty() { Err(Unserved::Simulated) } else { Ok(found) }
    }

    pub fn is_simulated_pod(&self, pod: &Value) -> bool {
        let node = self.directory.nodes.get(&Key::parse(pod.at("spec.nodeName").str()));
        let containers = pod.at("status.containerStatuses").items();
        node.is_some_and(|node| is_simulated_node(&node.value))
            || containers.iter().any(|container| container["containerID"].str().starts_with(SIMULATED_PREFIX))
    }

    fn is_real(&self, namespace: &str, endpoint: &Endpoint) -> bool {
        let pods = &self.directory.pods;
        let has_address = |pod: &Value| pod.at("status.podIPs").items().iter().any(|own| own["ip"] == *endpoint.host);
        let serves_nothing = |pod: &Value| {
            self.is_simulated_pod(pod) && !(has_address(pod) && self.route_to_program(pod, endpoint.port))
        };
        if !endpoint.pod.is_empty() {
            return pods.get(&Key::new(namespace, &endpoint.pod)).is_some_and(|pod| !serves_nothing(&pod.value));
        }
        if self.original.is_some() {
            return false;
        }
        // Written by hand, so perhaps copied from something simulated.
        let is_its_pod = |pod: &Value| has_address(pod) && serves_nothing(pod);
        let is_its_node = |node: &Value| {
            let mut addresses = node.at("status.addresses").items().iter();
            is_simulated_node(node) && addresses.any(|address| address["address"] == *endpoint.host)
        };
        !pods.all("").iter().any(|pod| is_its_pod(&pod.value))
            && !self.directory.nodes.all("").iter().any(|node| is_its_node(&node.value))
    }
}

fn endpoint(entry: &Value, address: &Value, port: Option<u16>) -> Option<Endpoint> {
    let target = &entry["targetRef"];
    let pod = if target["kind"] == "Pod" { target["name"].to_str() } else { Str::new() };
    Some(Endpoint { host: address.as_str()?.into(), port: port?, pod })
}
