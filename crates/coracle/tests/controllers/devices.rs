//! Devices from a nodes file. How they are allocated is in `parity/scheduler/devices.parity`.

use std::path::Path;

use coracle::{Builder, Cluster};

use crate::rig::Rig;
use crate::{PODS, WEB};

const SLICES: &str = "/apis/resource.k8s.io/v1/resourceslices";

const TRAINING: &str = r#"
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: large}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu
          selectors: [{cel: {expression: "device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('40Gi'))"}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      resourceClaims: [{name: gpu, resourceClaimTemplateName: large}]
      containers: [{name: main, image: web, resources: {claims: [{name: gpu}]}}]
"#;

fn with_devices(folder: &Path, devices: &str) -> Builder {
    let file = folder.join("nodes.yaml");
    std::fs::write(&file, format!("groups: [{{name: plain}}, {{name: gpu, count: 2, devices: {devices}}}]")).unwrap();
    Cluster::builder().nodes_file(file).data_dir(folder.join("data"))
}

fn gpus(large: u8) -> String {
    format!(
        "[{{driver: gpu.example.com, count: {large}, attributes: {{firmware: {{version: 1.2.3}}}}, capacity: {{memory: 80Gi}}}},
          {{driver: gpu.example.com, count: 3, attributes: {{model: t4, numa: 0}}, capacity: {{memory: 16Gi}}}}]"
    )
}

#[test]
fn as_many_pods_run_as_there_are_devices_that_fit_and_a_new_file_changes_them() {
    let folder = tempfile::tempdir().unwrap();
    let ready = |rig: &Rig| {
        rig.settle();
        rig.get(WEB).body.at("status.readyReplicas").int()
    };
    let rig = Rig::of(with_devices(folder.path(), &gpus(2)));
    rig.apply(TRAINING);
    assert_eq!((ready(&rig), rig.names(SLICES).len()), (4, 2));
    let running = rig.names(&format!("{PODS}?fieldSelector=status.phase=Running"));
    rig.delete(&format!("{PODS}/{}", running[0]));
    assert_eq!(ready(&rig), 4);
    drop(rig);

    assert_eq!(ready(&Rig::of(with_devices(folder.path(), &gpus(3)))), 5);
    let rig = Rig::of(with_devices(folder.path(), "[]"));
    rig.settle();
    assert_eq!(rig.names(SLICES), [""; 0]);
}

#[test]
fn a_pod_that_is_bound_by_hand_does_not_run_without_its_device() {
    let rig = Rig::of(Cluster::builder());
    rig.apply(&TRAINING.replace("      resourceClaims:", "      nodeName: coracle-1\n      resourceClaims:"));
    assert!(rig.names(PODS).iter().all(|pod| rig.phase(pod) == "Pending"));
    assert!(
        rig.events("FailedPrepareDynamicResources").iter().any(|it| it.contains("is not allowed to use ResourceClaim"))
    );
}

#[test]
fn a_mistake_in_a_device_is_named() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    for (devices, place) in [
        ("[{count: 1}]", "devices[0].driver is missing"),
        ("[{driver: a.example.com, count: 100}, {driver: a.example.com, count: 29}]", "devices[1].count"),
        ("[{driver: a.example.com, attributes: {speed: 1.5}}]", "devices[0].attributes.speed"),
        ("[{driver: a.example.com, attributes: {mem-type: x}}]", "devices[0].attributes.mem-type"),
        ("[{driver: a.example.com, capacity: {memory: 16GB}}]", "devices[0].capacity.memory"),
    ] {
        let error = runtime.block_on(with_devices(folder.path(), devices).start()).unwrap_err().to_string();
        assert!(error.contains(place), "{error}");
    }
}
