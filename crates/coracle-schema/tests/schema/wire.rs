use coracle_object::{Value, join_api_version, json, value};
use coracle_schema::protobuf::{ProtobufError, Writer, decode, encode, watch_frame};
use coracle_schema::{built_in_resources, kind_shape, normalize, semantic_eq, tagged_json};
use fastrand::Rng;

use crate::arbitrary::arbitrary;

/// A few random normal objects of every resource.
fn objects() -> impl Iterator<Item = Value> {
    built_in_resources().iter().zip(0..).flat_map(|(resource, seed)| {
        let api_version = join_api_version(&resource.group, &resource.version);
        let shape = kind_shape(&api_version, &resource.kind).unwrap();
        let mut rng = Rng::with_seed(seed);
        (0..if resource.kind == "CustomResourceDefinition" { 1000 } else { 40 }).map(move |_| {
            let mut object = arbitrary(shape, &mut rng, 10);
            object.set("apiVersion", api_version.as_str());
            object.set("kind", resource.kind.clone());
            assert_eq!(normalize(shape, &mut object, Value::null()), Ok(vec![]));
            object
        })
    })
}

fn assert_normal(object: &Value) {
    let shape = kind_shape(object["apiVersion"].str(), object["kind"].str()).unwrap();
    let mut again = object.clone();
    normalize(shape, &mut again, Value::null()).unwrap();
    assert!(again.is_same(object), "{object}\nbecame\n{again}");
    let printed = json::from_slice(tagged_json(shape, object).as_bytes()).unwrap();
    assert!(printed == *object && semantic_eq(shape, &printed, object), "{object}\nprinted as\n{printed}");
}

fn envelope(api_version: &str, kind: &str, body: &[u8]) -> Vec<u8> {
    let mut out = Writer::default();
    out.message(1, |out| [(1, api_version), (2, kind)].map(|(number, text)| out.bytes(number, text)));
    out.bytes(2, body);
    [b"k8s\0".as_slice(), &out.finish()].concat()
}

#[test]
fn a_normal_object_is_unchanged_by_protobuf_by_json_and_by_normalising() {
    for object in objects() {
        assert_normal(&object);
        assert_eq!(decode(&encode(&object).unwrap()), Ok(object));
    }
}

#[test]
fn damaged_bytes_give_an_error_or_a_normal_object() {
    let mut rng = Rng::with_seed(1);
    let mut refused = 0;
    for object in objects() {
        let mut bytes = encode(&object).unwrap();
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
        decode(&bytes).map_or_else(|_| refused += 1, |object| assert_normal(&object));
        let _ = decode(&bytes[..at]);
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn plain_fields_are_written_at_zero_and_unset_pointers_are_not() {
    let bytes = encode(&value!({ "apiVersion": "v1", "kind": "PodLogOptions", "tailLines": 0 })).unwrap();
    let body = b"\x0a\x00\x10\x00\x18\x00\x30\x00\x38\x00\x48\x00";
    assert_eq!(bytes, [envelope("v1", "PodLogOptions", body).as_slice(), b"\x1a\x00\x22\x00"].concat());
}

#[test]
fn the_items_of_a_list_lose_their_kind() {
    let list = |item: Value| value!({ "apiVersion": "v1", "kind": "SecretList", "metadata": {}, "items": [item] });
    let bytes = encode(&list(value!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "a" } })));
    assert_eq!(decode(&bytes.unwrap()), Ok(list(value!({ "metadata": { "name": "a" } }))));
}

#[test]
fn a_watch_frame_holds_its_length_and_its_object() {
    let status = value!({ "apiVersion": "v1", "kind": "Status", "metadata": {}, "message": ("x".repeat(20_000)) });
    let frame = watch_frame("ERROR", &encode(&status).unwrap());
    let (length, event) = frame.split_first_chunk().unwrap();
    assert_eq!(u32::from_be_bytes(*length) as usize, event.len());
    assert_eq!(decode(&envelope("v1", "WatchEvent", event)), Ok(value!({ "type": "ERROR", "object": status })));
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |inner: Vec<u8>, _| envelope("v1", "WatchEvent", &watch_frame("", &inner)[4..]);
    assert_eq!(decode(&(0..2000).fold(Vec::new(), nest)), Err(ProtobufError::TooDeep));
}

#[test]
fn custom_kinds_and_tables_have_no_protobuf_form() {
    let encoded = |api_version: &str, kind: &str| encode(&value!({ "apiVersion": api_version, "kind": kind }));
    assert!(matches!(encoded("example.com/v1", "Status"), Err(ProtobufError::UnknownKind { .. })));
    assert!(matches!(encoded("meta.k8s.io/v1", "Table"), Err(ProtobufError::NoProtobufForm(_))));
}
