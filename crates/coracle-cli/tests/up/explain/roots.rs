//! Namespaces and Helm releases as roots. Interop holds a release's preview against Helm itself.

use std::io::Write as _;

use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};
use coracle_scenarios::objects::{Build as _, config_map, object, widget_definition, workload};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::breakage::on_a_cluster;

/// As Helm's ConfigMap driver stores it.
fn record(name: &str, revision: i64, manifest: &str) -> Value {
    let release = value!({ "name": name, "version": revision, "info": { "status": "deployed" }, "manifest": manifest });
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&json::to_vec(&release)).unwrap();
    config_map(&format!("sh.helm.release.v1.{name}.v{revision}"))
        .with("metadata.labels", value!({ "owner": "helm", "name": name, "version": revision.to_string() }))
        .with("data.release", to_base64(packed.finish().unwrap()))
}

#[test]
fn the_tree_of_a_namespace_has_each_object_in_it_once() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        room.apply(&workload("Deployment", "web", value!({ "app": "web" }), "web:1"))?;
        let hen = room.apply(&config_map("hen"))?;
        let egg = room.apply(&config_map("egg").owned_by(&hen))?;
        room.apply(&config_map("hen").owned_by(&egg))?;
        let parts =
            ["Namespace/shop", "├─ Deployment/web 1/1 ready", "│ └─ ReplicaSet/web-", "ConfigMap/egg", "ConfigMap/hen"];
        let printed = room.comes_to_print("tree ns/shop", 0, &parts)?;
        assert_eq!((printed.matches("Pod/web-").count(), printed.matches("Event/").count()), (1, 0), "{printed}");
        assert!(room.json("tree ns/shop")?["contents"].items().iter().any(|it| it["name"] == "web"));
        Ok(())
    });
}

#[test]
fn a_release_is_read_from_its_latest_record_and_yields_to_a_real_kind() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        room.prints("tree release/web", 1, &[r#"there is no Helm release "web" in namespace shop"#])?;
        let manifest =
            [room.apply(&config_map("prices"))?, config_map("lost")].map(|it| it.to_string()).join("\n---\n");
        room.apply(&record("web", 9, ""))?;
        room.apply(&record("web", 10, &manifest))?;
        let tree = ["Release/web deployed 10", "ConfigMap/prices", "ConfigMap/lost, which the cluster lacks"];
        room.prints("tree release/web", 0, &tree)?;
        room.prints("delete release/web --preview", 0, &["would delete 3 objects"])?;
        room.prints("delete release/web", 1, &["helm uninstall web -n shop"])?;
        assert!(room.get(&config_map("prices"))?.is_set());

        room.apply(&record("torn", 1, "password: [open-sesame"))?;
        let said = room.prints("tree release/torn", 1, &["cannot read Helm's record", "not YAML"])?;
        assert!(!said.contains("open-sesame"));

        let definition = widget_definition("example.com")
            .with("metadata.name", "releases.example.com")
            .with("spec.names", value!({ "kind": "Release", "plural": "releases" }));
        room.apply(&definition)?;
        room.comes_to_print("tree release/none", 1, &[r#"releases.example.com "none" not found"#])?;
        room.prints("tree release/web", 0, &tree)?;
        room.apply(&object("example.com/v1", "Release", "web"))?;
        assert_eq!(room.json("tree release/web")?["apiVersion"], "example.com/v1");
        room.prints("tree release.helm.sh/web", 0, &tree).map(drop)
    });
}
