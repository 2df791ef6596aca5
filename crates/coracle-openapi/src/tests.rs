use coracle_schema::built_in_resources;

use super::*;

fn built_ins() -> impl Iterator<Item = Published> {
    built_in_resources().iter().filter(|info| info.is_in(Version::DEFAULT)).map(|info| Published {
        info: info.clone(),
        crd_version: Value::Null,
        returns_deleted: false,
    })
}

fn with_widget(spec: Value) -> Documents {
    let info = ResourceInfo {
        group: "example.com".into(),
        version: "v1".into(),
        plural: "widgets".into(),
        kind: "Widget".into(),
        list_kind: "WidgetList".into(),
        verbs: vec!["get".into(), "patch".into()],
        ..ResourceInfo::default()
    };
    let crd_version = value!({ "schema": { "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } } });
    Documents::new(Version::DEFAULT, built_ins().chain([Published { info, crd_version, returns_deleted: false }]), None)
}

fn read(document: Document) -> Value {
    json::from_slice(&document.body).unwrap()
}

fn assert_references_resolve(part: &Value, document: &Value) {
    if let Some(reference) = part["$ref"].as_str() {
        assert!(reference.split('/').skip(1).fold(document, |at, key| &at[key]).is_set(), "{reference}");
    }
    part.items().iter().chain(part.map().values()).for_each(|child| assert_references_resolve(child, document));
}

#[test]
fn every_document_of_the_index_holds_all_that_it_refers_to() {
    let documents = with_widget(value!({ "type": "object", "x-kubernetes-embedded-resource": true }));
    for (path, link) in documents.index()["paths"].map().iter() {
        let document = documents.v3(path).unwrap();
        assert!(link["serverRelativeURL"].str().ends_with(&*document.hash));
        let document = read(document);
        assert_references_resolve(&document, &document);
    }
    let v2 = read(documents.v2_json());
    assert_references_resolve(&v2, &v2);
}

#[test]
fn kubectl_finds_field_validation_and_merge_keys() {
    let document = read(Documents::new(Version::DEFAULT, built_ins(), None).v3("apis/apps/v1").unwrap());
    let patch = &document["paths"]["/apis/apps/v1/namespaces/{namespace}/deployments/{name}"]["patch"];
    assert_eq!(patch["x-kubernetes-group-version-kind"]["kind"], "Deployment");
    assert!(patch["parameters"].items().iter().any(|parameter| parameter["name"] == "fieldValidation"));
    let volumes = &document["components"]["schemas"]["io.k8s.api.core.v1.PodSpec"]["properties"]["volumes"];
    assert_eq!(volumes["x-kubernetes-patch-merge-key"], "name");
    assert_eq!(volumes["x-kubernetes-patch-strategy"], "merge,retainKeys");
}

#[test]
fn a_changed_schema_changes_its_own_hash_and_no_other() {
    let [before, after] = ["string", "integer"].map(|name| with_widget(value!({ "type": name })).index());
    let changed = before["paths"].map().iter().filter(|(path, link)| after["paths"][*path] != **link);
    assert_eq!(changed.map(|(path, _)| path.as_str()).collect::<Vec<_>>(), ["apis/example.com/v1"]);
}

#[test]
fn v2_loosens_what_old_clients_would_wrongly_refuse() {
    let documents = with_widget(value!({
        "type": "object",
        "required": ["maybe", "port"],
        "properties": {
            "maybe": { "type": "string", "nullable": true, "default": "a" },
            "port": { "x-kubernetes-int-or-string": true },
        },
    }));
    let spec = |schemas: &Value| schemas["com.example.v1.Widget"]["properties"]["spec"].clone();
    let v2 = spec(&read(documents.v2_json())["definitions"]);
    assert_eq!((&v2["required"], v2.at("properties.maybe")), (&value!(["port"]), &value!({})));
    let v3 = spec(read(documents.v3("apis/example.com/v1").unwrap()).at("components.schemas"));
    assert_eq!(v3.at("properties.maybe.default"), "a");
    assert_eq!(*v3.at("properties.port.anyOf"), value!([{ "type": "integer" }, { "type": "string" }]));
}

#[test]
fn descriptions_are_put_beside_a_wrapped_reference() {
    let descriptions = || br#"{"io.k8s.api.core.v1.PodSpec": {"": "a spec", "affinity": "where"}}"#.to_vec();
    let document = read(Documents::new(Version::DEFAULT, built_ins(), Some(descriptions)).v3("api/v1").unwrap());
    let spec = &document["components"]["schemas"]["io.k8s.api.core.v1.PodSpec"];
    assert_eq!(spec["description"], "a spec");
    let reference = value!({ "$ref": "#/components/schemas/io.k8s.api.core.v1.Affinity" });
    assert_eq!(*spec.at("properties.affinity"), value!({ "allOf": [reference], "description": "where" }));
}

#[test]
fn the_protobuf_form_nests_as_gnostic_does() {
    let document = value!({ "swagger": "2.0", "definitions": { "A": { "type": "object", "x-a": [1] } } });
    let expected = b"\x0a\x032.0\x4a\x21\x0a\x1f\x0a\x01A\x12\x1a\xb2\x01\x08\x0a\x06object\xfa\x01\x0c\x0a\x03x-a\x12\x05\x12\x03[1]";
    assert_eq!(gnostic::encode(&document), expected);
}
