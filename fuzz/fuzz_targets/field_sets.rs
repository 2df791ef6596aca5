//! Any JSON, as a manager's field set and as an applied configuration, must be tracked or refused without a panic.

#![no_main]

use coracle_object::time::Timestamp;
use coracle_object::{Status, Value, json, value};
use coracle_patch::{Manager, Versions};
use coracle_schema::{Shape, kind_shape};

struct Pods;

impl Versions for Pods {
    fn shape(&self, api_version: &str) -> Option<Shape> {
        kind_shape(api_version, "Pod").cloned()
    }

    fn convert(&self, _: &Value, _: &str) -> Result<Option<Value>, Status> {
        Ok(None)
    }

    fn ignored(&self, _: &str) -> &[&'static str] {
        &["status"]
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(mut given) = json::from_slice(input) else { return };
    let manager =
        Manager { name: "a", subresource: "", api_version: "v1", now: Timestamp::UNIX_EPOCH, versions: &Pods };
    let entry = |name: &str| value!({ "manager": name, "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": &given });
    let blank = value!({ "apiVersion": "v1", "kind": "Pod" });
    let mut live = blank.clone();
    live.set("metadata", value!({ "finalizers": ["a"], "managedFields": [entry("a"), entry("b")] }));
    live.set("spec", value!({ "containers": [{ "name": "a", "image": "a" }] }));
    manager.track(&blank, &mut live, true).unwrap();
    given.set("apiVersion", "v1");
    given.set("kind", "Pod");
    for (configuration, force) in [(&blank, false), (&given, false), (&given, true)] {
        let _ = manager.apply(&live, configuration, false, force);
    }
});
