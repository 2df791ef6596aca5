//! What a Pod's ResourceClaims ask of a node, and the writes that give the Pod its devices.

use std::cell::RefCell;

use coracle_kinds::check::resources::amount;
use coracle_kinds::pod::node_selector_matches;
use coracle_kubelet::device_claim_name;
use coracle_object::resources::RESOURCE_CLAIMS;
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, value};
use coracle_release::Gate;

use super::allocator::{Failure, allocate, choices};
use super::binding::{Readiness, readiness};
use super::extended::{self, Draft};
use super::inventory::Inventory;
use super::{DEVICE_CLASSES, PROTECTION, is_reserved_for, reserved_for, results};
use crate::cluster::{Cluster, Item};
use crate::engine::{Action, Context};
use crate::events::Event;
use crate::scheduler::amounts::Amounts;

const MOST_USERS: usize = 256;
const MOST_ALTERNATIVES: i64 = 8;

pub struct Devices<'a> {
    pod: &'a Item,
    /// Each with its allocation.
    allocated: Vec<(&'a Item, &'a Value)>,
    unallocated: Vec<&'a Item>,
    /// The Pod's extended resources that a class stands for, each with that class.
    extended: Vec<(Str, &'a Item)>,
    /// The claim for those that an earlier attempt has allocated.
    extended_claim: Option<&'a Item>,
    inventory: &'a Inventory,
    context: Context<'a>,
    error: RefCell<Option<String>>,
}

/// The steps that reserve a Pod's claims, and by each claim's UID the allocation that they write.
#[derive(Default)]
pub struct Reservation {
    pub steps: Vec<Action>,
    pub allocations: Vec<(Str, Value)>,
    /// While a device is not ready, the time at which the Pod stops waiting for it.
    pub waits_until: Option<Timestamp>,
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
    pub fn of(
        pod: &'a Item,
        requests: &Amounts,
        inventory: &'a Inventory,
        context: &Context<'a>,
    ) -> Result<Devices<'a>, String> {
        let with_class = |(name, _): &(Str, i128)| Some((name.clone(), extended::class_for(name, context)?));
        let extended: Vec<_> = requests.others.iter().filter_map(with_class).collect();
        let named = pod.at("status.extendedResourceClaimStatus.resourceClaimName").as_str();
        let extended_claim = named.and_then(|name| extended::made_for(pod, context).find(|claim| claim.name() == name));
        let extended_claim =
            extended_claim.filter(|claim| claim.at("status.allocation").is_set() && !claim.is_terminating());

