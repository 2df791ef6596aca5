//! The short cuts for many objects that are alike must not show.

use std::collections::BTreeSet;
use std::io::Read as _;

use coracle_object::{Value, json, value};
use coracle_parity::Request;
use coracle_schema::protobuf;
use flate2::read::GzDecoder;

use crate::process::Up;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn a_repeated_create_gets_its_own_identity_manager_and_warnings() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral"]);
    let map = value!({ "metadata": { "generateName": "same-" }, "data": { "key": "value" } });
    let made = ["one", "one", "other"].map(|manager| up.post(&format!("{MAPS}?fieldManager={manager}"), &map));
    assert_eq!(made.each_ref().map(|it| it.at("metadata.managedFields")[0]["manager"].str()), ["one", "one", "other"]);
    assert_eq!(BTreeSet::from(made.each_ref().map(|it| it.meta().uid())).len(), 3);
    let elsewhere = up.post("/api/v1/namespaces/kube-public/configmaps?fieldManager=other", &map);
    assert_eq!(elsewhere.meta().namespace(), "kube-public");

    let misspelt = value!({ "metadata": { "generateName": "same-" }, "date": {} });
    let answers = ["Ignore", "Warn", "Warn", "Strict"].map(|mode| {
        let reply =
            up.client.send(&Request::new("POST", format!("{MAPS}?fieldValidation={mode}")).json(&misspelt)).unwrap();
        (reply.code, reply.warnings().len())
    });
    assert_eq!(answers, [(201, 0), (201, 1), (201, 1), (400, 0)]);
}

#[test]
fn a_list_that_is_sent_as_it_is_encoded_is_whole_in_every_form() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--controllers=none"]);
    let map = value!({ "metadata": { "generateName": "many-" }, "data": { "key": "<value>".repeat(30) } });
    let mut made: Vec<_> = (0..520).map(|_| up.post(MAPS, &map)).collect();
    made.sort_by_key(|map| map.meta().key());
    made.iter_mut().for_each(|map| map.map_mut().retain(|key, _| key != "kind" && key != "apiVersion"));
    let expected = Value::from(made);

    assert!(up.get(MAPS)["items"] == expected);
    let zipped = up.client.send_unparsed(&Request::new("GET", MAPS).header("Accept-Encoding", "gzip")).unwrap().1;
    let mut text = Vec::new();
    GzDecoder::new(zipped.as_slice()).read_to_end(&mut text).unwrap();
    assert!(json::from_slice(&text).unwrap()["items"] == expected);
    let binary = Request::new("GET", MAPS).header("Accept", "application/vnd.kubernetes.protobuf");
    assert!(protobuf::decode(&up.client.send_unparsed(&binary).unwrap().1).unwrap()["items"] == expected);
}
