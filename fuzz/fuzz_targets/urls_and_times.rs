//! Nothing that is read as Go reads it may panic.

#![no_main]

use coracle_schema::go::{Url, time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for url in [Url::parse(text), Url::parse_request(text)].into_iter().flatten() {
        let _ = (url.hostname_and_port(), url.escaped_path(), url.query_pairs().count());
    }
    let _ = (time::duration(text), time::schema_duration(text));
    let _ = (time::date(text), time::rfc3339(text), time::date_time(text));
});