        let (mut allocated, mut unallocated) = (Vec::new(), Vec::new());
        for claim in claims_of(pod, context.cluster).into_iter().flatten().chain(extended_claim) {
            if claim["status"]["reservedFor"].items().len() >= MOST_USERS && !is_reserved_for(claim, pod) {
                return Err("resourceclaim in use".to_owned());
            }
            if let Some(allocation) = claim["status"].get("allocation").or_else(|| inventory.promised_to(claim)) {
                allocated.push((claim, allocation));
                continue;
            }
            for (request, spec) in claim.at("spec.devices.requests").items().iter().flat_map(choices) {
                let class = spec["deviceClassName"].str();
                if context.cluster.named(&DEVICE_CLASSES, class).is_none() {
                    return Err(format!("request {request}: device class {class} does not exist"));
                }
            }
            unallocated.push(claim);
        }
        Ok(Devices {
            pod,
            allocated,
            unallocated,
            extended,
            extended_claim,
            inventory,
            context: *context,
            error: RefCell::default(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.allocated.is_empty() && self.unallocated.is_empty() && self.extended.is_empty()
    }

    /// Whether devices provide an extended resource on this node, which they do unless the node lists it.
    pub fn provide(&self, resource: &str, node: &Value) -> bool {
        let is_mapped = |mapping: &Value| mapping["resourceName"] == resource;
        if self.extended_claim.is_some() {
            return self.pod.at("status.extendedResourceClaimStatus.requestMappings").items().iter().any(is_mapped);
        }
        self.extended.iter().any(|(name, _)| name == resource)
            && amount(&node["status"]["allocatable"][resource]).is_zero()
    }

    pub fn conflict(&self, node: &Value) -> Option<&'static str> {
        if self.allocated.iter().any(|(claim, allocation)| !self.is_usable_on(claim, allocation, node)) {
            return Some("resourceclaim not available on the node");
        }
        Some(match self.allocations(node, self.draft(node).as_ref()).err()? {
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

    /// The higher, the earlier the alternatives with which this node meets the requests.
    pub fn preference(&self, node: &Value) -> i64 {
        let requests = |claim: &'a Item| {
            claim.at("spec.devices.requests").items().iter().filter(|it| it["firstAvailable"].is_set())
        };
        let has_alternatives = self.unallocated.iter().any(|claim| requests(claim).next().is_some());
        if !has_alternatives || !self.context.release.has(Gate::PrioritizedListScoring) {
            return 0;
        }
        let mut score = 0;
        for (claim, allocation) in self.unallocated.iter().zip(self.allocations(node, None).unwrap_or_default()) {
            let is_met =
                |(name, _): (String, &Value)| results(&allocation).iter().any(|it| it["request"] == name.as_str());
            let places = requests(claim).filter_map(|request| choices(request).position(is_met));
            score += places.map(|place| MOST_ALTERNATIVES - place as i64).sum::<i64>();
        }
        score
    }

    /// For a node without a conflict.
    pub fn reserve(&self, node: &Value) -> Reservation {
        let (draft, mut reservation) = (self.draft(node), Reservation::default());
        if let Some(draft) = &draft {
            reservation.steps = self.create(draft);
        }
        let claims = self.unallocated.iter().copied().chain(draft.as_ref().map(|draft| &draft.claim));
        let new = claims.zip(self.allocations(node, draft.as_ref()).unwrap_or_default());
        for (claim, allocation) in self.allocated.iter().map(|&(claim, it)| (claim, it.clone())).chain(new) {
            if let Readiness::PendingUntil(end) = readiness(&allocation, claim.at("status.devices"), &self.context) {
                reservation.waits_until = Some(reservation.waits_until.map_or(end, |other| other.min(end)));
            }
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
            let mut write = Action::patch(claim, value!({ "status": status })).through("status");
            // A claim that this plan creates has nothing to compare yet.
            if claim.uid.is_empty() {
                (write.uid, write.revision) = (None, None);
            }
            reservation.steps.push(write);
        }
        reservation
    }

    /// For a Pod that fits nowhere: frees a claim that only ties it to some nodes, so that it can be allocated anew.
    pub fn deallocate(&self, nodes: &[&Value]) -> Option<Action> {
        let is_in_the_way = |(claim, allocation): &&(&Item, &Value)| {
            let mut users = claim["status"]["reservedFor"].items().iter();
            claim["status"]["allocation"].is_set()
                && users.all(|user| user["uid"] == *self.pod.uid)
                && nodes.iter().any(|node| !self.is_usable_on(claim, allocation, node))
        };
        let (claim, _) = self.allocated.iter().find(is_in_the_way)?;
        Some(Action::update_status(claim, value!({})))
    }

    /// The claim for the extended resources that devices must provide on this node, unless the Pod has one.
    fn draft(&self, node: &Value) -> Option<Draft> {
        let needed: Vec<_> = self.extended.iter().filter(|(name, _)| self.provide(name, node)).collect();
        (self.extended_claim.is_none() && !needed.is_empty()).then(|| extended::draft(self.pod, &needed, &self.context))
    }

    /// The steps that put a new claim for the extended resources in the place of any that an earlier attempt has left.
    fn create(&self, draft: &Draft) -> Vec<Action> {
        let left = extended::made_for(self.pod, &self.context);
        let mut steps: Vec<_> = left
            .flat_map(|it| [Action::delete(it), Action::remove_finalizer(it, PROTECTION).at_any_revision()])
            .collect();
        let pod = self.pod.clone();
        let describe = move |outcome: Result<&str, &_>| {
            let problem = format!(
                "running PreBind plugin \"DynamicResources\": create claim for extended resources: {}",
                outcome.err()?
            );
            Some(Event::warning(&pod, "FailedScheduling", problem).during("Scheduling"))
        };
        steps.push(Action::create(&RESOURCE_CLAIMS, draft.claim.value.clone()).noting(describe));
        let status = value!({ "status": { "extendedResourceClaimStatus": &draft.status } });
        steps.push(Action::patch(self.pod, status).through("status").at_any_revision());
        steps
    }

    /// Of the unallocated claims, and then of the draft.
    fn allocations(&self, node: &Value, draft: Option<&Draft>) -> Result<Vec<Value>, Failure> {
        let claims: Vec<_> = self.unallocated.iter().copied().chain(draft.map(|draft| &draft.claim)).collect();
        if claims.is_empty() { Ok(Vec::new()) } else { allocate(&claims, node, self.inventory, &self.context) }
    }

    fn is_usable_on(&self, claim: &Item, allocation: &Value, node: &Value) -> bool {
        (allocation["nodeSelector"].is_null() || node_selector_matches(&allocation["nodeSelector"], node))
            && readiness(allocation, claim.at("status.devices"), &self.context) != Readiness::Failed
    }
}
