//! The rights with which a token's holder becomes a node, and a node renews its certificate. The names are kubeadm's.

use std::error::Error;

use coracle_auth::NODES_GROUP;
use coracle_object::{Status, value};
use http::Method;

use crate::connection::Remote;

pub const JOINING_GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";
const PATH: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
const LAST: &str = "kubeadm:kubelet-bootstrap";

/// Each binding's name, role and group.
const BINDINGS: [[&str; 3]; 3] = [
    [
        "kubeadm:node-autoapprove-bootstrap",
        "system:certificates.k8s.io:certificatesigningrequests:nodeclient",
        JOINING_GROUP,
    ],
    [
        "kubeadm:node-autoapprove-certificate-rotation",
        "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient",
        NODES_GROUP,
    ],
    [LAST, "system:node-bootstrapper", JOINING_GROUP],
];

/// Only once, so that whoever deletes a binding in order to approve by hand does not get it back.
pub async fn create_once(remote: &Remote) -> Result<(), Box<dyn Error>> {
    if remote.find(&format!("{PATH}/{LAST}")).await?.is_set() {
        return Ok(());
    }
    for [name, role, group] in BINDINGS {
        let binding = value!({
            "metadata": { "name": name },
            "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role },
            "subjects": [{ "kind": "Group", "name": group }],
        });
        match remote.call(Method::POST, PATH, &binding).await {
            Err(error) if !error.downcast_ref().is_some_and(Status::is_already_exists) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
