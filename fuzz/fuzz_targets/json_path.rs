//! No printer column's path may panic, when it is parsed or followed.

#![no_main]

use coracle_kinds::JsonPath;
use coracle_object::value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let object =
        value!({ "spec": { "containers": [{ "name": "a", "n": 1 }, { "name": "b", "n": [1.5, null] }] }, "a": [] });
    JsonPath::parse(text).and_then(|path| path.first(&object));
});
