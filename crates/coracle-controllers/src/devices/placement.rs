//! What a Pod's ResourceClaims ask of a node, and the writes that give the Pod its devices.

use std::cell::RefCell;

use coracle_kinds::pod::node_selector_matches;
use coracle_kubelet::{RESOURCE_CLAIMS, device_claim_name};
use coracle_object::{Str, Value, value};

use super::allocator::{Failure, allocate, choices};
use super::inventory::Inventory;
use super::{DEVICE_CLASSES, PROTECTION, is_reserved_for, reserved_for};
use crate::cluster::{Cluster, Item};
use crate::engine::Action;

const MOST_USERS: usize = 256;

pub struct Devices<'a> {
    pod: &'a Item,
    /// Each with its allocation.
    allocated: Vec<(&'a Item, &'a Value)>,
    unallocated: Vec<&'a Item>,
    inventory: &'a Inventory,
    cluster: &'a Cluster,
    error: RefCell<Option<String>>,
}

/// The steps that reserve a Pod's claims, and by each claim's UID the allocation that they write.
#[derive(Default)]
pub struct Reservation {
    pub steps: Vec<Action>,
    pub allocations: Vec<(Str, Value)>,
}

/// `None` while one of them is missing, is being deleted, or was not made for this Pod. It then waits in silence.
pub fn claims_of<'a>(pod: &'a Item, cluster: &'a Cluster) -> Option<Vec<&'a Item>> {
    let mut claims = Vec::<&Item>::new();
    for wanted in pod["spec"]["resourceClaims"].items() {
        let name = device_claim_name(pod, wanted)?;
        if name.is_empty() || claims.iter().any(|claim| claim.name() == name) {
            continue;
        }
        let claim = cluster.get(&RESOURCE_CLAIMS, &pod.sibling(name)).filter(|claim| !claim.is_terminating())?;
        let is_own = claim.meta().controller().is_some_and(|owner| owner.uid() == pod.uid);
        claims.push((is_own || wanted["resourceClaimName"].is_set()).then_some(claim)?);
    }
    Some(claims)
}

impl<'a> Devices<'a> {
    /// Fails if no node could do.
    pub fn of(pod: &'a Item, inventory: &'a Inventory, cluster: &'a Cluster) -> Result<Devices<'a>, String> {
        let (mut allocated, mut unallocated) = (Vec::new(), Vec::new());
        for claim in claims_of(pod, cluster).unwrap_or_default() {
            if claim["status"]["reservedFor"].items().len() >= MOST_USERS && !is_reserved_for(claim, pod) {
                return Err("resourceclaim in use".to_owned());
            }
            if let Some(allocation) = claim["status"].get("allocation").or_else(|| inventory.promised_to(claim)) {
                allocated.push((claim, allocation));
                continue;
            }
            for (request, spec) in claim.at("spec.devices.requests").items().iter().flat_map(choices) {
                let class = spec["deviceClassName"].str();
                if cluster.named(&DEVICE_CLASSES, class).is_none() {
                    return Err(format!("request {request}: device class {class} does not exist"));
                }
            }
            unallocated.push(claim);
        }
        Ok(Devices { pod, allocated, unallocated, inventory, cluster, error: RefCell::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.allocated.is_empty() && self.unallocated.is_empty()
    }

    pub fn conflict(&self, node: &Value) -> Option<&'static str> {
        if self.allocated.iter().any(|(_, allocation)| !is_usable_on(allocation, node)) {
            return Some("resourceclaim not available on the node");
        }
        Some(match self.allocations(node).err()? {
            Failure::TooManyCombinations => "timed out trying to allocate devices",
            Failure::NoDevices => "cannot allocate all claims",
            Failure::Error(problem) => {
                self.error.borrow_mut().get_or_insert(problem);
                "cannot allocate all claims"
            }
        })
    }

    /// What went wrong on any node that was tried, such as a selector that fails.
    pub fn error(&self) -> Option<String> {
        self.error.take()
    }

    /// For a node without a conflict.
    pub fn reserve(&self, node: &Value) -> Reservation {
        let new = self.unallocated.iter().copied().zip(self.allocations(node).unwrap_or_default());
        let mut reservation = Reservation::default();
        for (claim, allocation) in self.allocated.iter().map(|&(claim, it)| (claim, it.clone())).chain(new) {
            if is_reserved_for(claim, self.pod) {
                continue;
            }
            if claim["status"]["allocation"].is_null() {
                let is_unprotected = !claim.meta().has_finalizer(PROTECTION);
                reservation.steps.extend(is_unprotected.then(|| Action::add_finalizer(claim, PROTECTION)));
                reservation.allocations.push((claim.uid.clone(), allocation.clone()));
            }
            let mut status = reserved_for(claim, self.pod);
            status.set("allocation", allocation);
            reservation.steps.push(Action::patch(claim, value!({ "status": status })).through("status"));
        }
        reservation
    }

    /// For a Pod that fits nowhere: frees a claim that only ties it to some nodes, so that it can be allocated anew.
    pub fn deallocate(&self, nodes: &[&Value]) -> Option<Action> {
        let is_in_the_way = |(claim, allocation): &&(&Item, &Value)| {
            let mut users = claim["status"]["reservedFor"].items().iter();
            claim["status"]["allocation"].is_set()
                && users.all(|user| user["uid"] == *self.pod.uid)
                && nodes.iter().any(|node| !is_usable_on(allocation, node))
        };
        let (claim, _) = self.allocated.iter().find(is_in_the_way)?;
        Some(Action::update_status(claim, value!({})))
    }

    fn allocations(&self, node: &Value) -> Result<Vec<Value>, Failure> {
        if self.unallocated.is_empty() {
            Ok(Vec::new())
        } else {
            allocate(&self.unallocated, node, self.inventory, self.cluster)
        }
    }
}

fn is_usable_on(allocation: &Value, node: &Value) -> bool {
    allocation["nodeSelector"].is_null() || node_selector_matches(&allocation["nodeSelector"], node)
}
