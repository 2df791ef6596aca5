//! How much of a device's capacity a request takes.

use std::collections::BTreeMap;

use coracle_kinds::check::resources::amount;
use coracle_object::{Quantity, QuantityFormat, Value};
use coracle_release::{Gate, Release};

use super::offer::Device;

/// By the names that the device has for its capacities.
pub type Consumed<'a> = BTreeMap<&'a str, Quantity>;

/// `None` if the device could never meet the request. Only a device that can be shared has its capacity consumed.
pub fn consumed<'a>(request: &Value, device: &Device<'a>, release: &Release) -> Option<Consumed<'a>> {
    let mut asked = Consumed::new();
    for (name, quantity) in request.at("capacity.requests").map().iter() {
        let (own_name, capacity) = device.entry("capacity", name)?;
        let is_named = own_name == name.as_str() || release.has(Gate::QualifiedCapacityRequests);
        asked.insert(own_name, (is_named && amount(quantity) <= amount(&capacity["value"])).then(|| amount(quantity))?);
    }
    let capacities = device.own["capacity"].map().iter().filter(|_| device.is_shared());
    let taken = capacities.map(|(name, capacity)| {
        let policy = &capacity["requestPolicy"];
        let taken = match asked.get(name.as_str()) {
            Some(asked) => rounded(*asked, policy, release)?,
            None => policy["default"].quantity().unwrap_or(amount(&capacity["value"])),
        };
        (!taken.is_negative()).then_some((name.as_str(), taken))
    });
    taken.collect()
}

/// Up to the next amount that the policy allows, if there is one.
fn rounded(asked: Quantity, policy: &Value, release: &Release) -> Option<Quantity> {
    let (range, values) = (&policy["validRange"], policy["validValues"].items());
    if !values.is_empty() {
        return values.iter().map(amount).find(|value| *value >= asked);
    }
    let rounded = match (range["min"].quantity(), range["step"].quantity().filter(|step| *step > Quantity::default())) {
        (Some(min), _) if asked < min => min,
        (Some(min), Some(step)) => {
            let has_fractions = release.has(Gate::DRAFractionalCapacityRange) && !(min.is_whole() && step.is_whole());
            let counted = |it: Quantity| if has_fractions { it } else { Quantity::from_int(it.value(), it.format) };
            let [asked, min, step] = [asked, min, step].map(|it| counted(it).nanos());
            let beyond = asked.saturating_sub(min).unsigned_abs().checked_next_multiple_of(step.unsigned_abs())?;
            let format = if has_fractions { QuantityFormat::DecimalSi } else { QuantityFormat::BinarySi };
            Quantity::from_nanos(min.checked_add_unsigned(beyond)?, format)
        }
        _ => asked,
    };
    range["max"].quantity().is_none_or(|max| rounded <= max).then_some(rounded)
}
