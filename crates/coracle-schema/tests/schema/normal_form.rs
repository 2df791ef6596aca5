use coracle_object::{Value, value};
use coracle_schema::{Shape, normalize, semantic_eq, zero};

use crate::{parse, shape};

fn normal(shape: &Shape, mut value: Value) -> Result<Value, String> {
    normalize(shape, &mut value, Value::null()).map(|_| value).map_err(|error| error.to_string())
}

#[test]
fn plain_zeros_go_and_pointer_zeros_stay() {
    let spec = value!({
        "hostNetwork": false, "automountServiceAccountToken": false, "nodeSelector": {}, "affinity": {},
        "priority": null, "containers": [{ "args": [null], "env": [], "image": "" }],
    });
    let expected = value!({
        "automountServiceAccountToken": false, "affinity": {},
        "containers": [{ "args": [""], "name": "", "resources": {} }],
    });
    assert_eq!(normal(shape("core.v1.PodSpec"), spec), Ok(expected));
}

#[test]
fn an_empty_object_prints_its_plain_structs_and_its_nulls() {
    let expected = r#"{"metadata":{},"spec":{"selector":null,"strategy":{},"template":{"metadata":{},"spec":{"containers":null}}},"status":{}}"#;
    assert_eq!(zero(shape("apps.v1.Deployment")).to_string(), expected);
    assert_eq!(zero(shape("core.v1.PodCondition"))["lastProbeTime"], Value::Null);
}

#[test]
fn scalars_take_their_canonical_spelling() {
    let cases = [
        (Shape::Quantity, value!(["1.0", 0.5, " 1 ", "1024Mi", "1000m"]), value!(["1", "500m", "1", "1Gi", "1"])),
        (Shape::Quantity, value!(["+1", "01Ki", "1E3", "1.500k"]), value!(["+1", "01Ki", "1E3", "1.500k"])),
        (Shape::Bytes, value!(["YR==", "Y\nQ==", [1, 2], null]), value!(["YQ==", "YQ==", "AQI=", ""])),
        (Shape::Time, value!(["2020-01-01T1:00:00,5+01:00"]), value!(["2020-01-01T00:00:00Z"])),
        (Shape::Time, value!(["0001-01-01T00:00:00Z"]), value!([null])),
        (Shape::MicroTime, value!(["2020-01-01T01:00:00.120000+01:00"]), value!(["2020-01-01T00:00:00.120000Z"])),
    ];
    for (shape, given, expected) in cases {
        for (given, expected) in given.items().iter().zip(expected.items()) {
            assert_eq!(normal(&shape, given.clone()).as_ref(), Ok(expected), "{given}");
        }
    }
}

#[test]
fn a_mismatch_names_the_go_struct_and_type() {
    let cases = [
        (r#"{"ports":{}}"#, "object into Go struct field Container.ports of type []v1.ContainerPort"),
        (r#"{"ports":[1]}"#, "number into Go struct field Container.ports of type v1.ContainerPort"),
        (
            r#"{"ports":[{"hostPort":1.0}]}"#,
            "number 1.0 into Go struct field ContainerPort.ports.hostPort of type int32",
        ),
        (
            r#"{"ports":[{"protocol":true}]}"#,
            "bool into Go struct field ContainerPort.ports.protocol of type v1.Protocol",
        ),
        ("[]", "array into Go value of type v1.Container"),
    ];
    for (text, message) in cases {
        assert_eq!(normal(shape("core.v1.Container"), parse(text)), Err(format!("json: cannot unmarshal {message}")));
    }
}

#[test]
fn a_bad_quantity_is_reported_before_an_earlier_mismatch() {
    let container = value!({ "name": 1, "resources": { "limits": { "cpu": "x" } } });
    assert!(normal(shape("core.v1.Container"), container).unwrap_err().starts_with("quantities must match"));
}

#[test]
fn bad_base64_is_blamed_on_the_byte_that_go_blames() {
    for (text, offset) in [("a", 0), ("YQ", 0), ("YQ=", 3), ("YQ==YQ==", 4), ("Y$==", 1), ("YQ=a", 2)] {
        assert_eq!(normal(&Shape::Bytes, text.into()), Err(format!("illegal base64 data at input byte {offset}")));
    }
}

#[test]
fn a_bad_time_names_the_part_at_fault() {
    let cases = [
        ("2020-01-01", r#" as "2006-01-02T15:04:05Z07:00": cannot parse "" as "T""#),
        ("2020-01-01T01:00:00+0100", r#" as "2006-01-02T15:04:05Z07:00": cannot parse "+0100" as "Z07:00""#),
        ("2020-02-30T00:00:00Z", ": day out of range"),
        ("2020-01-01T01:00:60Z", ": second out of range"),
        ("2020-01-01T01:00:00Zx", r#": extra text: "x""#),
    ];
    for (text, rest) in cases {
        assert_eq!(normal(&Shape::Time, text.into()), Err(format!("parsing time \"{text}\"{rest}")));
    }
    let error = normal(&Shape::MicroTime, "2020-01-01T01:00:00.123Z".into()).unwrap_err();
    assert!(error.ends_with(r#"cannot parse ".123Z" as ".000000""#), "{error}");
}

#[test]
fn unknown_fields_are_dropped_and_named_except_inside_a_union() {
    let mut schema = value!({ "Type": 1, "allOf": [{ "a.b": null }], "items": { "hidden": 1 } });
    let unknown = normalize(shape("apiextensions.v1.JSONSchemaProps"), &mut schema, Value::null());
    assert_eq!(unknown.unwrap(), ["Type", "allOf[0].a.b"]);
    assert_eq!(schema, value!({ "allOf": [{}], "items": {} }));
}

#[test]
fn what_is_normal_stays_shared_and_what_is_trusted_is_not_read() {
    let before = value!({ "metadata": { "name": "a" }, "spec": { "paused": "no" }, "status": { "replicas": 0 } });
    let mut after = before.clone();
    normalize(shape("apps.v1.Deployment"), &mut after, &value!({ "spec": (before["spec"].clone()) })).unwrap();
    assert!(after["metadata"].is_same(&before["metadata"]) && after["spec"].is_same(&before["spec"]));
    assert_eq!(after["status"], value!({}));
}

#[test]
fn semantic_equality_sees_amounts_and_pointers() {
    let equal = |a: Value, b: Value| semantic_eq(shape("core.v1.PodSpec"), &a, &b);
    assert!(equal(value!({ "overhead": { "m": "1Ki" }, "volumes": [] }), value!({ "overhead": { "m": "1024" } })));
    assert!(equal(value!({ "hostNetwork": false }), value!({})));
    assert!(!equal(value!({}), value!({ "hostUsers": false })));
    assert!(!equal(value!({ "nodeSelector": { "a": "" } }), value!({ "nodeSelector": { "b": "" } })));
}
