//! What simulated nodes refuse that one real kubelet cannot show. Its own answers are in `parity/kubelet`.

use coracle::Cluster;

use crate::rig::Rig;
use crate::{PODS, WEB};

fn claim(mode: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}},
          spec: {{accessModes: [{mode}], resources: {{requests: {{storage: 1Gi}}}}}}}}"
    )
}

fn spec(image: &str, source: &str) -> String {
    format!(
        "containers: [{{name: main, image: {image}, volumeMounts: [{{name: v, mountPath: /v}}]}}], volumes: [{{name: v, {source}}}]"
    )
}

const DATA: &str = "persistentVolumeClaim: {claimName: data}";

fn run_on(rig: &Rig, name: &str, node: u8, spec: &str) -> String {
    rig.apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{nodeName: coracle-{node}, {spec}}}}}"
    ));
    rig.phase(name)
}

fn deploy(rig: &Rig, replicas: u8, image: &str) -> [i64; 2] {
    rig.apply(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{replicas: {replicas},
          selector: {{matchLabels: {{app: web}}}}, template: {{metadata: {{labels: {{app: web}}}}, spec: {{{}}}}}}}}}",
        spec(image, DATA)
    ));
    let status = &rig.get(WEB).body["status"];
    [status["replicas"].int(), status["readyReplicas"].int()]
}

#[test]
fn a_read_write_once_volume_is_on_one_node_at_a_time() {
    let rig = Rig::of(Cluster::builder());
    rig.apply(&claim("ReadWriteOnce"));
    let phases =
        [("first", 1), ("beside", 1), ("apart", 2)].map(|(name, node)| run_on(&rig, name, node, &spec("web", DATA)));
    assert_eq!(phases, ["Running", "Running", "Pending"]);
    assert!(rig.events("FailedAttachVolume")[0].ends_with("Volume is already used by pod(s) beside, first"));

    rig.delete(&format!("{PODS}/first"));
    assert_eq!(rig.phase("apart"), "Pending");
    rig.delete(&format!("{PODS}/beside"));
    assert_eq!(rig.phase("apart"), "Running");
}

#[test]
fn replicas_that_spread_need_a_volume_for_many() {
    for (mode, ready) in [("ReadWriteOnce", 1), ("ReadWriteMany", 3)] {
        let rig = Rig::of(Cluster::builder());
        rig.apply(&claim(mode));
        assert_eq!(deploy(&rig, 3, "web"), [3, ready], "{mode}");
    }
}

#[test]
fn a_rolling_update_is_assumed_to_stay_beside_its_volume() {
    for (assume_nothing, pods, assumed) in [(false, 1, &["PersistentVolumeClaim data"][..]), (true, 2, &[])] {
        let rig = Rig::of(Cluster::builder().assume_nothing(assume_nothing));
        rig.apply(&claim("ReadWriteOnce"));
        deploy(&rig, 1, "old");
        assert_eq!(deploy(&rig, 1, "new"), [pods, 1]);
        assert_eq!(rig.assumptions(), assumed);
    }
}

#[test]
fn a_csi_driver_is_assumed_once_it_is_declared_for_that_use() {
    let rig = Rig::of(Cluster::builder());
    let declare = |mode: &str| {
        rig.apply(&format!(
            "{{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {{name: csi.example.com}}, spec: {{volumeLifecycleModes: [{mode}]}}}}"
        ))
    };
    assert_eq!(run_on(&rig, "web", 1, &spec("web", "csi: {driver: csi.example.com}")), "Pending");
    declare("Persistent");
    assert!(
        rig.events("FailedMount").iter().any(|message| message.contains(r#"volume mode "Ephemeral" not supported"#))
    );

    rig.delete("/apis/storage.k8s.io/v1/csidrivers/csi.example.com");
    declare("Ephemeral");
    assert_eq!(rig.phase("web"), "Running");
    assert_eq!(rig.assumptions(), ["CSIDriver csi.example.com"]);
}

#[test]
fn pods_bound_by_hand_share_what_their_node_has() {
    let rig = Rig::of(Cluster::builder().nodes(1));
    let cpu = rig.get("/api/v1/nodes/coracle-1").body.at("status.allocatable.cpu").to_str();
    let greedy = format!("containers: [{{name: main, image: web, resources: {{requests: {{cpu: {cpu}}}}}}}]");
    assert_eq!(["first", "second"].map(|name| run_on(&rig, name, 1, &greedy)), ["Running", "Failed"]);
    assert_eq!(rig.events("OutOfcpu").len(), 1);

    rig.delete(&format!("{PODS}/first"));
    assert_eq!(run_on(&rig, "third", 1, &greedy), "Running");
}

#[test]
fn a_memory_limit_in_the_wrong_unit_starts_nothing() {
    let rig = Rig::of(Cluster::builder());
    let starved = "{name: main, image: web, resources: {limits: {memory: 512m}}}";
    assert_eq!(run_on(&rig, "alone", 1, &format!("containers: [{starved}]")), "Pending");
    assert!(rig.events("FailedCreatePodSandBox")[0].contains("cannot allocate memory"));

    run_on(&rig, "pair", 1, &format!("containers: [{starved}, {{name: other, image: web}}]"));
    let status = &rig.get(&format!("{PODS}/pair")).body["status"]["containerStatuses"][0];
    assert_eq!(status.at("state.waiting.reason"), "CrashLoopBackOff");
}
