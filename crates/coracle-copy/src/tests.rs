//! Each layout of a dump, and what a copy makes of the gaps in one.

use std::io::Write as _;

use coracle_object::resources::*;
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, ORIGINALS, Original, Value, json, value, yaml};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Copy, Dump, read, read_stream, refusals};

const STAND_IN: &str = "simulated.coracle/stand-in";

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    rest.set("apiVersion", api_version);
    rest.set("kind", kind);
    rest["metadata"].set("name", name);
    rest["metadata"].set("uid", format!("uid-{kind}-{name}"));
    rest["metadata"].set_default("namespace", "shop");
    rest
}

fn pod(name: &str) -> Value {
    let container = value!({ "name": "web", "image": "web:1", "envFrom": [{ "secretRef": { "name": "unseen" } }] });
    let owner = value!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "uid-of-owner" });
    let spec = value!({ "nodeName": "worker", "nodeSelector": { "disk": "fast" }, "containers": [container] });
    let fields = value!({ "metadata": { "ownerReferences": [owner] }, "spec": spec, "status": { "phase": "Running" } });
    object("v1", "Pod", name, fields)
}

fn untyped(mut object: Value) -> Value {
    object.remove("kind");
    object.remove("apiVersion");
    object
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn tar(files: &[(&str, String)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(text.len() as u64);
        header.set_cksum();
        archive.append(&header, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn dump_of(bytes: impl AsRef<[u8]>) -> Dump {
    read_stream(&mut bytes.as_ref()).unwrap()
}

fn refusal_of(bytes: impl AsRef<[u8]>) -> String {
    read_stream(&mut bytes.as_ref()).unwrap_err().to_string()
}

fn copy_of(objects: &[Value]) -> Copy {
    dump_of(value!({ "kind": "List", "apiVersion": "v1", "items": objects.to_vec() }).to_string())
        .to_copy(Timestamp::UNIX_EPOCH)
}

fn stored<'a>(copy: &'a Copy, resource: &GroupResource) -> Vec<&'a Value> {
    copy.objects.entries.iter().filter(|entry| entry.resource == *resource).map(|entry| &entry.object.value).collect()
}

fn original(copy: &Copy) -> Original {
    Original::from_value(stored(copy, &ORIGINALS)[0]).unwrap()
}

#[test]
fn one_file_reads_the_same_however_it_was_printed_or_saved() {
    let pods = [pod("a"), pod("b")];
    let list = value!({ "apiVersion": "v1", "kind": "List", "items": pods.to_vec() });
    let typed = |pod: &Value| value!({ "apiVersion": "v1", "kind": "PodList", "items": [untyped(pod.clone())] });
    let log = "==== START logs for container web of pod shop/a ====\n{ not: [json\nno break==== END logs for container web of pod shop/a ====\n";
    let pretty = String::from_utf8(json::to_pretty_vec(&list)).unwrap();
    let utf16 = format!("\u{feff}{}", pretty.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 8] = [
        list.to_string().into(),
        yaml::to_string(&list).into(),
        format!("\u{feff}{pretty}").into(),
        utf16,
        gzip(pretty.as_bytes()),
        format!("{}---\n{}", yaml::to_string(&pods[0]), yaml::to_string(&pods[1])).into(),
        format!("{}\n{log}{}\n", typed(&pods[0]), typed(&pods[1])).into(),
        format!("{}{log}---\n{}", yaml::to_string(&typed(&pods[0])), yaml::to_string(&typed(&pods[1]))).into(),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(dump_of(file).objects, pods, "{index}");
    }
}

#[test]
fn a_bundle_reads_the_same_as_a_folder_and_as_each_archive() {
    let files = [
        ("b/cluster-info/cluster_version.json", r#"{"info":{"gitVersion":"v1.23.5"}}"#.to_owned()),
        ("b/cluster-resources/auth-cani-list/shop.json", r#"[{"verbs":["get"]}]"#.to_owned()),
        ("b/cluster-resources/pods/nodes.json", value!({ "items": [untyped(pod("a"))] }).to_string()),
        ("b/cluster-resources/pods/logs/a.log", "{".to_owned()),
        ("b/cluster-resources/pods/._nodes.json", "\0\u{5}".to_owned()),
        ("b/cluster-resources/pvcs/shop.json", r#"{"items":[]}"#.to_owned()),
        ("b/host/broken.json", "{\"".to_owned()),
    ];
    let (folder, mut zip) = (tempfile::tempdir().unwrap(), zip::ZipWriter::new(std::io::Cursor::new(Vec::new())));
    for (name, text) in &files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    let archives = [tar(&files), gzip(&tar(&files)), zip.finish().unwrap().into_inner()];
    for dump in archives.into_iter().map(dump_of).chain([read(folder.path()).unwrap()]) {
        assert_eq!((dump.objects(), dump.release().to_string().as_str()), (&[pod("a")][..], "1.32"));
        assert!(original(&dump.to_copy(Timestamp::UNIX_EPOCH)).covers(&PVCS, "shop"));
    }
}

#[test]
fn a_backup_gives_the_preferred_version_and_a_kind_without_a_crd_is_served() {
    let octopus =
        |version: &str| object(&format!("example.com/{version}"), "Octopus", "a", value!({ "spec": version }));
    let files = [
        ("resources/octopuses.example.com/v1alpha1/namespaces/shop/a.json", octopus("v1alpha1").to_string()),
        ("resources/octopuses.example.com/v1-preferredversion/namespaces/shop/a.json", octopus("v1").to_string()),
    ];
    let copy = dump_of(tar(&files)).to_copy(Timestamp::UNIX_EPOCH);
    let [octopus] = stored(&copy, &GroupResource::of("example.com", "octopuses"))[..] else { panic!("one is stored") };
    assert_eq!(octopus["spec"], "v1");
    assert!(coracle_kinds::apiextensions::is_established(stored(&copy, &CRDS)[0]));
}

#[test]
fn what_cannot_be_read_is_named_with_its_line() {
    assert!(refusal_of("{\"items\": [\n{},\n}").starts_with("line 3: "));
    assert!(
        refusal_of(tar(&[("../../x/pods.yaml", "a: b\n c: [\n".into())])).starts_with("../../x/pods.yaml: line 2: ")
    );
    assert!(refusal_of("kind: List\nitems: []\nkind: List\n").starts_with("line 3: the key \"kind\" is given twice"));
    assert!(refusal_of("kind: Pod").contains("holds no Kubernetes objects"));
    let whole = gzip(&tar(&[("pod.json", pod("a").to_string())]));
    assert!(read_stream(&mut &whole[..whole.len() - 4]).is_err());
}

#[test]
fn an_archive_that_unpacks_without_bound_is_refused() {
    let bomb = gzip(&vec![b' '; 8 << 20]).repeat(1000);
    assert!(refusal_of(bomb).contains("unpacks to over"));
}

#[test]
fn a_copy_file_keeps_its_origin_and_no_secret_value_and_shows_when_it_is_cut() {
    let annotations = value!({ "note": "the password is hunter2", "team": "shop", "copy": "{\"a\":\"aHVudGVyMg==\"}" });
    let secret = value!({ "metadata": { "annotations": annotations }, "data": { "password": "aHVudGVyMg==" } });
    let origin = crate::Origin { is_listed: true, version: "v1.36.1-eks".into(), ..Default::default() };
    let mut dump = Dump { origin, ..Dump::default() };
    dump.add_list(("", "Secret", "secrets"), "", vec![object("v1", "Secret", "db", secret)]);
    dump.forget_secret_values();
    let text = String::from_utf8(dump.to_bytes()).unwrap();
    assert!(text.starts_with(crate::OPENING) && !text.contains("hunter2") && !text.contains("aHVudGVy"), "{text}");
    let again = dump_of(&text);
    assert_eq!((&again.origin, &again.objects, &again.left_out), (&dump.origin, &dump.objects, &dump.left_out));
    assert_eq!(again.objects[0]["data"], value!({ "password": "" }));
    assert_eq!(again.objects[0].meta().annotation("team"), Some("shop"));
    assert!(refusal_of(text.lines().next().unwrap()).contains("0 of 1 objects"));
    assert!(refusal_of(text.replace("\"format\":1", "\"format\":2")).contains("format 2"));
}

#[test]
fn what_a_dump_merely_lacks_is_named_and_not_taken_for_gone() {
    let copy = copy_of(&[pod("a"), object("v1", "Secret", "other", value!({}))]);
    let original = original(&copy);
    assert!(original.lacking_uids.contains("uid-of-owner"));
    assert!(original.lacks(&SECRETS, "shop", "unseen") && !original.lacks(&SECRETS, "shop", "mistyped"));
    assert!(original.lacks(&CONFIG_MAPS, "shop", "any"));
    let node = stored(&copy, &NODES)[0].meta();
    assert_eq!((node.name(), node.label("disk"), node.annotation(STAND_IN)), ("worker", Some("fast"), Some("true")));
    for name in ["ReplicaSet web", "shop/unseen", "Node worker", "Namespace shop", "configmaps"] {
        assert!(original.left_out.iter().any(|note| note.contains(name)), "{name}: {:?}", original.left_out);
    }
}

#[test]
fn a_dump_that_is_shared_among_threads_is_copied_whole() {
    let maps: Vec<_> = (0..2500)
        .map(|n| object("v1", "ConfigMap", &format!("m{n:04}"), value!({ "data": { "n": n.to_string() } })))
        .collect();
    let copy = copy_of(&maps);
    let data = |maps: Vec<&Value>| maps.iter().map(|map| (map.meta().key(), map["data"].clone())).collect::<Vec<_>>();
    assert_eq!(data(stored(&copy, &CONFIG_MAPS)), data(maps.iter().collect()));
}

#[test]
fn stand_in_nodes_have_the_zones_the_devices_and_the_room_that_their_pods_need() {
    let mut picky = pod("a");
    let apart = value!([{ "topologyKey": "rack", "labelSelector": {} }]);
    picky.set_at("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", apart);
    picky.set_at("spec.topologySpreadConstraints", value!([{ "topologyKey": "zone", "maxSkew": 1 }]));
    picky["spec"]["containers"].edit_items(|it| it.set("resources", value!({ "limits": { "example.com/gpu": "1" } })));
    let copy = copy_of(&[picky]);
    let nodes = stored(&copy, &NODES);
    assert_eq!(nodes.len(), 4);
    for node in nodes {
        assert_eq!(
            (node.meta().label("rack"), node.meta().label("zone")),
            (Some(node.meta().name()), Some("stand-in"))
        );
        assert!(node["status"]["allocatable"]["example.com/gpu"].is_set());
    }
}

#[test]
fn a_removed_version_is_read_as_todays_and_a_later_release_would_refuse_it() {
    let writer = value!([{ "manager": "helm", "operation": "Update", "apiVersion": "policy/v1beta1" }]);
    let budget = value!({ "metadata": { "managedFields": writer }, "spec": { "minAvailable": 1 } });
    let budget = object("policy/v1beta1", "PodDisruptionBudget", "web", budget);
    assert_eq!(stored(&copy_of(std::slice::from_ref(&budget)), &PDBS)[0]["apiVersion"], "policy/v1");
    let mut dump = dump_of(budget.to_string());
    dump.origin.version = "v1.23.0".into();
    let found = refusals(&dump, "1.34".parse().unwrap(), Timestamp::UNIX_EPOCH);
    assert_eq!(found[0].message, "is written as policy/v1beta1, which is no longer served");
    dump.add(object("policy/v1beta1", "PodSecurityPolicy", "strict", value!({})));
    let found = refusals(&dump, "1.32".parse().unwrap(), Timestamp::UNIX_EPOCH);
    assert_eq!(found[1].message, "is of a kind that is no longer served");
}

#[test]
fn a_later_release_names_what_only_it_refuses() {
    let spec = value!({ "ports": [{ "port": 80 }], "externalIPs": ["010.0.0.1"] });
    let dump = dump_of(object("v1", "Service", "web", value!({ "spec": spec })).to_string());
    let refused_by = |version: &str| refusals(&dump, version.parse().unwrap(), Timestamp::UNIX_EPOCH);
    assert_eq!(refused_by("1.34"), []);
    assert!(refused_by("1.38")[0].message.contains("spec.externalIPs[0]"));
}

#[test]
fn the_ranges_hold_what_the_services_have() {
    let service = |name: &str, address: &str, port: i64| {
        let spec = value!({ "type": "NodePort", "clusterIP": address, "ports": [{ "port": 80, "nodePort": port }] });
        object("v1", "Service", name, value!({ "spec": spec }))
    };
    let copy = copy_of(&[service("a", "10.43.0.9", 80), service("b", "10.42.7.1", 30080)]);
    assert_eq!((copy.service_range.as_deref(), copy.node_ports.as_deref()), (Some("10.42.0.0/15"), Some("80-32767")));
}

#[test]
fn a_redacted_dump_is_read_and_its_services_get_addresses() {
    let text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  host: ***HIDDEN***:80\n";
    assert_eq!(dump_of(text).objects[0]["data"]["host"], "(HIDDEN):80");
    let service = |name| object("v1", "Service", name, value!({ "spec": { "clusterIP": "***HIDDEN***" } }));
    let copy = copy_of(&[service("a"), service("b")]);
    let addresses: Vec<_> = stored(&copy, &SERVICES).into_iter().map(|it| it["spec"]["clusterIP"].str()).collect();
    assert_eq!(addresses, ["10.96.0.2", "10.96.0.3"]);
    let text = "apiVersion: v1\nkind: Service\nmetadata: {name: a, namespace: b}\nspec:\n  clusterIP: ***HIDDEN***\n";
    assert_eq!(stored(&copy_of(&dump_of(text).objects), &SERVICES)[0]["spec"]["clusterIP"], "10.96.0.2");
}
