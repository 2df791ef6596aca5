//! Choosing devices on one node for a Pod's unallocated claims: a search that backs up when a request cannot be met.

use coracle_object::{Value, value};

use super::DEVICE_CLASSES;
use super::inventory::{Device, Inventory};
use crate::cluster::{Cluster, Item};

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
struct Choice<'a> {
    /// `REQUEST` or `REQUEST/SUBREQUEST`.
    name: String,
    spec: &'a Value,
    class: &'a Value,
    /// Indices of the node's devices.
    candidates: Vec<usize>,
    count: usize,
}

struct Request<'a> {
    claim: usize,
    choices: Vec<Choice<'a>>,
}

struct Pick<'a> {
    claim: usize,
    choice: &'a Choice<'a>,
    device: usize,
}

struct Search<'a> {
    claims: &'a [&'a Item],
    devices: &'a [Device<'a>],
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
    cluster: &Cluster,
) -> Result<Vec<Value>, Failure> {
    let (devices, mut requests) = (inventory.reachable(node, cluster), Vec::new());
    for (index, claim) in claims.iter().enumerate() {
        for request in claim.at("spec.devices.requests").items() {
            let read = |(name, spec)| Choice::read(claim, name, spec, &devices, inventory, cluster);
            requests.push(Request { claim: index, choices: choices(request).map(read).collect::<Result<_, _>>()? });
        }
    }
    let mut search = Search { claims, devices: &devices, picks: Vec::new(), steps: 0 };
    match search.meet(&requests) {
        true => Ok((0..claims.len()).map(|claim| search.allocation(claim)).collect()),
        false if search.steps > MOST_STEPS => Err(Failure::TooManyCombinations),
        false => Err(Failure::NoDevices),
    }
}

