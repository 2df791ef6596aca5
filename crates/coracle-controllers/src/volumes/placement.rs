//! What a Pod's claims mean for its choice of node, and the node for the claims that waited for it.

mod limits;
mod reach;
mod usable;

use coracle_kinds::storage::class_of;
use coracle_object::resources::{PVS, STORAGE_CLASSES};
use coracle_object::text::quote;
use coracle_object::{Key, Str, Value, value};

use super::binding::{requested, reserve};
use super::claims::SELECTED_NODE;
use super::stock::Stock;
use crate::cluster::{Cluster, Item};
use crate::engine::Action;

const OUT_OF_REACH: &str = "node(s) didn't match PersistentVolume's node affinity";
const NO_VOLUME: &str = "node(s) didn't find available persistent volumes to bind";
const NO_SPACE: &str = "node(s) did not have enough free storage";
const OTHER_ZONE: &str = "node(s) had no available volume zone";

pub struct Storage<'a> {
    /// Its claims with the mode `ReadWriteOncePod`.
    pub for_one_pod: Vec<Key>,
    claims: Vec<&'a Item>,
    bound: Vec<&'a Item>,
    /// The smallest first.
    waiting: Vec<Waiting<'a>>,
    stock: &'a Stock,
    cluster: &'a Cluster,
}

struct Waiting<'a> {
    claim: &'a Item,
    class: &'a Item,
    /// The best first.
    volumes: Vec<&'a Item>,
    /// Where there is space to make one, if the driver says.
    space: Option<reach::Space>,
}

/// What gets the waiting claims their volumes.
#[derive(Default)]
pub struct Provision {
    pub(super) actions: Vec<Action>,
    /// Claims, and the names of the existing volumes that they take.
    pub(super) reservations: Vec<(Key, Str)>,
}

impl<'a> Storage<'a> {
    /// Fails with what keeps the Pod off every node alike.
    pub fn of(pod: &Item, stock: &'a Stock, cluster: &'a Cluster) -> Result<Storage<'a>, String> {
        let claims = usable::claims(pod, cluster)?;
        let (mut bound, mut waiting) = (Vec::new(), Vec::new());
        for &claim in &claims {
            let class = || cluster.named(&STORAGE_CLASSES, class_of(claim)?);
            if let Some(name) = claim["spec"]["volumeName"].as_str() {
                let missing = || format!("persistentvolume {} not found", quote(name));
                bound.push(cluster.named(&PVS, name).ok_or_else(missing)?);
            } else if let Some(class) = class() {
                let (volumes, space) = (stock.candidates(claim, cluster), reach::Space::of(claim, class, cluster));
                waiting.push(Waiting { claim, class, volumes, space });
            }
        }
        waiting.sort_by_key(|waiting| requested(waiting.claim));
        let is_for_one = |claim: &&&Item| claim["spec"]["accessModes"].strings().any(|it| it == "ReadWriteOncePod");
        let for_one_pod = claims.iter().filter(is_for_one).map(|claim| claim.key.clone()).collect();
        Ok(Storage { for_one_pod, claims, bound, waiting, stock, cluster })
    }

    pub fn conflicts(&self, node: &Value) -> Vec<&'static str> {
        let mut conflicts =
            Vec::from_iter(self.bound.iter().any(|it| !reach::reaches(it, node)).then_some(OUT_OF_REACH));
        conflicts.extend(self.choose(node).err());
        if conflicts.is_empty() && !self.bound.iter().all(|volume| reach::shares_zone(volume, node)) {
            conflicts.push(OTHER_ZONE);
        }
        conflicts
    }

    /// For each waiting claim, an existing volume, or `None` if one is to be made.
    fn choose(&self, node: &Value) -> Result<Vec<Option<&'a Item>>, &'static str> {
        let mut chosen: Vec<Option<&Item>> = Vec::new();
        for Waiting { claim, class, volumes, space } in &self.waiting {
            let is_free = |volume: &Item| chosen.iter().flatten().all(|taken| taken.uid != volume.uid);
            let existing = || volumes.iter().copied().find(|volume| reach::reaches(volume, node) && is_free(volume));
            chosen.push(match claim.meta().annotation(SELECTED_NODE) {
                Some(selected) if selected == node.meta().name() => None,
                Some(_) => return Err(NO_VOLUME),
                None => match existing() {
                    None if !reach::provisions_on(class, node) => return Err(NO_VOLUME),
                    None if space.as_ref().is_some_and(|space| !space.is_at(node)) => return Err(NO_SPACE),
                    existing => existing,
                },
            });
        }
        Ok(chosen)
    }

    /// What must happen before the Pod can be bound to a node that has no conflicts, if anything must.
    pub fn provision(&self, node: &Value) -> Option<Provision> {
        let mut provision = Provision::default();
        for (Waiting { claim, .. }, volume) in self.waiting.iter().zip(self.choose(node).ok()?) {
            if let Some(volume) = volume {
                provision.actions.extend(reserve(volume, claim));
                provision.reservations.push((claim.key.clone(), volume.name().into()));
            } else if claim.meta().annotation(SELECTED_NODE).is_none() {
                let selected = value!({ (SELECTED_NODE): node.meta().name() });
                provision.actions.push(Action::set_metadata(claim, "annotations", selected));
            }
        }
        (!self.waiting.is_empty()).then_some(provision)
    }
}
