//! How many volumes of a CSI driver one node can have.

use coracle_kinds::storage::class_of;
use coracle_object::resources::{CSI_DRIVERS, CSI_NODES, PVCS, PVS, STORAGE_CLASSES};
use coracle_object::{Key, Value};
use rustc_hash::FxHashSet;

use super::Storage;
use crate::cluster::Item;
use crate::is_simulated;
use crate::volumes::plugins::external_name;

/// A driver, and what tells one of its volumes from the others.
type Attachment<'a> = (&'a str, &'a str);

fn of_volume(volume: &Item) -> Option<Attachment<'_>> {
    volume["spec"].get("csi").map(|csi| (csi["driver"].str(), csi["volumeHandle"].str()))
}

impl<'a> Storage<'a> {
    /// `in_use` has the claims of the Pods on the node.
    pub fn exceeds_limit<'k>(&self, node: &str, in_use: impl Iterator<Item = &'k Key>) -> bool {
        let drivers = self.cluster.named(&CSI_NODES, node).map_or(&[][..], |it| it["spec"]["drivers"].items());
        let limit =
            |name: &str| drivers.iter().find(|it| it["name"] == name)?["allocatable"].get("count").map(Value::int);
        let wanted = self.claims.iter().filter_map(|claim| self.of_claim(claim));
        let wanted: FxHashSet<_> = wanted.filter(|(driver, _)| limit(driver).is_some()).collect();
        if wanted.is_empty() {
            return false;
        }
        let mounted = in_use.filter_map(|claim| self.of_claim(self.cluster.get(&PVCS, claim)?));
        let attached = self.stock.attached_to(node).iter().filter_map(|it| of_volume(self.cluster.named(&PVS, it)?));
        let there: FxHashSet<_> = mounted.chain(attached).collect();
        wanted.difference(&there).any(|(driver, _)| {
            Some(wanted.union(&there).filter(|(other, _)| other == driver).count() as i64) > limit(driver)
        })
    }

    /// Whether the Pod needs a driver that asks for this to be checked, and that the node has not registered.
    pub fn lacks_driver(&self, node: &Value) -> bool {
        let registered =
            self.cluster.named(&CSI_NODES, node.meta().name()).map_or(&[][..], |it| it["spec"]["drivers"].items());
        let insists = |name| {
            self.cluster.named(&CSI_DRIVERS, name).is_some_and(|it| it["spec"]["preventPodSchedulingIfMissing"].bool())
        };
        let mut needed = self.claims.iter().filter_map(|claim| self.of_claim(claim));
        needed.any(|(name, _)| insists(name) && !is_simulated(node) && registered.iter().all(|it| it["name"] != name))
    }

    /// A claim without a volume counts for the one that its class would make.
    fn of_claim(&self, claim: &'a Item) -> Option<Attachment<'a>> {
        if let Some(volume) = self.cluster.named(&PVS, claim["spec"]["volumeName"].str()) {
            return of_volume(volume);
        }
        let class = self.cluster.named(&STORAGE_CLASSES, class_of(claim)?)?;
        Some((external_name(class["provisioner"].str()).ok()?, &claim.uid))
    }
}
