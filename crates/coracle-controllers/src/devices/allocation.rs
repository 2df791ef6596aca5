//! What a claim's status says of the devices that it got.

use coracle_object::{Map, Value, value};
use coracle_release::Gate;

use super::allocator::Pick;
use super::binding;
use super::offer::Device;
use crate::cluster::Item;
use crate::engine::Context;

/// An `AllocationResult`.
pub fn allocation(claim: &Item, picks: &[&Pick], node: &Value, context: &Context) -> Value {
    let results = picks.iter().map(|pick| result(claim, pick, context)).collect();
    let [results, config] = [results, config(claim, picks)].map(|list: Vec<_>| (!list.is_empty()).then_some(list));
    value!({
        "devices": { "results": results, "config": config },
        "nodeSelector": node_selector(picks.iter().map(|pick| pick.candidate.device), node),
        "allocationTimestamp": binding::has_conditions(context.release).then_some(context.now),
    })
}

fn result(claim: &Item, pick: &Pick, context: &Context) -> Value {
    let (device, choice) = (pick.candidate.device, pick.choice);
    let [driver, pool, name] = &device.id;
    let consumed: Map = pick.candidate.consumed.iter().map(|(name, amount)| (*name, *amount)).collect();
    let repeats_tolerations =
        context.release.has(Gate::DRADeviceTaints) && context.release.has(Gate::DeviceTolerationsInResults);
    value!({
        "request": &choice.name,
        "driver": driver,
        "pool": pool,
        "device": name,
        "adminAccess": pick.is_for_admin().then_some(true),
        "tolerations": repeats_tolerations.then_some(&choice.spec["tolerations"]),
        "bindingConditions": &device.own["bindingConditions"],
        "bindingFailureConditions": &device.own["bindingFailureConditions"],
        "shareID": device.is_shared().then(|| share_id(claim, pick)),
        "consumedCapacity": (!consumed.is_empty()).then_some(consumed),
    })
}

/// A UUID that follows from the share, since a plan has no chance to draw on.
fn share_id(claim: &Item, pick: &Pick) -> String {
    let share =
        format!("{} {} {} {} {:?}", claim.key, claim.uid, claim.revision, pick.choice.name, pick.candidate.device.id);
    let hex = format!("{:x}", md5::compute(share));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

fn config(claim: &Item, picks: &[&Pick]) -> Vec<Value> {
    let mut chosen: Vec<_> = picks.iter().map(|pick| pick.choice).collect();
    chosen.dedup_by_key(|choice| &choice.name);
    let mut config = Vec::new();
    for choice in &chosen {
        let of_class =
            |it: &Value| value!({ "source": "FromClass", "requests": [&choice.name], "opaque": &it["opaque"] });
        config.extend(choice.class.at("spec.config").items().iter().map(of_class));
    }
    for own in claim.at("spec.devices.config").items() {
        if own["requests"].is_zero() || chosen.iter().any(|choice| choice.is_among(&own["requests"])) {
            config.push(value!({ "source": "FromClaim", "requests": &own["requests"], "opaque": &own["opaque"] }));
        }
    }
    config
}

/// The nodes that can reach all of these devices, or null for every node.
fn node_selector<'a>(devices: impl Iterator<Item = &'a Device<'a>>, node: &Value) -> Value {
    let mut term = Value::Null;
    for device in devices {
        if device.placement()["nodeName"].is_set() || device.own["bindsToNode"].bool() {
            term = value!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [node.meta().name()] }] });
            break;
        }
        for (list, requirements) in device.placement()["nodeSelector"]["nodeSelectorTerms"][0].map().iter() {
            for requirement in requirements.items() {
                if !term[list.as_str()].items().contains(requirement) {
                    term[list.as_str()].items_mut().push(requirement.clone());
                }
            }
        }
    }
    term.is_set().then(|| value!({ "nodeSelectorTerms": [term] })).into()
}
