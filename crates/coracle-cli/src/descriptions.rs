//! The prose that `kubectl explain` shows, as the build script packed it.

#[cfg(not(feature = "descriptions"))]
pub const LOAD: Option<fn() -> Vec<u8>> = None;

#[cfg(feature = "descriptions")]
pub const LOAD: Option<fn() -> Vec<u8>> = Some(|| {
    use std::io::Read as _;

    let packed: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptions.deflate"));
    let mut json = Vec::new();
    flate2::read::DeflateDecoder::new(packed).read_to_end(&mut json).expect("the build script writes valid deflate");
    json
});

#[cfg(all(test, feature = "descriptions"))]
mod tests {
    #[test]
    fn the_packed_text_describes_types_and_their_fields() {
        let json = String::from_utf8(super::LOAD.unwrap()()).unwrap();
        assert!(json.contains(r#""io.k8s.api.core.v1.PodSpec":{"":""#) && json.contains(r#""hostNetwork":""#));
    }

    #[test]
    fn the_build_script_lists_every_served_kind() {
        let described = coracle_object::json::from_slice(&super::LOAD.unwrap()()).unwrap();
        for info in coracle_schema::built_in_resources()
            .iter()
            .filter(|info| !info.legacy && !info.is_off_by_default && info.is_in(coracle_release::Version::DEFAULT))
        {
            let ending = format!(".{}.{}", info.version, info.kind);
            let is_described = described.map().iter().any(|(name, _)| name.ends_with(&ending));
            assert!(is_described, "add {} to the list in build.rs", info.kind);
        }
    }
}
