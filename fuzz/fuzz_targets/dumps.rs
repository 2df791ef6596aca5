//! No dump, copy or archive may panic, when it is read or made into a cluster's objects.

#![no_main]

use coracle_object::time::Timestamp;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(dump) = coracle_copy::read_stream(&mut &input[..]) {
        dump.to_copy(Timestamp::UNIX_EPOCH);
    }
});
