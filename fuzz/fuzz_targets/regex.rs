//! No regular expression in Go's syntax may panic, when it is translated or matched.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(regex) = coracle_schema::custom::go_regex(text) {
        regex.is_match("héllo, World 12\n");
    }
});
