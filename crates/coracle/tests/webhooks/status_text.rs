//! A Status as text, which the recorded suite parses and so cannot compare. The texts are upstream's.

use coracle_object::value;
use coracle_parity::Request;

use crate::definitions::widgets;
use crate::{CONFIG_MAPS, Lab};

fn text(lab: &Lab, request: Request) -> String {
    String::from_utf8(lab.client.send_unparsed(&request).unwrap().1).unwrap()
}

#[test]
fn a_refusal_has_its_keys_details_and_causes_in_upstreams_order() {
    let request = Request::new("POST", "/apis/coordination.k8s.io/v1/namespaces/default/leases")
        .json(&value!({ "metadata": { "name": "a" }, "spec": { "leaseTransitions": -1 } }));
    let problem = "Invalid value: -1: must be greater than or equal to 0";
    let expected = [
        r#"{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","#,
        &format!(r#""message":"Lease.coordination.k8s.io \"a\" is invalid: spec.leaseTransitions: {problem}","#),
        r#""reason":"Invalid","details":{"name":"a","group":"coordination.k8s.io","kind":"Lease","causes":["#,
        &format!(r#"{{"reason":"FieldValueInvalid","message":"{problem}","field":"spec.leaseTransitions"}}"#),
        "]},\"code\":422}\n",
    ];
    assert_eq!(text(&Lab::new(), request), expected.concat());
}

#[test]
fn a_refusal_is_indented_on_request() {
    let expected = r#"{
  "kind": "Status",
  "apiVersion": "v1",
  "metadata": {},
  "status": "Failure",
  "message": "configmaps \"a\" not found",
  "reason": "NotFound",
  "details": {
    "name": "a",
    "kind": "configmaps"
  },
  "code": 404
}"#;
    assert_eq!(text(&Lab::new(), Request::new("GET", format!("{CONFIG_MAPS}/a?pretty=true"))), expected);
}

#[test]
fn a_watch_error_has_the_same_order() {
    let lab = Lab::new();
    lab.define_widgets(value!(null));
    let event = text(&lab, Request::new("GET", format!("{}?watch=true&resourceVersion=1", widgets("v1"))));
    let start =
        r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message""#;
    assert!(event.starts_with(start) && event.ends_with("\"reason\":\"Expired\",\"code\":410}}\n"), "{event}");
}
