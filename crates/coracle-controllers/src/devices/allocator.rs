//! Choosing devices on one node for a Pod's unallocated claims: a search that backs up when a request cannot be met.

use coracle_kinds::check::resources::amount;
use coracle_object::{Quantity, Value};

use super::allocation::allocation;
use super::capacity::{self, Consumed};
use super::inventory::Inventory;
use super::offer::{Device, Offer};
use super::{DEVICE_CLASSES, taints};
use crate::cluster::Item;
use crate::engine::Context;
use crate::placement::bars;

/// In one claim's allocation.
const MOST_DEVICES: usize = 32;
/// The combinations grow exponentially. Upstream gives up after ten seconds.
const MOST_STEPS: usize = 200_000;

pub enum Failure {
    NoDevices,
    TooManyCombinations,
    /// It ends the attempt on every node.
    Error(String),
}

/// A request's `exactly`, or one of its `firstAvailable`.
pub struct Choice<'a> {
    /// `REQUEST` or `REQUEST/SUBREQUEST`.
    pub name: String,
    pub spec: &'a Value,
    pub class: &'a Value,
    candidates: Vec<Candidate<'a>>,
    count: usize,
}

pub struct Candidate<'a> {
    pub device: &'a Device<'a>,
    pub consumed: Consumed<'a>,
    /// What the allocations so far leave of each capacity.
    left: Consumed<'a>,
}

struct Request<'a> {
    claim: usize,
    choices: Vec<Choice<'a>>,
}

pub struct Pick<'a> {
    claim: usize,
    pub choice: &'a Choice<'a>,
    pub candidate: &'a Candidate<'a>,
}

struct Search<'a> {
    claims: &'a [&'a Item],
    counters: &'a [Quantity],
    picks: Vec<Pick<'a>>,
    steps: usize,
}

/// The name and the spec of each way to meet a request.
pub fn choices(request: &Value) -> impl Iterator<Item = (String, &Value)> {
    let name = request["name"].str();
    let listed = request["firstAvailable"].items().iter().map(move |it| (format!("{name}/{}", it["name"].str()), it));
    request.get("exactly").map(|exact| (name.to_owned(), exact)).into_iter().chain(listed)
}

/// An `AllocationResult` for each claim.
pub fn allocate(
    claims: &[&Item],
    node: &Value,
    inventory: &Inventory,
    context: &Context,
) -> Result<Vec<Value>, Failure> {
    let (offer, mut requests) = (Offer::on(node, inventory, context), Vec::new());
    for (index, claim) in claims.iter().enumerate() {
        for request in claim.at("spec.devices.requests").items() {
            let read = |(name, spec)| Choice::read(claim, name, spec, &offer, inventory, context);
            requests.push(Request { claim: index, choices: choices(request).map(read).collect::<Result<_, _>>()? });
        }
    }
    let mut search = Search { claims, counters: &offer.counters, picks: Vec::new(), steps: 0 };
    if !search.meet(&requests) {
        return Err(if search.steps > MOST_STEPS { Failure::TooManyCombinations } else { Failure::NoDevices });
    }
    let picks_of = |index| Vec::from_iter(search.picks.iter().filter(|pick| pick.claim == index));
    Ok(claims.iter().enumerate().map(|(index, claim)| allocation(claim, &picks_of(index), node, context)).collect())
}

impl<'a> Choice<'a> {
    fn read(
        claim: &Item,
        name: String,
        spec: &'a Value,
        offer: &'a Offer<'a>,
        inventory: &Inventory,
        context: &Context<'a>,
    ) -> Result<Choice<'a>, Failure> {
        let class = context.cluster.named(&DEVICE_CLASSES, spec["deviceClassName"].str()).ok_or(Failure::NoDevices)?;
        let is_selected = |device: &Device| {
            let selects = |holder| inventory.selects(holder, device.driver(), device.own, context.release);
            let failed = |owner: &str, item: &Item, problem| Failure::Error(format!("{owner} {}: {problem}", item.key));
            Ok(selects(&class["spec"]).map_err(|problem| failed("class", class, problem))?
                && selects(spec).map_err(|problem| failed("claim", claim, problem))?)
        };
        let wants_all = spec["allocationMode"] == "All";
        if let Some([driver, pool]) = offer.incomplete_pool.as_ref().filter(|_| wants_all) {
            return Err(Failure::Error(format!(
                "claim {}, request {name}: asks for all devices, but resource pool {driver}/{pool} is currently being updated",
                claim.key
            )));
        }
        let (mut candidates, mut selected) = (Vec::new(), 0);
        for device in &offer.devices {
            let leaves_room = |holder: &Value| device.is_shared() && holder["shareID"].is_set();
            let is_free = spec["adminAccess"].bool() || inventory.holders(&device.id).all(leaves_room);
            if !(is_free || wants_all) || !is_selected(device)? {
                continue;
            }
            let Some(consumed) = capacity::consumed(spec, device, context.release) else { continue };
            selected += 1;
            if is_free && !taints::all(&device.id, device.own, inventory, context).iter().any(|it| bars(it, spec)) {
                let left = consumed.keys().map(|&name| (name, capacity_left(device, name, inventory))).collect();
                candidates.push(Candidate { device, consumed, left });
            }
        }
        let count = if wants_all { selected.max(1) } else { spec["count"].int().try_into().unwrap_or(usize::MAX) };
        Ok(Choice { name, spec, class, candidates, count })
    }

    /// Whether a list of requests, which if empty stands for all, covers this one.
    pub fn is_among(&self, requests: &Value) -> bool {
        let parent = self.name.split('/').next().unwrap_or_default();
        requests.is_zero() || requests.strings().any(|listed| listed == self.name || listed == parent)
    }
}

