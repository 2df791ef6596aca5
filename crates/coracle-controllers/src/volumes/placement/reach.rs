//! The nodes from which a volume can be used, and those for which one can be made.

use coracle_kinds::pod::node_selector_matches;
use coracle_object::Value;
use coracle_object::resources::CSI_DRIVERS;
use coracle_object::selector::Selector;

use crate::cluster::{Cluster, Item};
use crate::volumes::binding::requested;
use crate::volumes::stock::CAPACITIES;

/// Each with its successor.
const ZONE_LABELS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("topology.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "topology.kubernetes.io/region"),
];

pub fn reaches(volume: &Item, node: &Value) -> bool {
    let required = volume.at("spec.nodeAffinity.required");
    required.is_null() || node_selector_matches(required, node)
}

/// A node without any such label is taken to be in a cluster of one zone.
pub fn shares_zone(volume: &Item, node: &Value) -> bool {
    let is_shared = |&(key, successor): &(&str, &str)| {
        let own = node.meta().label(key).or(node.meta().label(successor));
        volume.meta().label(key).is_none_or(|zones| zones.split("__").any(|zone| Some(zone) == own))
    };
    ZONE_LABELS.iter().all(is_shared) || ZONE_LABELS.iter().all(|(key, _)| node.meta().label(key).is_none())
}

pub fn provisions_on(class: &Item, node: &Value) -> bool {
    let holds = |it: &Value| it["values"].strings().any(|value| node.meta().label(it["key"].str()) == Some(value));
    let matches = |term: &Value| !term.is_zero() && term["matchLabelExpressions"].items().iter().all(holds);
    let allowed = class["allowedTopologies"].items();
    class["provisioner"] != "kubernetes.io/no-provisioner" && (allowed.is_empty() || allowed.iter().any(matches))
}

/// The parts of the cluster in which a driver reports enough space for a claim.
pub struct Space(Vec<Selector>);

impl Space {
    /// `None` if the driver reports no capacities.
    pub fn of(claim: &Item, class: &Item, cluster: &Cluster) -> Option<Space> {
        cluster.named(&CSI_DRIVERS, class["provisioner"].str()).filter(|it| it["spec"]["storageCapacity"].bool())?;
        let is_enough = |report: &&Item| {
            let largest = report.get("maximumVolumeSize").unwrap_or(&report["capacity"]).quantity();
            report["storageClassName"] == class.name() && largest >= Some(requested(claim))
        };
        let reports = cluster.all(&CAPACITIES).filter(is_enough);
        Some(Space(reports.filter_map(|report| Selector::from_label_selector(&report["nodeTopology"]).ok()).collect()))
    }

    pub fn is_at(&self, node: &Value) -> bool {
        self.0.iter().any(|selector| selector.matches(node.meta().labels()))
    }
}
