use std::time::Duration;

use coracle_object::{Value, value};
use coracle_parity::{Reply, Request, wait_until};

use crate::Lab;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const WIDGETS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com";

pub fn widgets(version: &str) -> String {
    format!("/apis/example.com/{version}/widgets")
}

impl Lab {
    /// Serves Widgets as v1, which is stored, and as v2.
    pub fn define_widgets(&self, conversion: Value) {
        let schema = value!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let version = |name: &str| value!({ "name": name, "served": true, "storage": name == "v1", "schema": &schema });
        let definition = value!({
            "metadata": { "name": "widgets.example.com", "labels": { "a": "1" }, "annotations": { "a": "1" } },
            "spec": {
                "group": "example.com",
                "scope": "Cluster",
                "names": { "kind": "Widget", "plural": "widgets" },
                "versions": [version("v1"), version("v2")],
                "conversion": conversion,
            },
        });
        self.client.expect(&Request::new("POST", CRDS).json(&definition)).unwrap();
        self.wait_for(&widgets("v1"), 200);
    }

    pub fn create_widget(&self, version: &str, name: &str, spec: Value) -> Reply {
        let api_version = format!("example.com/{version}");
        let widget =
            value!({ "apiVersion": api_version, "kind": "Widget", "metadata": { "name": name }, "spec": spec });
        self.send("POST", &widgets(version), widget)
    }

    pub fn patch(&self, format: &str, path: &str, patch: Value) -> Reply {
        let request = Request::new("PATCH", path).json(&patch).header("Content-Type", &format!("application/{format}"));
        self.client.send(&request).unwrap()
    }

    pub fn wait_for(&self, path: &str, code: u16) {
        assert!(wait_until(Duration::from_secs(30), || Ok(self.client.get(path)?.code == code)).unwrap(), "{path}");
    }
}

#[test]
fn status_changes_finalizers_and_leaves_spec_labels_annotations_and_owners_alone() {
    let lab = Lab::new();
    lab.define_widgets(Value::Null);
    let before = lab.client.get(WIDGETS).unwrap().body;
    let owner = value!({ "apiVersion": "v1", "kind": "Node", "name": "a", "uid": "1" });
    let changes = value!({
        "metadata": { "finalizers": ["a.io/hold"], "labels": { "a": "2" }, "annotations": null, "ownerReferences": [owner] },
        "spec": { "names": { "shortNames": ["wd"] } },
        "status": { "storedVersions": ["v1", "v2"] },
    });
    let after = lab.patch("merge-patch+json", &format!("{WIDGETS}/status"), changes).body;
    assert_eq!(*after.at("metadata.finalizers"), value!(["a.io/hold"]));
    assert_eq!(*after.at("status.storedVersions"), value!(["v1", "v2"]));
    for path in ["spec", "metadata.labels", "metadata.annotations", "metadata.ownerReferences", "metadata.generation"] {
        assert_eq!(after.at(path), before.at(path), "{path}");
    }
}

#[test]
fn deleting_a_definition_removes_its_objects_with_no_controllers_and_no_version_served() {
    let lab = Lab::new();
    lab.define_widgets(Value::Null);
    assert_eq!(lab.create_widget("v1", "one", value!({})).code, 201);
    let withdraw =
        |index| value!({ "op": "replace", "path": format!("/spec/versions/{index}/served"), "value": false });
    assert_eq!(lab.patch("json-patch+json", WIDGETS, value!([withdraw(0), withdraw(1)])).code, 200);
    assert_eq!(lab.client.get(&widgets("v1")).unwrap().code, 404);

    lab.send("DELETE", WIDGETS, value!({}));
    lab.wait_for(WIDGETS, 404);
    lab.define_widgets(Value::Null);
    assert_eq!(lab.client.get(&widgets("v1")).unwrap().body["items"], value!([]));
}

#[test]
fn a_definition_that_overlaps_a_built_in_resource_never_touches_its_objects() {
    let lab = Lab::new();
    let (name, class) = ("priorityclasses.scheduling.k8s.io", "/apis/scheduling.k8s.io/v1/priorityclasses");
    let version = value!({ "name": "v9", "served": true, "storage": true, "schema": { "openAPIV3Schema": { "type": "object" } } });
    let definition = value!({
        "metadata": { "name": name, "annotations": { "api-approved.kubernetes.io": "unapproved" } },
        "spec": { "group": "scheduling.k8s.io", "scope": "Cluster", "names": { "kind": "Class", "plural": "priorityclasses" }, "versions": [version] },
    });
    assert_eq!(lab.send("POST", class, value!({ "metadata": { "name": "mine" }, "value": 1 })).code, 201);
    assert_eq!(lab.send("POST", CRDS, definition).code, 201);
    lab.send("DELETE", &format!("{CRDS}/{name}"), value!({}));
    lab.wait_for(&format!("{CRDS}/{name}"), 404);
    assert_eq!(lab.client.get(&format!("{class}/mine")).unwrap().code, 200);
}
