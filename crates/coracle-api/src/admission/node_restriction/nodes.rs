//! What a kubelet may say of its own Node: nothing that would draw Pods which an administrator meant for others.

use std::collections::BTreeSet;

use coracle_object::text::quote;

use super::NodeWrite;
use crate::admission::Verdict;

const OWN_LABELS: [&str; 11] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

fn is_reserved(label: &str) -> bool {
    let domain = label.split_once('/').map_or("", |(domain, _)| domain);
    let is_under = |parent| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    (is_under("kubernetes.io") || is_under("k8s.io"))
        && !(is_under("kubelet.kubernetes.io") || is_under("node.kubernetes.io") || OWN_LABELS.contains(&label))
}

impl NodeWrite<'_> {
    pub(super) fn on_node(&self) -> Verdict {
        self.node_must(self.name() == self.node, format_args!("is not allowed to modify node {}", quote(self.name())))?;
        if self.object.is_null() {
            return Ok(());
        }
        let has_no_source = self.object.at("spec.configSource").is_null();
        let (labels, former) = (self.object.meta().labels(), self.attempt.old.meta().labels());
        let changed = labels.keys().chain(former.keys()).filter(|label| labels.get(label) != former.get(label));
        let reserved: BTreeSet<_> = changed.map(|label| label.as_str()).filter(|label| is_reserved(label)).collect();
        let reserved = Vec::from_iter(reserved).join(", ");
        if self.is_create() {
            self.node_must(has_no_source, "is not allowed to create pods with a non-nil configSource")?;
            return self.node_must(
                reserved.is_empty(),
                format_args!("is not allowed to set the following labels: {reserved}"),
            );
        }
        self.node_must(
            has_no_source || self.keeps("spec.configSource"),
            "is not allowed to update configSource to a new non-nil configSource",
        )?;
        self.node_must(self.keeps("spec.taints"), "is not allowed to modify taints")?;
        self.node_must(self.keeps("metadata.ownerReferences"), "is not allowed to modify ownerReferences")?;
        self.require(reserved.is_empty(), format_args!("is not allowed to modify labels: {reserved}"))
    }
}
