//! Whatever parses must be written so that it reads back the same.

#![no_main]

use coracle_object::{json, yaml};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    json::key_places(input);
    let _ = json::documents(&mut &input[..]);
    for document in yaml::documents(input).unwrap_or_default() {
        let again = yaml::first_document(yaml::to_string(&document.value).as_bytes()).unwrap();
        assert_eq!(again.value.to_string(), document.value.to_string());
    }
});
