//! The policy by which claims share a device's capacity.

use coracle_object::{Quantity, QuantityFormat};
use coracle_release::Gate;
use rustc_hash::FxHashSet;

use crate::check::At;
use crate::check::resources::amount;

pub(super) fn validate(capacity: At, is_shared: bool) {
    let (policy, whole) = (capacity.field("requestPolicy").if_set(), amount(&capacity["value"]));
    if !is_shared {
        return policy.forbidden("allowMultipleAllocations must be true");
    }
    let (values, range, default) = (policy.field("validValues"), policy.field("validRange"), policy.field("default"));
    match (values.is_zero(), range.is_null()) {
        (true, true) => {}
        (false, false) => policy.forbidden(
            r#"exactly one policy can be specified, cannot specify "validValues" and "validRange" at the same time"#,
        ),
        (false, true) if default.is_null() => default.missing("required when validValues is defined"),
        (true, false) if default.is_null() => default.missing("required when validRange is defined"),
        (false, true) => valid_values(values, amount(&default), whole),
        (true, false) => valid_range(range, amount(&default), whole),
    }
}

fn valid_values(values: At, default: Quantity, whole: Quantity) {
    let (mut seen, mut previous) = (FxHashSet::default(), None);
    for value in values.at_most_items(10).items() {
        let own = amount(&value);
        value.ensure(previous.replace(own) <= Some(own), "values must be sorted in ascending order");
        value.ensure(own <= whole, format_args!("option is larger than capacity value: {whole}"));
        let counted = as_counted(own, values.has(Gate::DRAFractionalCapacityRange));
        value.when(!seen.insert(counted.nanos())).duplicate_as(&counted.to_string());
    }
    let is_listed = values.items().any(|value| amount(&value) == default);
    values.when(!is_listed).invalid_as(default, "default value is not valid according to the requestPolicy");
}

/// Where fractions are not known, they are rounded up.
fn as_counted(quantity: Quantity, has_fractions: bool) -> Quantity {
    if has_fractions { quantity } else { Quantity::from_int(quantity.value(), QuantityFormat::DecimalSi) }
}

fn valid_range(range: At, default: Quantity, whole: Quantity) {
    let (min, max, step) = (range.field("min"), range.field("max").if_set(), range.field("step").if_set());
    if min.is_null() {
        return min.missing("required when validRange is defined");
    }
    let (least, most, stride) = (amount(&min), amount(&max), amount(&step));
    min.ensure(least <= whole, format_args!("min is larger than capacity value: {whole}"));
    min.when(default < least).invalid_as(default, format_args!("default is less than min: {least}"));
    max.when(least > most).invalid_as(least, format_args!("min is larger than max: {most}"));
    max.ensure(most <= whole, format_args!("max is larger than capacity value: {whole}"));
    max.when(default > most).invalid_as(default, format_args!("default is more than max: {most}"));

    let bounds = [range.under("default"), min, max, step];
    let bounds = bounds.into_iter().zip([default, least, most, stride]);
    let has_fractions = range.has(Gate::DRAFractionalCapacityRange) && bounds.clone().any(|(_, it)| !it.is_whole());
    // Before there were bounds, upstream fails on a step of zero without an answer.
    let has_bounds = range.has(Gate::CapacityRangeBounds);
    step.ensure(!(stride.is_zero() || has_bounds && stride.is_negative()), "must be greater than zero");
    for (at, bound) in bounds {
        at.when(has_fractions && bound.round_up_to_milli() != bound)
            .invalid_as(bound, "value cannot be represented as a milli value");
        let at = at.when(has_bounds && !has_fractions && stride > Quantity::default());
        at.when(bound.is_negative()).invalid_as(bound, "must be greater than or equal to 0");
        let is_huge = bound > Quantity::from_int(i64::MAX, QuantityFormat::DecimalSi);
        at.when(is_huge).invalid_as(bound, format_args!("must not be larger than {}", i64::MAX));
    }
    if stride.is_zero() {
        return;
    }
    step.ensure(
        least + stride <= whole,
        format_args!("one step {} is larger than capacity value: {whole}", least + stride),
    );
    for value in [Some(default), max.is_set().then_some(most)].into_iter().flatten() {
        let [value_nanos, start, size] = [value, least, stride].map(|it| as_counted(it, has_fractions).nanos());
        step.when(value_nanos.saturating_sub(start).wrapping_rem(size) != 0)
            .invalid_as(value, format_args!("value is not a multiple of a given step ({stride}) from ({least})"));
    }
}
