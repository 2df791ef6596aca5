//! NodeRestriction: a kubelet may write only its own Node, and the Pods that are bound to it.

mod nodes;
mod pod_certificates;
mod pods;
mod tokens;

use std::fmt::Display;
use std::sync::Arc;

use coracle_auth::{CertificateRequest, node_of};
use coracle_object::text::{from_base64, quote};
use coracle_object::well_known::LEASE_NAMESPACE;
use coracle_object::{GroupResource, Status, Value};
use coracle_store::Object;

use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

/// It judges in the first phase, as upstream's does, and so before any later plugin adds to the object.
pub(super) static PLUGIN: Plugin = Plugin {
    name: "NodeRestriction",
    handles: |attempt| node_of(&attempt.request.user).is_some(),
    mutate: Mutate::Now(|attempt, object| {
        NodeWrite { attempt, object, node: node_of(&attempt.request.user).unwrap_or_default() }.judge()
    }),
    validate: Validate::Nothing,
};

/// What a kubelet changes in a claim's status while it grows the volume.
const RESIZE_FIELDS: [&str; 4] = ["capacity", "conditions", "allocatedResources", "allocatedResourceStatuses"];

struct NodeWrite<'a> {
    attempt: &'a Attempt<'a>,
    object: &'a Value,
    node: &'a str,
}

impl NodeWrite<'_> {
    fn judge(&self) -> Verdict {
        let request = self.attempt.request;
        if self.node.is_empty() {
            return self.require(false, format!("could not determine node from user {}", quote(&request.user.name)));
        }
        match (request.resource.name.group.as_str(), request.resource.name.resource.as_str()) {
            ("", "nodes") => self.on_node(),
            ("", "pods") => self.on_pod(),
            ("", "persistentvolumeclaims") => self.on_claim(),
            ("", "serviceaccounts") if request.subresource == "token" => self.on_token(),
            ("coordination.k8s.io", "leases") => {
                let elsewhere = format!("can only access leases in the {LEASE_NAMESPACE:?} system namespace");
                self.require(request.namespace == LEASE_NAMESPACE, elsewhere)?;
                self.named_after_the_node("node lease")
            }
            ("storage.k8s.io", "csinodes") => self.named_after_the_node("CSINode"),
            ("resource.k8s.io", "resourceslices") => self.on_slice(),
            ("certificates.k8s.io", "certificatesigningrequests") if self.is_create() => self.on_certificate_request(),
            ("certificates.k8s.io", "podcertificaterequests") => self.on_pod_certificate_request(),
            _ => Ok(()),
        }
    }

    fn require(&self, holds: bool, otherwise: impl Display) -> Verdict {
        let named = if self.object.is_set() { self.object } else { self.attempt.old };
        if holds { Ok(()) } else { Err(self.attempt.forbid(named, otherwise)) }
    }

    /// The refusal begins with the node's name.
    fn node_must(&self, holds: bool, otherwise: impl Display) -> Verdict {
        self.require(holds, format_args!("node {} {otherwise}", quote(self.node)))
    }

    /// Upstream's refusal names the resource in the singular.
    fn look_up(&self, resource: &GroupResource, namespace: &str, name: &str) -> Result<Arc<Object>, Status> {
        let singular = || GroupResource::new(&*resource.group, resource.resource.trim_end_matches('s'));
        self.attempt.api.stored(resource, namespace, name).ok_or_else(|| Status::not_found(&singular(), name))
    }

    fn is_create(&self) -> bool {
        self.attempt.operation == Operation::Create
    }

    fn keeps(&self, path: &str) -> bool {
        self.object.at(path) == self.attempt.old.at(path)
    }

    fn name(&self) -> &str {
        if self.is_create() { self.object } else { self.attempt.old }.meta().name()
    }

    fn named_after_the_node(&self, noun: &str) -> Verdict {
        let otherwise = format_args!("can only access {noun} with the same name as the requesting node");
        self.require(self.name() == self.node, otherwise)
    }

    fn on_claim(&self) -> Verdict {
        self.require(self.attempt.request.subresource == "status", "may only update PVC status")?;
        let rest = |claim: &Value| {
            let mut claim = claim.clone();
            claim["metadata"].map_mut().retain(|field, _| field != "resourceVersion" && field != "managedFields");
            claim["status"].map_mut().retain(|field, _| !RESIZE_FIELDS.contains(&field.as_str()));
            claim
        };
        let otherwise = "is not allowed to update fields other than status.quantity and status.conditions";
        self.node_must(rest(self.object) == rest(self.attempt.old), otherwise)
    }

    fn on_slice(&self) -> Verdict {
        let (verb, slice) = match self.attempt.operation {
            Operation::Create => ("create", self.object),
            Operation::Delete => ("delete", self.attempt.old),
            // A slice's node cannot change, and the authorizer has checked it.
            _ => return Ok(()),
        };
        let otherwise = format_args!("can only {verb} ResourceSlice with the same NodeName as the requesting node");
        self.require(slice.at("spec.nodeName") == self.node, otherwise)
    }

    fn on_certificate_request(&self) -> Verdict {
        let spec = &self.object["spec"];
        if !["kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet"]
            .contains(&spec["signerName"].str())
        {
            return Ok(());
        }
        let Some(asked) = from_base64(spec["request"].str()).and_then(|pem| CertificateRequest::parse(&pem)) else {
            return self.require(false, "unable to parse csr: PEM block type must be CERTIFICATE REQUEST");
        };
        let own = self.attempt.request.user.name.as_str();
        self.require(asked.common_name == own, format_args!("can only create a node CSR with CN={own}"))
    }
}
