//! A snapshot that is accepted must be written so that it reads back whole.

#![no_main]

use coracle_store::{Archive, Codec};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = Archive::from_bytes(input.to_vec().into());
    // With the right length and checksum, so that the body is read.
    let (length, checksum) = ((input.len() as u64).to_be_bytes(), crc32fast::hash(input).to_be_bytes());
    let file = [Archive::OPENING.as_bytes(), b"1\n", &length, &checksum, input].concat();
    if let Ok((archive, attachment)) = Archive::from_bytes(file.into()) {
        let _ = archive.open(&Codec::default());
        let pieces: Vec<_> = archive.to_pieces(attachment).unwrap().map(Result::unwrap).collect();
        let (again, _) = Archive::from_bytes(pieces.concat().into()).unwrap();
        assert_eq!((again.revision(), again.object_count()), (archive.revision(), archive.object_count()));
    }
});
