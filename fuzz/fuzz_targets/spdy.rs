//! No SPDY header block may panic, whatever came before it. A frame is only a length and its bytes.

#![no_main]

#[allow(dead_code, reason = "only its reader is fuzzed")]
#[path = "../../crates/coracle-programs/src/streaming/spdy/headers.rs"]
mod headers;

libfuzzer_sys::fuzz_target!(|blocks: (&[u8], &[u8])| {
    let mut reader = headers::Reader::new();
    reader.read(blocks.0);
    reader.read(blocks.1);
});
