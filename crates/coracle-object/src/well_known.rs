//! Labels, annotations, taints and names that one part of the server writes and another reads.

use crate::GroupResource;
use crate::resources::{CONFIG_MAPS, SERVICE_ACCOUNTS};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
pub const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
/// Where the nodes' Leases are.
pub const LEASE_NAMESPACE: &str = "kube-node-lease";
/// Starts the `providerID` of a simulated node, and the IDs of its containers.
pub const SIMULATED_PREFIX: &str = "coracle://";

pub const SERVICE_NAME: &str = "kubernetes.io/service-name";
pub const SKIP_MIRROR: &str = "endpointslice.kubernetes.io/skip-mirror";
pub const SLICE_MANAGER: &str = "endpointslice.kubernetes.io/managed-by";

pub const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
pub const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";
/// The ConfigMap that gives each namespace the server's certificate authority.
pub const ROOT_CA: &str = "kube-root-ca.crt";

pub const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// Old controllers set this on Deployments whose selectors overlapped, and old clients read it as "blocked".
pub const OVERLAP: &str = "deployment.kubernetes.io/error-selector-overlapping-with";
pub const REVISION: &str = "deployment.kubernetes.io/revision";
pub const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
/// The label by which a Pod names its ControllerRevision.
pub const REVISION_LABEL: &str = "controller-revision-hash";
/// On a Node that was copied from another cluster, and is simulated as it is.
pub const COPIED_NODE: &str = "simulated.coracle/copied";
/// On an APIService that the server itself keeps.
pub const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

/// Whether Kubernetes makes this object in every namespace, and again once it is deleted.
pub fn is_namespace_default(resource: &GroupResource, name: &str) -> bool {
    (*resource == SERVICE_ACCOUNTS && name == "default") || (*resource == CONFIG_MAPS && name == ROOT_CA)
}
