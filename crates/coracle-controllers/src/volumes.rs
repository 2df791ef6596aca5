//! Binds PersistentVolumeClaims to PersistentVolumes, and reclaims the volumes whose claims have gone.
//!
//! Start at `claims.rs` and `reclaim.rs`, which reconcile a claim and a volume. `placement` is the scheduler's part,
//! and `provisioner` the storage of simulated nodes.

pub mod attach_detach;
mod binding;
mod claims;
pub mod ephemeral;
pub mod expand;
mod offers;
pub mod placement;
mod plugins;
pub mod protection;
pub mod provisioner;
mod reclaim;
pub mod single_node;
pub mod stock;

use std::collections::BTreeSet;

use coracle_kinds::storage::class_of;
use coracle_object::Key;
use coracle_object::resources::{PODS, PVCS, PVS, STORAGE_CLASSES};

use self::binding::{COMPLETED, claim_key};
use self::offers::Offers;
use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = Spec {
    component: "persistentvolume-controller",
    ..Spec::new("volume-binding", "persistent-volume-binder", |config| {
        Box::new(PvBinder { can_recycle: config.is_simulated(), ..PvBinder::default() })
    })
};

/// Keys with a namespace are claims, and the others volumes.
#[derive(Default)]
struct PvBinder {
    offers: Offers,
    /// The claims that have no volume and name none.
    waiting: BTreeSet<Key>,
    /// Each volume with the claims that name it, and each claim with the volumes that name it.
    named_by: BTreeSet<(Key, Key)>,
    can_recycle: bool,
}

impl PvBinder {
    fn naming(&self, key: &Key) -> impl Iterator<Item = &Key> {
        let pairs = self.named_by.range((key.clone(), Key::default())..);
        pairs.take_while(move |(named, _)| named == key).map(|(_, by)| by)
    }
}

impl Controller for PvBinder {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (item, cluster) = (change.item, context.cluster);
        if change.is(&PVCS) || change.is(&PVS) {
            let named = |it: &Item| claim_key(it).or_else(|| it["spec"]["volumeName"].as_str().map(Key::parse));
            if let Some(key) = change.old.and_then(named) {
                self.named_by.remove(&(key, item.key.clone()));
            }
            self.named_by.extend(change.new.and_then(named).map(|key| (key, item.key.clone())));
            queue.add(&item.key);
            change.states().filter_map(named).for_each(|key| queue.add(&key));
            self.naming(&item.key).for_each(|key| queue.add(key));
        }
        if change.is(&PVCS) {
            self.waiting.remove(&item.key);
            let waits =
                change.new.filter(|it| it["spec"]["volumeName"].is_null() && it.meta().annotation(COMPLETED).is_none());
            self.waiting.extend(waits.map(|claim| claim.key.clone()));
        }
        let gave_up_a_volume = change.is(&PVCS) && change.new.is_none() && self.offers.release(&item.key);
        if gave_up_a_volume || change.is(&STORAGE_CLASSES) {
            self.waiting.iter().for_each(|key| queue.add(key));
        } else if change.is(&PVS) && self.offers.update(change) {
            let claims = self.waiting.iter().filter_map(|key| cluster.get(&PVCS, key));
            let same_class = claims.filter(|claim| class_of(claim).unwrap_or("") == class_of(item).unwrap_or(""));
            same_class.for_each(|claim| queue.add(&claim.key));
        } else if change.is(&PODS) && change.touches(&["spec.nodeName"]) {
            let claims = Pod(item).claims().map(|name| item.sibling(&name));
            claims.filter(|key| self.waiting.contains(key)).for_each(|key| queue.add(&key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        self.offers.release(key);
        if let Some(volume) = cluster.get(&PVS, key) {
            reclaim::plan(volume, cluster, self.can_recycle, plan);
        } else if let Some(claim) = cluster.get(&PVCS, key) {
            let reserved: Vec<_> = self.naming(key).filter_map(|key| cluster.get(&PVS, key)).collect();
            claims::plan(claim, &reserved, &mut self.offers, cluster, plan);
        }
    }
}