impl<'a> Choice<'a> {
    fn read(
        claim: &Item,
        name: String,
        spec: &'a Value,
        devices: &[Device],
        inventory: &Inventory,
        cluster: &'a Cluster,
    ) -> Result<Choice<'a>, Failure> {
        let class: &Value = cluster.named(&DEVICE_CLASSES, spec["deviceClassName"].str()).ok_or(Failure::NoDevices)?;
        let owners =
            [(format!("class {}", class.meta().name()), &class["spec"]), (format!("claim {}", claim.key), spec)];
        let is_selected = |device: &Device| {
            for (owner, holder) in &owners {
                for (index, selector) in holder["selectors"].items().iter().enumerate() {
                    let outcome = inventory.selects(selector["cel"]["expression"].str(), device);
                    if !outcome.map_err(|problem| Failure::Error(format!("{owner}: selector #{index}: {problem}")))? {
                        return Ok(false);
                    }
                }
            }
            Ok(true)
        };
        let wants_all = spec["allocationMode"] == "All";
        if let Some(device) = devices.iter().find(|device| wants_all && !device.is_pool_complete) {
            let [driver, pool, _] = device.id();
            return Err(Failure::Error(format!(
                "claim {}, request {name}: asks for all devices, but resource pool {driver}/{pool} is currently being updated",
                claim.key
            )));
        }
        let (mut candidates, mut selected) = (Vec::new(), 0);
        for (index, device) in devices.iter().enumerate() {
            let is_free = spec["adminAccess"].bool() || !inventory.is_taken(device);
            if (is_free || wants_all) && is_selected(device)? {
                selected += 1;
                candidates.extend(is_free.then_some(index));
            }
        }
        let count = if wants_all { selected.max(1) } else { spec["count"].int().try_into().unwrap_or(usize::MAX) };
        Ok(Choice { name, spec, class, candidates, count })
    }

    /// Whether a list of requests, which if empty stands for all, covers this one.
    fn is_among(&self, requests: &Value) -> bool {
        let parent = self.name.split('/').next().unwrap_or_default();
        requests.is_zero() || requests.strings().any(|listed| listed == self.name || listed == parent)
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
        candidates: &[usize],
        count: usize,
        rest: &'a [Request],
    ) -> bool {
        if count == 0 {
            return self.meet(rest);
        }
        for (place, &device) in candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(count)) {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return false;
            }
            let pick = Pick { claim, choice, device };
            if self.goes_with_the_others(&pick) {
                self.picks.push(pick);
                if self.pick(claim, choice, &candidates[place + 1..], count - 1, rest) {
                    return true;
                }
                self.picks.pop();
            }
        }
        false
    }

    fn goes_with_the_others(&self, new: &Pick) -> bool {
        let is_exclusive = |pick: &Pick| !pick.choice.spec["adminAccess"].bool();
        let clashes =
            |old: &Pick| old.device == new.device && (old.claim == new.claim || is_exclusive(old) && is_exclusive(new));
        let holds = |constraint: &Value| {
            let is_bound = |pick: &&Pick| pick.claim == new.claim && pick.choice.is_among(&constraint["requests"]);
            let value_of = |pick: &Pick| attribute(&self.devices[pick.device], constraint["matchAttribute"].str());
            let first = self.picks.iter().find(is_bound).unwrap_or(new);
            !is_bound(&new) || (value_of(new).is_set() && value_of(new) == value_of(first))
        };
        !self.picks.iter().any(clashes)
            && self.claims[new.claim].at("spec.devices.constraints").items().iter().all(holds)
    }

    fn allocation(&self, claim: usize) -> Value {
        let picks: Vec<_> = self.picks.iter().filter(|pick| pick.claim == claim).collect();
        let result = |pick: &&Pick| {
            let [driver, pool, device] = self.devices[pick.device].id();
            let admin_access = pick.choice.spec["adminAccess"].bool().then_some(true);
            value!({ "request": &pick.choice.name, "driver": driver, "pool": pool, "device": device, "adminAccess": admin_access })
        };
        let mut chosen: Vec<_> = picks.iter().map(|pick| pick.choice).collect();
        chosen.dedup_by_key(|choice| &choice.name);
        let mut config = Vec::new();
        for choice in &chosen {
            let of_class =
                |it: &Value| value!({ "source": "FromClass", "requests": [&choice.name], "opaque": &it["opaque"] });
            config.extend(choice.class.at("spec.config").items().iter().map(of_class));
        }
        for own in self.claims[claim].at("spec.devices.config").items() {
            if own["requests"].is_zero() || chosen.iter().any(|choice| choice.is_among(&own["requests"])) {
                config.push(value!({ "source": "FromClaim", "requests": &own["requests"], "opaque": &own["opaque"] }));
            }
        }
        let [results, config] =
            [picks.iter().map(result).collect(), config].map(|list| (!list.is_empty()).then_some(list));
        let slices = picks.iter().map(|pick| self.devices[pick.device].slice);
        value!({ "devices": { "results": results, "config": config }, "nodeSelector": node_selector(slices) })
    }
}

/// A name without a domain is in the driver's.
fn attribute<'a>(device: &Device<'a>, qualified: &str) -> &'a Value {
    let short = qualified.split_once('/').filter(|(domain, _)| *domain == device.driver());
    let attributes = &device.own["attributes"];
    attributes.get(qualified).or_else(|| attributes.get(short?.1)).unwrap_or(Value::null())
}

/// The nodes that can reach all of these slices, or null for every node.
fn node_selector<'a>(slices: impl Iterator<Item = &'a Value>) -> Value {
    let mut term = Value::Null;
    for slice in slices {
        if let Some(node) = slice["nodeName"].as_str() {
            term = value!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [node] }] });
            break;
        }
        for (list, requirements) in slice["nodeSelector"]["nodeSelectorTerms"][0].map().iter() {
            for requirement in requirements.items() {
                if !term[list.as_str()].items().contains(requirement) {
                    term[list.as_str()].items_mut().push(requirement.clone());
                }
            }
        }
    }
    term.is_set().then(|| value!({ "nodeSelectorTerms": [term] })).into()
}