fn capacity_left(device: &Device, name: &str, inventory: &Inventory) -> Quantity {
    let held = inventory.holders(&device.id).map(|holder| amount(&holder["consumedCapacity"][name]));
    held.fold(amount(&device.own["capacity"][name]["value"]), |left, held| left - held)
}

impl Pick<'_> {
    pub fn is_for_admin(&self) -> bool {
        self.choice.spec["adminAccess"].bool()
    }

    fn has_device_of(&self, other: &Pick) -> bool {
        std::ptr::eq(self.candidate.device, other.candidate.device)
    }
}

impl<'a> Search<'a> {
    fn meet(&mut self, requests: &'a [Request<'a>]) -> bool {
        let Some((request, rest)) = requests.split_first() else { return true };
        let room = MOST_DEVICES - self.picks.iter().filter(|pick| pick.claim == request.claim).count();
        let mut affordable = request.choices.iter().filter(|choice| choice.count <= room);
        affordable.any(|choice| self.pick(request.claim, choice, &choice.candidates, choice.count, rest))
    }

    /// Takes `count` more of `candidates`, in order, and then meets the `rest`.
    fn pick(
        &mut self,
        claim: usize,
        choice: &'a Choice,
        candidates: &'a [Candidate],
        count: usize,
        rest: &'a [Request],
    ) -> bool {
        if count == 0 {
            return self.meet(rest);
        }
        for (place, candidate) in candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(count)) {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return false;
            }
            let pick = Pick { claim, choice, candidate };
            if self.is_free(&pick) && self.meets_constraints(&pick) && (pick.is_for_admin() || self.has_room(&pick)) {
                self.picks.push(pick);
                if self.pick(claim, choice, &candidates[place + 1..], count - 1, rest) {
                    return true;
                }
                self.picks.pop();
            }
        }
        false
    }

    fn is_free(&self, new: &Pick) -> bool {
        let clashes = |old: &Pick| {
            old.has_device_of(new) && (old.claim == new.claim || !(old.is_for_admin() || new.is_for_admin()))
        };
        new.candidate.device.is_shared() || !self.picks.iter().any(clashes)
    }

    fn meets_constraints(&self, new: &Pick) -> bool {
        let holds = |constraint: &Value| {
            let is_bound = |pick: &&Pick| pick.claim == new.claim && pick.choice.is_among(&constraint["requests"]);
            let must_match = constraint["matchAttribute"].is_set();
            let name = if must_match { &constraint["matchAttribute"] } else { &constraint["distinctAttribute"] }.str();
            let value_of =
                |pick: &Pick| pick.candidate.device.entry("attributes", name).map(|(_, value)| value.clone());
            let own = value_of(new);
            !is_bound(&new)
                || (own.is_some() && self.picks.iter().filter(is_bound).all(|old| (value_of(old) == own) == must_match))
        };
        self.claims[new.claim].at("spec.devices.constraints").items().iter().all(holds)
    }

    /// In the capacity of a shared device, and in the counters, on which a device draws only once.
    fn has_room(&self, new: &Pick) -> bool {
        let Candidate { device, consumed, left } = new.candidate;
        let earlier = || self.picks.iter().filter(|old| !old.is_for_admin());
        let has_capacity = consumed.iter().all(|(name, own)| {
            let shares =
                earlier().filter(|old| old.has_device_of(new)).filter_map(|old| old.candidate.consumed.get(name));
            shares.fold(*own, |sum, share| sum + *share) <= left[name]
        });
        if !has_capacity || device.draws.is_empty() || earlier().any(|old| old.has_device_of(new)) {
            return has_capacity;
        }
        let mut others: Vec<_> = earlier().map(|old| old.candidate.device).collect();
        others.sort_by_key(|other| &other.id);
        others.dedup_by_key(|other| &other.id);
        device.draws.iter().all(|(counter, own)| {
            let drawn = others.iter().flat_map(|other| &other.draws).filter(|(other, _)| other == counter);
            drawn.fold(*own, |sum, (_, more)| sum + *more) <= self.counters[*counter]
        })
    }
}
