//! The volumes that any claim may take, and whether one suits a claim.

use std::collections::{BTreeMap, BTreeSet};

use coracle_kinds::storage::class_of;
use coracle_object::selector::Selector;
use coracle_object::text::quote;
use coracle_object::{Key, Quantity, Str};

use super::binding::{capacity, requested};
use crate::cluster::{Change, Item};

/// Within a class: the fewest access modes, and then the smallest.
type Rank = (Str, usize, Quantity, Key);

#[derive(Default)]
pub struct Offers {
    free: BTreeMap<Rank, Item>,
    /// What each claim's current plan is taking, so that claims planned together do not all ask for the same.
    taken: BTreeMap<Key, Rank>,
    promised: BTreeSet<Rank>,
}

fn rank(volume: &Item) -> Rank {
    let modes = volume["spec"]["accessModes"].items().len();
    (class_of(volume).unwrap_or("").into(), modes, capacity(volume), volume.key.clone())
}

impl Offers {
    /// Takes in a change to a volume, and returns whether it is now on offer.
    pub fn update(&mut self, change: &Change) -> bool {
        if let Some(old) = change.old {
            self.free.remove(&rank(old));
        }
        let free = change.new.filter(|volume| is_free(volume));
        self.free.extend(free.map(|volume| (rank(volume), volume.clone())));
        free.is_some()
    }

    /// The best volume for a claim. No other claim is offered it until [`Offers::release`].
    pub fn take(&mut self, claim: &Item) -> Option<Item> {
        let (rank, volume) = self.suiting(claim).next().map(|(rank, volume)| (rank.clone(), volume.clone()))?;
        self.promised.insert(rank.clone());
        self.taken.insert(claim.key.clone(), rank);
        Some(volume)
    }

    /// What is on offer to a claim, the best first.
    pub fn suiting<'a>(&'a self, claim: &'a Item) -> impl Iterator<Item = (&'a Rank, &'a Item)> {
        let class = class_of(claim).unwrap_or("");
        let selector = selector_of(claim);
        let offered = self.free.range((class.into(), 0, Quantity::default(), Key::default())..);
        offered.take_while(move |(rank, _)| rank.0 == class).filter(move |(rank, volume)| {
            !self.promised.contains(*rank)
                && selector.matches(volume.meta().labels())
                && mismatch(volume, claim, true).is_none()
        })
    }

    /// Returns whether the claim had been promised a volume.
    pub fn release(&mut self, claim: &Key) -> bool {
        self.taken.remove(claim).is_some_and(|rank| self.promised.remove(&rank))
    }
}

fn is_free(volume: &Item) -> bool {
    volume["spec"]["claimRef"].is_null() && volume["status"]["phase"] == "Available"
}

fn selector_of(claim: &Item) -> Selector {
    claim["spec"].get("selector").and_then(|selector| Selector::from_label_selector(selector).ok()).unwrap_or_default()
}

/// Why a volume cannot serve a claim. One that is reserved for the claim may be of another class.
pub fn mismatch(volume: &Item, claim: &Item, same_class: bool) -> Option<String> {
    let (has, wants) = (&volume["spec"], &claim["spec"]);
    let differs = |name: &str| has[name].str() != wants[name].str();
    let lacks = |mode: &str| has["accessModes"].strings().all(|own| own != mode);
    if volume.is_terminating() {
        return Some(format!("the volume is marked for deletion {}", quote(volume.name())));
    }
    let faults = [
        (capacity(volume) < requested(claim), "requested PV is too small"),
        (
            same_class && class_of(volume).unwrap_or("") != class_of(claim).unwrap_or(""),
            "storageClassName does not match",
        ),
        (differs("volumeAttributesClassName"), "volumeAttributesClassName does not match"),
        (differs("volumeMode"), "incompatible volumeMode"),
        (wants["accessModes"].strings().any(lacks), "incompatible accessMode"),
    ];
    faults.into_iter().find(|(found, _)| *found).map(|(_, fault)| fault.to_owned())
}
