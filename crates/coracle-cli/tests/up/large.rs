//! Many large objects: replies are made as they are sent, and watchers follow their deletion.

use std::io::Read as _;

use coracle_object::{Value, json, value, yaml};
use coracle_parity::Request;
use coracle_schema::protobuf;
use tempfile::{TempDir, tempdir};

use crate::process::Up;

const TEAM: &str = "/api/v1/namespaces/team";
const CONFIG_MAPS: &str = "/api/v1/namespaces/team/configmaps";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const TABLE: &str = ";as=Table;v=v1;g=meta.k8s.io";

/// Each has so many bytes in an annotation, so that its metadata alone is large too.
fn with_config_maps(count: usize, bytes: usize, flags: &[&str]) -> (Up, TempDir) {
    let folder = tempdir().unwrap();
    let up = Up::start(folder.path(), &[&["--ephemeral", "--nodes=0"], flags].concat());
    up.post("/api/v1/namespaces", &value!({ "metadata": { "name": "team" } }));
    for index in 0..count {
        let metadata = value!({ "name": format!("c{index:03}"), "annotations": { "a": "x".repeat(bytes) } });
        up.post(CONFIG_MAPS, &value!({ "metadata": metadata, "data": { "lines": "one\n  two\n" } }));
    }
    (up, folder)
}

fn list(query: &str, accept: &str) -> Request {
    Request::new("GET", format!("{CONFIG_MAPS}?{query}")).header("Accept", accept)
}

#[test]
fn a_long_list_says_the_same_in_every_encoding() {
    let (up, _folder) = with_config_maps(8, 150_000, &["--controllers=none"]);
    let read = |request: Request| up.client.send_unparsed(&request).unwrap().1;
    let parsed = |request| json::from_slice(&read(request)).unwrap();
    let one = |index| up.get(&format!("{CONFIG_MAPS}/c{index:03}"));
    let objects: Vec<_> = (0..8).map(one).collect();
    let check = |items: &Value, inside: &str| {
        assert_eq!(items.items().len(), objects.len());
        assert!(items.items().iter().zip(&objects).all(|(item, object)| *item.at(inside) == object["metadata"]));
    };

    let metadata = |version| format!(";as=PartialObjectMetadataList;v={version};g=meta.k8s.io");
    for view in ["", TABLE, &metadata("v1"), &metadata("v1beta1")] {
        let json_view = format!("application/json{view}");
        // A table's cells hold ages, which move.
        let (key, inside) = if view == TABLE { ("rows", "object.metadata") } else { ("items", "metadata") };
        let plain = parsed(list("", &json_view));
        let mut inflated = Vec::new();
        let compressed = read(list("", &json_view).header("Accept-Encoding", "gzip"));
        flate2::read::GzDecoder::new(compressed.as_slice()).read_to_end(&mut inflated).unwrap();
        let mut others = vec![
            json::from_slice(&inflated).unwrap(),
            parsed(list("pretty=true", &json_view)),
            yaml::first_document(&read(list("", &format!("application/yaml{view}")))).unwrap().value,
        ];
        assert!(view == TABLE || others.iter().all(|other| *other == plain), "{view}");
        if view != TABLE {
            others.push(protobuf::decode(&read(list("", &format!("{PROTOBUF}{view}")))).unwrap());
        }
        for other in others.iter().chain([&plain]) {
            check(&other[key], inside);
            assert_eq!((&other["kind"], &other["metadata"]), (&plain["kind"], &plain["metadata"]));
        }
    }
    check(&parsed(Request::new("DELETE", CONFIG_MAPS))["items"], "metadata");
}

#[cfg(target_os = "linux")]
#[test]
fn replies_that_are_not_read_take_little_memory() {
    let (up, _folder) = with_config_maps(64, 250_000, &["--controllers=none"]);
    let resident_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", up.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<i64>().unwrap() >> 10
    };
    // The first list fills the cache of encodings, which has a limit of its own.
    for accept in ["application/json", PROTOBUF] {
        up.client.send_unparsed(&list("", accept)).unwrap();
    }
    let mut unread = Vec::new();
    for request in [
        list("", "application/json"),
        list("limit=60", "application/json"),
        list("pretty=true", "application/json"),
        list("", "application/yaml"),
        list("", PROTOBUF),
        list("", &format!("application/json{TABLE}")),
        list("", &format!("{PROTOBUF};as=PartialObjectMetadataList;v=v1;g=meta.k8s.io")),
        list("watch=true", PROTOBUF),
        Request::new("DELETE", format!("{CONFIG_MAPS}?dryRun=All")),
        Request::new("GET", "/coracle/v1/snapshot"),
    ] {
        let before = resident_mib();
        unread.extend((0..4).map(|_| up.client.open_unread(&request).unwrap()));
        // Whole, the four would take 60 MiB.
        let added = resident_mib() - before;
        assert!(added < 40, "{} {:?} added {added} MiB", request.path, request.headers);
    }
}

#[test]
fn a_watcher_gets_every_event_when_a_namespace_of_large_objects_is_deleted() {
    let (up, _folder) = with_config_maps(0, 0, &["--controllers=namespaces"]);
    for index in 0..40 {
        let data = value!({ "a": "x".repeat(1_000_000) });
        up.post(CONFIG_MAPS, &value!({ "metadata": { "name": format!("c{index}") }, "data": data }));
    }
    let metadata = "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io";
    let version = up.client.expect(&list("", metadata)).unwrap().at("metadata.resourceVersion").to_str();
    up.client.expect(&Request::new("DELETE", TEAM)).unwrap();
    up.client.wait_for(TEAM, crate::process::PATIENCE, |reply| reply["reason"] == "NotFound").unwrap();
    let events = up.client.watch(&list(&format!("watch=true&resourceVersion={version}"), metadata), 40).unwrap().body;
    assert_eq!(events.items().iter().filter(|event| event["type"] == "DELETED").count(), 40);
}
