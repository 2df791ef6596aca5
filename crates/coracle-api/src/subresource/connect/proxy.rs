//! The `proxy` of a Pod, a Service or a Node, each named as `[SCHEME:]NAME[:PORT]`.

use std::sync::Arc;

use coracle_object::ip::is_global_unicast;
use coracle_object::resources::{ENDPOINTS, PODS, SERVICES};
use coracle_object::text::quote;
use coracle_object::{Key, Status, Str, Value};
use coracle_outbound::{Address, Endpoint, Peer, Trust, Unserved, clean, is_simulated_node};
use coracle_store::Object;

use super::{Connector, Destination, kubelet};
use crate::Request;

struct Wanted<'a> {
    request: &'a Request,
    scheme: &'a str,
    key: Key,
    port: &'a str,
}

impl Connector {
    pub(super) async fn proxy_destination(&self, request: &Request, path: &str) -> Result<Destination, Status> {
        let kind = request.resource.info.kind.to_lowercase();
        let (scheme, name, port) = match request.name.split(':').collect::<Vec<_>>()[..] {
            [name] => ("", name, ""),
            [name, port] if !name.is_empty() => ("", name, port),
            [scheme @ ("" | "http" | "https"), name, port] if !name.is_empty() => (scheme, name, port),
            _ => return Err(Status::bad_request(format!("invalid {kind} request {}", quote(&request.name)))),
        };
        let wanted = Wanted { request, scheme, key: Key::new(&request.namespace, name), port };
        let peer = match kind.as_str() {
            "pod" => self.pod_peer(&wanted),
            "service" => self.service_peer(&wanted),
            _ => self.node_peer(&wanted).await,
        };
        let cleaned = clean(path);
        let slash = if path.ends_with('/') && !cleaned.ends_with('/') { "/" } else { "" };
        Ok(Destination { peer: peer?, path: cleaned + slash, parameters: Vec::new() })
    }

    fn pod_peer(&self, wanted: &Wanted) -> Result<Arc<Peer>, Status> {
        let pod = &wanted.object()?.value;
        let mut declared = pod.at("spec.containers").items().iter().flat_map(|container| container["ports"].items());
        let first = declared.next().and_then(|port| port["containerPort"].int().try_into().ok());
        let port =
            wanted.number().map(|port| port.or(first).unwrap_or(if wanted.scheme == "https" { 443 } else { 80 }));
        let is_program = || port.as_ref().is_ok_and(|port| self.outbound.route_to_program(pod, *port));
        if self.outbound.is_simulated_pod(pod) && !is_program() {
            return Err(kubelet::nothing_runs(wanted.request, pod.at("spec.nodeName").str()));
        }
        let host = pod.at("status.podIP").to_str();
        if !host.parse().is_ok_and(is_global_unicast) {
            return Err(not_allowed());
        }
        self.workload(wanted, host, port?)
    }

    fn service_peer(&self, wanted: &Wanted) -> Result<Arc<Peer>, Status> {
        if let Some((host, port)) = self.outbound.routed(&wanted.key) {
            return self.workload(wanted, host, port);
        }
        let (name, service) = (wanted.key.name(), wanted.object()?);
        let port_name = match wanted.port.parse::<i64>() {
            Ok(number) => {
                let found = service.value.at("spec.ports").items().iter().find(|port| port["port"].int() == number);
                let none = || unavailable(format!("no service port {number} found for service {}", quote(name)));
                found.ok_or_else(none)?["name"].str()
            }
            Err(_) => wanted.port,
        };
        let none = || {
            let listed = self.store.get(&ENDPOINTS, wanted.key.namespace(), name);
            let has_some = listed.is_some_and(|listed| !listed.value["subsets"].is_zero());
            unavailable(format!(
                "no endpoints available for service {}",
                quote(if has_some { &wanted.request.name } else { name })
            ))
        };
        let mut endpoints = self.outbound.endpoints(&wanted.key, port_name).map_err(|unserved| match unserved {
            Unserved::NoEndpointLists => Status::not_found(&SERVICES, name),
            Unserved::Simulated => unavailable(unserved.explain(&wanted.key, 0)),
            _ => none(),
        })?;
        // Whoever may write endpoints could otherwise have the server call any address.
        endpoints.retain(|endpoint| self.is_of_its_pod(wanted, endpoint));
        let turn = self.outbound.turn().checked_rem(endpoints.len()).ok_or_else(none)?;
        self.workload(wanted, endpoints[turn].host.clone(), endpoints[turn].port)
    }

    fn is_of_its_pod(&self, wanted: &Wanted, endpoint: &Endpoint) -> bool {
        let has_address = |pod: &Value| pod.at("status.podIPs").items().iter().any(|own| own["ip"] == *endpoint.host);
        let pod = self.store.get(&PODS, wanted.key.namespace(), &endpoint.pod);
        endpoint.host.parse().is_ok_and(is_global_unicast) && pod.is_some_and(|pod| has_address(&pod.value))
    }

    async fn node_peer(&self, wanted: &Wanted<'_>) -> Result<Arc<Peer>, Status> {
        let node = &wanted.object()?.value;
        if is_simulated_node(node) {
            return Err(kubelet::nothing_runs(wanted.request, wanted.key.name()));
        }
        let kubelet = kubelet::address_of(node)?;
        let port = wanted.number()?.unwrap_or(kubelet.port);
        let found = tokio::net::lookup_host((kubelet.host.as_str(), port)).await.map_err(Status::bad_request)?;
        let found: Vec<_> = found.map(|address| address.ip()).collect();
        // What was checked is dialled, whatever the name resolves to next.
        let host = found.first().filter(|_| found.iter().copied().all(is_global_unicast)).ok_or_else(not_allowed)?;
        let host = Str::from(host.to_string());
        match port == kubelet.port {
            true => self.kubelet(Address { host, ..kubelet }, true),
            false => self.workload(wanted, host, port),
        }
    }

    fn workload(&self, wanted: &Wanted, host: Str, port: u16) -> Result<Arc<Peer>, Status> {
        let trust = if wanted.scheme == "https" { Trust::Workload } else { Trust::Plain };
        self.outbound.peer(Address { name: host.clone(), host, port }, trust).map_err(Status::internal)
    }
}

impl Wanted<'_> {
    fn object(&self) -> Result<Arc<Object>, Status> {
        let resource = &self.request.resource;
        resource.collection.get(&self.key).ok_or_else(|| Status::not_found(&resource.name, self.key.name()))
    }

    fn number(&self) -> Result<Option<u16>, Status> {
        let invalid = |_| Status::bad_request(format!("invalid port {}: give its number", quote(self.port)));
        (!self.port.is_empty()).then(|| self.port.parse().map_err(invalid)).transpose()
    }
}

fn not_allowed() -> Status {
    Status::bad_request("address not allowed")
}

fn unavailable(message: String) -> Status {
    Status::new(503, "ServiceUnavailable", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_of_this_machine_or_its_link_are_not_proxied_to() {
        let allowed = |address: &str| is_global_unicast(address.parse().unwrap());
        assert!(
            !["127.0.0.2", "::1", "::ffff:127.0.0.1", "169.254.0.1", "fe80::1", "0.0.0.0"].into_iter().any(allowed)
        );
        assert!(["10.244.0.7", "fd00::7"].into_iter().all(allowed));
    }
}
