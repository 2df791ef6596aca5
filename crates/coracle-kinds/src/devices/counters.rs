//! The counters that the partitions of a device draw on.

use coracle_object::{Value, names};
use coracle_release::Gate;

use super::syntax::{keyed, shortened};
use crate::check::At;

fn total(holders: &Value) -> usize {
    holders.items().iter().map(|holder| holder["counters"].map().len()).sum()
}

fn counter_names(counters: At) {
    counters.when(counters.has(Gate::DeviceCountersAcrossSlices)).at_most_items(32);
    counters.entries().for_each(|entry| _ = shortened(entry, 63).text_is(entry.0, names::dns_label));
}

/// Of a ResourceSlice's spec.
pub(super) fn validate(spec: At) {
    let (sets, devices) = (spec.field("sharedCounters"), spec.field("devices"));
    let serves_pool = spec.has(Gate::DeviceCountersAcrossSlices);
    let [most_sets, most_consumed] = if serves_pool { [8, 2] } else { [usize::MAX; 2] };
    keyed(sets, most_sets, "name", |set| {
        set.field("name").required().is(names::dns_label);
        set.field("counters").required().with(counter_names);
    });
    for device in devices.items() {
        keyed(device.field("consumesCounters"), most_consumed, "counterSet", |consumed| {
            consumed.field("counterSet").required().when(serves_pool).is(names::dns_label);
            let counters = consumed.field("counters");
            if serves_pool { counters.required() } else { counters.required_pointer("") }.with(counter_names);
        });
    }
    if serves_pool {
        return spec
            .when(sets.is_set() && devices.is_set())
            .invalid_as("", "only one of `sharedCounters` or `devices` is allowed");
    }
    devices.each(|device| within_slice(device, &sets));
    let consumed: usize = devices.items().map(|device| total(&device["consumesCounters"])).sum();
    devices.when(consumed > 1024).invalid_as(consumed, "the total number of counters in devices must not exceed 1024");
    sets.when(total(&sets) > 32).invalid_as(total(&sets), "the total number of shared counters must not exceed 32");
}

/// Where a device can draw only on the counters of its own slice.
fn within_slice(device: At, sets: &Value) {
    let count = total(&device["consumesCounters"]);
    device.when(count > 32).invalid_as(count, "the total number of counters must not exceed 32");
    for consumed in device.field("consumesCounters").items() {
        let (name, counters) = (consumed.field("counterSet"), consumed.field("counters"));
        let Some(set) = sets.items().iter().rfind(|set| set["name"].str() == name.str()) else {
            name.invalid("must reference a counterSet defined in the ResourceSlice sharedCounters");
            continue;
        };
        for unknown in counters.map().keys().filter(|counter| set["counters"].get(counter).is_none()) {
            counters.invalid_as(unknown, "must reference a counter defined in the ResourceSlice sharedCounters");
        }
    }
}
