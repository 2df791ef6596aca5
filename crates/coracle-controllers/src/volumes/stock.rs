//! What the scheduler keeps track of among volumes, so that a Pod with claims costs no pass over them.

use coracle_object::resources::{CSI_DRIVERS, CSI_NODES, PVS, STORAGE_CLASSES};
use coracle_object::{GroupResource, Key, Str};
use rustc_hash::{FxHashMap, FxHashSet};

use super::binding::{capacity, claim_key, is_reserved_for};
use super::offers::Offers;
use super::placement::Provision;
use crate::cluster::{Change, Cluster, Item};
use crate::engine::Action;

pub static CAPACITIES: GroupResource = GroupResource::of("storage.k8s.io", "csistoragecapacities");
pub static ATTACHMENTS: GroupResource = GroupResource::of("storage.k8s.io", "volumeattachments");

#[derive(Default)]
pub struct Stock {
    offers: Offers,
    /// By claim, the names of the volumes whose reference names it.
    reserved: FxHashMap<Key, Vec<Str>>,
    /// By claim, the volume that is being reserved for it while the view has yet to show that.
    promised: FxHashMap<Key, Str>,
    promised_volumes: FxHashSet<Str>,
    /// By node, the names of the volumes that have an attachment there.
    attached: FxHashMap<Str, Vec<Str>>,
}

fn relist<K: Eq + std::hash::Hash>(lists: &mut FxHashMap<K, Vec<Str>>, [old, new]: [Option<(K, Str)>; 2]) {
    if let Some((key, name)) = old
        && let Some(names) = lists.get_mut(&key)
    {
        names.iter().position(|own| *own == name).map(|index| names.remove(index));
        if names.is_empty() {
            lists.remove(&key);
        }
    }
    if let Some((key, name)) = new {
        lists.entry(key).or_default().push(name);
    }
}

impl Stock {
    /// Returns whether the change has to do with storage.
    pub fn observe(&mut self, change: &Change) -> bool {
        let states = [change.old, change.new];
        if change.is(&PVS) {
            self.offers.update(change);
            relist(&mut self.reserved, states.map(|volume| Some((claim_key(volume?)?, volume?.name().into()))));
            self.release(change.new.and_then(claim_key).as_slice());
        } else if change.is(&ATTACHMENTS) {
            let entry =
                |it: &Item| (it["spec"]["nodeName"].to_str(), it.at("spec.source.persistentVolumeName").to_str());
            relist(&mut self.attached, states.map(|attachment| attachment.map(entry)));
        }
        [&PVS, &STORAGE_CLASSES, &CSI_NODES, &CSI_DRIVERS, &CAPACITIES, &ATTACHMENTS].iter().any(|it| change.is(it))
    }

    /// The volumes that an unbound claim could have, the best first.
    pub(super) fn candidates<'a>(&'a self, claim: &'a Item, cluster: &'a Cluster) -> Vec<&'a Item> {
        let volume = |name: &Str| cluster.named(&PVS, name);
        let mut reserved = self.reserved.get(&claim.key).into_iter().flatten().filter_map(volume);
        let own = reserved.find(|it| is_reserved_for(it, claim)).or_else(|| volume(self.promised.get(&claim.key)?));
        if let Some(own) = own {
            return vec![own];
        }
        let offered = self.offers.suiting(claim).map(|(_, volume)| volume);
        let mut volumes: Vec<_> = offered.filter(|it| !self.promised_volumes.contains(it.name())).collect();
        volumes.sort_by_cached_key(|volume| capacity(volume));
        volumes
    }

    pub(super) fn attached_to(&self, node: &str) -> &[Str] {
        self.attached.get(node).map_or(&[], Vec::as_slice)
    }

    /// Keeps the volumes from other claims, and returns the writes to make.
    pub fn promise(&mut self, provision: Provision) -> Vec<Action> {
        for (claim, volume) in provision.reservations {
            self.release(std::slice::from_ref(&claim));
            self.promised_volumes.insert(volume.clone());
            self.promised.insert(claim, volume);
        }
        provision.actions
    }

    /// Returns whether any of the claims had been promised a volume.
    pub fn release(&mut self, claims: &[Key]) -> bool {
        let volumes = claims.iter().filter_map(|claim| self.promised.remove(claim));
        volumes.filter(|volume| self.promised_volumes.remove(volume)).count() > 0
    }
}
