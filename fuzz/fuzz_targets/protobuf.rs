//! Whatever decodes must encode, and decode again. The first byte picks the kind.

#![no_main]

use coracle_object::join_api_version;
use coracle_release::Version;
use coracle_schema::protobuf::{Writer, decode, decode_or, encode};
use coracle_schema::{Types, built_in_resources};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&pick, message)) = input.split_first() else { return };
    let _ = decode(&[b"k8s\0", message].concat());
    let resource = &built_in_resources()[usize::from(pick) % built_in_resources().len()];
    let mut envelope = Writer::default();
    envelope.bytes(2, message);
    let api_version = join_api_version(&resource.group, &resource.version);
    if let Ok(object) = decode_or(
        Types::of(Version::DEFAULT),
        &[b"k8s\0", &envelope.finish()[..]].concat(),
        &api_version,
        &resource.kind,
    ) {
        decode(&encode(&object).unwrap()).unwrap();
    }
});
