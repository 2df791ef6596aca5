//! No patch of any kind may panic, and nor may normalising what it makes.

#![no_main]

use coracle_object::{Value, json, value};
use coracle_patch::{json_patch, merge_patch, strategic_patch};
use coracle_schema::{kind_shape, normalize};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(patch) = json::from_slice(input) else { return };
    let shape = kind_shape("v1", "Pod").unwrap();
    let containers = value!([{ "name": "a", "ports": [{ "containerPort": 1 }] }, { "name": "b" }]);
    let live = value!({ "metadata": { "finalizers": ["a", "b"] }, "spec": { "containers": containers } });
    let results = [json_patch(&live, &patch), Ok(merge_patch(&live, &patch)), strategic_patch(shape, &live, &patch)];
    for mut patched in results.into_iter().flatten() {
        let _ = normalize(shape, &mut patched, Value::null());
    }
});
