//! The taints of a device, its own and those that DeviceTaintRules add.

use coracle_object::Value;
use coracle_release::Gate;

use super::inventory::{DeviceId, Inventory};
use super::{DEVICE_CLASSES, TAINT_RULES};
use crate::cluster::Item;
use crate::engine::Context;

/// None where the release does not heed them. They had no gate of their own before they had a status.
pub fn rules<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Item> + use<'a> {
    let has = |gate| context.release.has(gate);
    let are_heeded =
        has(Gate::DRADeviceTaints) && (has(Gate::DRADeviceTaintRules) || !has(Gate::DeviceTaintEffectNone));
    are_heeded.then(|| context.cluster.all(&TAINT_RULES)).into_iter().flatten()
}

/// `device` is as its slice has it. A selector that fails selects nothing.
pub fn selects(rule: &Item, id: &DeviceId, device: &Value, inventory: &Inventory, context: &Context) -> bool {
    let selector = rule.at("spec.deviceSelector");
    let holds = |holder: &Value| inventory.selects(holder, &id[0], device, context.release) == Ok(true);
    let is_of_class = |name| context.cluster.named(&DEVICE_CLASSES, name).is_some_and(|class| holds(&class["spec"]));
    let mut parts = ["driver", "pool", "device"].into_iter().zip(id);
    selector.is_set()
        && parts.all(|(field, own)| selector[field].as_str().is_none_or(|wanted| wanted == own.as_str()))
        && selector["deviceClassName"].as_str().is_none_or(is_of_class)
        && holds(selector)
}

pub fn all<'a>(id: &DeviceId, device: &'a Value, inventory: &Inventory, context: &Context<'a>) -> Vec<&'a Value> {
    let own = device["taints"].items().iter().filter(|_| context.release.has(Gate::DRADeviceTaints));
    let added = rules(context).filter(|rule| selects(rule, id, device, inventory, context));
    own.chain(added.map(|rule| rule.at("spec.taint"))).collect()
}
