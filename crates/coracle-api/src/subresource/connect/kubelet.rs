//! Finding a Pod's kubelet, and its URLs for exec, attach and port-forward.

use std::sync::Arc;

use coracle_object::pods::all_containers;
use coracle_object::resources::NODES;
use coracle_object::{Status, Value};
use coracle_outbound::{Address, Peer, Trust, is_simulated_node};
use coracle_store::Object;

use super::{Connector, Destination, container_of};
use crate::Request;

/// kubeadm's order, and then the names that it leaves out.
const ADDRESS_TYPES: [&str; 5] = ["InternalIP", "ExternalIP", "Hostname", "InternalDNS", "ExternalDNS"];
const USUAL_PORT: u16 = 10250;

pub(super) fn address_of(node: &Value) -> Result<Address, Status> {
    let addresses = node.at("status.addresses").items();
    let best = ADDRESS_TYPES.iter().find_map(|kind| addresses.iter().find(|address| address["type"] == *kind));
    let none = || Status::unexplained("no preferred addresses found; known addresses: []");
    let host = best.ok_or_else(none)?["address"].to_str();
    let port = node.at("status.daemonEndpoints.kubeletEndpoint.Port").int().try_into().ok().filter(|port| *port != 0);
    Ok(Address { name: host.clone(), host, port: port.unwrap_or(USUAL_PORT) })
}

pub(super) fn nothing_runs(request: &Request, node: &str) -> Status {
    let what = &request.subresource;
    Status::bad_request(format!("node {node} is simulated and runs no containers: {what} needs a node with a kubelet"))
}

impl Connector {
    pub(super) fn node_of(&self, request: &Request, pod: &Value) -> Result<Arc<Object>, Status> {
        let name = pod.at("spec.nodeName").str();
        // Upstream names the Pod's resource and the node's name.
        self.store.get(&NODES, "", name).ok_or_else(|| Status::not_found(&request.resource.name, name))
    }

    pub(super) fn kubelet(&self, address: Address, verified: bool) -> Result<Arc<Peer>, Status> {
        self.outbound.peer(address, Trust::Kubelet { verified }).map_err(Status::internal)
    }

    /// For a Pod on a simulated node, if this container is a program, or any is.
    pub(super) fn programs_kubelet(&self, pod: &Value, container: Option<&str>) -> Option<Arc<Peer>> {
        let mut meant = all_containers(&pod["spec"]).filter(|each| container.is_none_or(|name| each["name"] == name));
        meant.find(|each| self.outbound.is_program(each))?;
        self.outbound.programs_kubelet(pod["spec"]["nodeName"].str())
    }

    pub(super) fn stream_destination(&self, request: &Request, options: &Value) -> Result<Destination, Status> {
        let (pod, key) = (&request.live()?.value, request.key());
        let verb = request.subresource.as_str();
        let container = (verb != "portforward").then(|| container_of(pod, options["container"].str())).transpose()?;
        let path = container.map_or_else(|| format!("/portForward/{key}"), |name| format!("/{verb}/{key}/{name}"));
        if pod.at("spec.nodeName").is_zero() {
            return Err(Status::bad_request(format!("pod {} does not have a host assigned", request.name)));
        }
        let node = self.node_of(request, pod)?;
        let peer = match is_simulated_node(&node.value) {
            true => self.programs_kubelet(pod, container).ok_or_else(|| nothing_runs(request, node.meta().name()))?,
            false => self.kubelet(address_of(&node.value)?, true)?,
        };
        let switches = [("stderr", "error"), ("stdin", "input"), ("stdout", "output"), ("tty", "tty")];
        let switches = switches.into_iter().filter(|(option, _)| options[*option].bool());
        let ports: Vec<_> = options["ports"].items().iter().map(Value::to_string).collect();
        let parameters = (options["command"].strings().map(|word| ("command", word.to_owned())))
            .chain(switches.map(|(_, parameter)| (parameter, "1".to_owned())))
            .chain((!ports.is_empty()).then(|| ("port", ports.join(","))));
        Ok(Destination { peer, path, parameters: parameters.collect() })
    }
}
