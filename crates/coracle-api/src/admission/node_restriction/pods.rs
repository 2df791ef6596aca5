//! A kubelet creates only mirror Pods, and touches no Pod of another node.

use coracle_object::Value;
use coracle_object::pods::MIRROR;
use coracle_object::resources::{NODES, PODS};
use coracle_object::text::quote;

use super::NodeWrite;
use crate::access::node::{configmaps_in, secrets_in};
use crate::admission::{Operation, Verdict};

/// What makes a volume, or a source of a projected one, need an API object, and how a refusal names that.
const REFERRING_VOLUMES: [(&str, &str); 14] = [
    ("configMap", "configmaps"),
    ("secret", "secrets (via secret volumes)"),
    ("csi", "csidrivers (via CSI volumes)"),
    ("glusterfs", "endpoints (via glusterFS volumes)"),
    ("persistentVolumeClaim", "persistentvolumeclaims"),
    ("ephemeral", "persistentvolumeclaims (via ephemeral volumes)"),
    ("azureFile", "secrets (via azureFile volumes)"),
    ("cephfs.secretRef", "secrets (via cephFS volumes)"),
    ("cinder.secretRef", "secrets (via cinder volumes)"),
    ("flexVolume.secretRef", "secrets (via flexVolume volumes)"),
    ("iscsi.secretRef", "secrets (via iSCSI volumes)"),
    ("rbd.secretRef", "secrets (via RBD volumes)"),
    ("scaleIO.secretRef", "secrets (via scaleIO volumes)"),
    ("storageos.secretRef", "secrets (via storageOS volumes)"),
];
const REFERRING_SOURCES: [(&str, &str); 5] = [
    ("configMap", "configmaps"),
    ("secret", "secrets (via projected volumes)"),
    ("serviceAccountToken", "serviceaccounts (via projected volumes)"),
    ("clusterTrustBundle", "clustertrustbundles"),
    ("podCertificate", "podcertificates"),
];

fn first_reference(spec: &Value) -> Option<&'static str> {
    let outside_volumes = [
        (!spec["serviceAccountName"].is_zero(), "serviceaccounts"),
        (secrets_in(spec).next().is_some(), "secrets"),
        (configmaps_in(spec).next().is_some(), "configmaps"),
        (!spec["resourceClaims"].is_zero(), "resourceclaims"),
    ];
    let find = |table: &[(&str, &'static str)], part: &Value| {
        table.iter().find(|(path, _)| part.at(path).is_set()).map(|&(_, what)| what)
    };
    let in_volume = |volume: &Value| {
        let mut projected = volume.at("projected.sources").items().iter();
        find(&REFERRING_VOLUMES, volume).or_else(|| projected.find_map(|source| find(&REFERRING_SOURCES, source)))
    };
    let found = outside_volumes.into_iter().find_map(|(is_there, what)| is_there.then_some(what));
    found.or_else(|| spec["volumes"].items().iter().find_map(in_volume))
}

impl NodeWrite<'_> {
    pub(super) fn on_pod(&self) -> Verdict {
        let (request, node) = (self.attempt.request, self.node);
        let is_own = |pod: &Value| pod.at("spec.nodeName") == node;
        match (request.subresource.as_str(), self.attempt.operation) {
            ("", Operation::Create) => self.on_mirror_pod(),
            ("", Operation::Delete) => {
                self.node_must(is_own(self.attempt.old), "can only delete pods with spec.nodeName set to itself")
            }
            ("", _) => {
                let node = quote(node);
                self.require(
                    false,
                    format!("unexpected operation \"UPDATE\", node {node} can only create and delete mirror pods"),
                )
            }
            ("status", _) => {
                self.node_must(
                    is_own(self.attempt.old),
                    "can only update pod status for pods with spec.nodeName set to itself",
                )?;
                self.node_must(self.keeps("metadata.labels"), "cannot update labels through pod status")?;
                self.node_must(self.keeps("status.resourceClaimStatuses"), "cannot update resource claim statues")?;
                self.node_must(
                    self.keeps("status.extendedResourceClaimStatus"),
                    "cannot update extended resource claim status",
                )
            }
            ("eviction", _) => {
                let pod = self.look_up(&PODS, &request.namespace, &request.name)?;
                self.require(
                    is_own(&pod.value),
                    format!("node {node} can only evict pods with spec.nodeName set to itself"),
                )
            }
            (other, _) => self.require(
                false,
                format!("unexpected pod subresource {}, only 'status' and 'eviction' are allowed", quote(other)),
            ),
        }
    }

    fn on_mirror_pod(&self) -> Verdict {
        let (meta, node) = (self.object.meta(), self.node);
        self.require(
            meta.annotation(MIRROR).is_some(),
            format_args!("pod does not have {MIRROR:?} annotation, node {} can only create mirror pods", quote(node)),
        )?;
        self.node_must(
            self.object.at("spec.nodeName") == node,
            "can only create pods with spec.nodeName set to itself",
        )?;
        self.node_must(meta.owners().len() < 2, "can only create pods with a single owner reference set to itself")?;
        let Some(owner) =
            meta.owners().find(|owner| [owner.api_version(), owner.kind(), owner.name()] == ["v1", "Node", node])
        else {
            return self.node_must(false, "can only create pods with an owner reference set to itself");
        };
        self.node_must(owner.is_controller(), "can only create pods with a controller owner reference set to itself")?;
        self.node_must(!owner.blocks_owner_deletion(), "must not set blockOwnerDeletion on an owner reference")?;
        let registered = self.look_up(&NODES, "", node)?;
        let (named, actual) = (owner.uid(), registered.meta().uid());
        self.require(named == actual, format_args!("node {node} UID mismatch: expected {named} got {actual}"))?;
        let reference = first_reference(&self.object["spec"]);
        reference
            .map_or(Ok(()), |what| self.node_must(false, format_args!("can not create pods that reference {what}")))
    }
}
