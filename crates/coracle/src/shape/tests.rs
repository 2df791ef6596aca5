use std::sync::Arc;
use std::time::Duration;

use coracle_api::{Patch, Request};
use coracle_object::resources::{CRON_JOBS, IP_ADDRESSES, JOBS, LEASES, NODES, PODS, SERVICES};
use coracle_object::{GroupResource, Key, User, Value, value};
use coracle_store::Proposal;
use tempfile::tempdir;

use super::record::{self, Objects as _};
use super::{CONTROLLERS, LEGACY_APIS};
use crate::{Builder, Cluster, Settle};

async fn settled(builder: Builder) -> Cluster {
    let cluster = builder.start().await.unwrap();
    cluster.settle_with(Settle::new().quiet_time(Duration::from_millis(1))).await.unwrap();
    cluster
}

async fn create(cluster: &Cluster, resource: &GroupResource, namespace: &str, object: Value) {
    cluster.api.create(&cluster.api.own_request(resource, namespace, "").unwrap(), object).await.unwrap();
    cluster.settle_with(Settle::new().quiet_time(Duration::from_millis(1))).await.unwrap();
}

async fn remove(cluster: &Cluster, resource: &GroupResource, name: &str) {
    let (collection, key) = (cluster.api.store().collection(resource), Key::new("", name));
    let expected = Some(collection.get(&key).unwrap().revision);
    cluster.api.store().commit(Proposal { collection, key, expected, value: None }).await.unwrap();
}

/// Leaves what a release without the record would have stored.
async fn forget_shape(cluster: Cluster) {
    remove(&cluster, &GroupResource::of("internal.coracle", "shapes"), "cluster").await;
}

fn nodes(cluster: &Cluster) -> Vec<Value> {
    let essence = |node: &Value| value!([&node["metadata"]["labels"], &node["spec"], &node["status"]["capacity"]]);
    cluster.api.store().all(&NODES).iter().map(|node| essence(&node.value)).collect()
}

#[tokio::test]
async fn without_a_record_the_nodes_and_the_pod_range_are_taken_from_the_objects() {
    let folder = tempdir().unwrap();
    let (stored, file) = (Cluster::builder().data_dir(folder.path().join("data")), folder.path().join("nodes"));
    let groups = "groups:
      - {name: big-gpu, count: 5, zones: [a, b], taints: [{key: k, effect: NoSchedule}], capacity: {cpu: 0.5}}
      - {name: coracle, labels: {tier: '1'}}";
    std::fs::write(&file, groups).unwrap();
    let cluster = settled(stored.clone().nodes_file(file).cluster_cidr("10.50.0.0/16")).await;
    for name in ["real-1", "real-2", "real-3"] {
        create(&cluster, &NODES, "", value!({ "metadata": { "name": name } })).await;
    }
    let before = nodes(&cluster);
    remove(&cluster, &NODES, "big-gpu-2").await;
    forget_shape(cluster).await;

    let cluster = settled(stored).await;
    assert_eq!(nodes(&cluster), before);
    create(&cluster, &NODES, "", value!({ "metadata": { "name": "real-4" } })).await;
    assert_eq!(cluster.api.stored(&NODES, "", "real-4").unwrap().value.at("spec.podCIDR"), "10.50.3.0/24");
}

#[tokio::test]
async fn without_a_record_a_cluster_that_had_no_nodes_or_controllers_gets_none() {
    let folder = tempdir().unwrap();
    let stored = Cluster::builder().data_dir(folder.path());
    forget_shape(settled(stored.clone().nodes(0).controllers("none")).await).await;
    let cluster = settled(stored).await;
    assert!(nodes(&cluster).is_empty());
    assert!(cluster.api.store().all(&coracle_object::resources::SERVICE_ACCOUNTS).is_empty());
}

#[tokio::test]
async fn without_a_record_upstreams_scheduler_and_the_legacy_apis_are_known_by_their_traces() {
    let folder = tempdir().unwrap();
    let stored = Cluster::builder().data_dir(folder.path()).nodes(0);
    let cluster = settled(stored.clone().controllers("all,-scheduler").legacy_apis(true)).await;
    create(&cluster, &LEASES, "kube-system", value!({ "metadata": { "name": "kube-scheduler" } })).await;
    let legacy = cluster.api.catalog().for_kind("apps/v1beta1", "Deployment").unwrap();
    let request = Request::new(Arc::new(User::new("admin", &["system:masters"])), legacy, "default", "");
    let containers = value!([{ "name": "it", "image": "it" }]);
    let template = value!({ "metadata": { "labels": { "app": "it" } }, "spec": { "containers": containers } });
    let deployment = value!({ "metadata": { "name": "old" }, "spec": { "replicas": 0, "template": template } });
    cluster.api.create(&request.managed_by("test"), deployment).await.unwrap();
    forget_shape(cluster).await;

    let shape = record::read(settled(stored).await.api.store()).unwrap().unwrap().shape;
    assert!(shape.get(CONTROLLERS).str() == "all,-scheduler" && shape.get(LEGACY_APIS).bool(), "{shape:?}");
}

#[tokio::test]
async fn cron_jobs_go_on_after_an_advance_and_a_restart_with_or_without_a_record() {
    let folder = tempdir().unwrap();
    let stored = Cluster::builder().data_dir(folder.path()).nodes(0).test_controls(true);
    let mut cluster = settled(stored.clone()).await;
    cluster.advance_clock(Duration::from_hours(1000)).await.unwrap();
    let pod = value!({ "spec": { "restartPolicy": "Never", "containers": [{ "name": "it", "image": "it" }] } });
    let spec = value!({ "schedule": "* * * * *", "jobTemplate": { "spec": { "template": pod } } });
    create(&cluster, &CRON_JOBS, "default", value!({ "metadata": { "name": "tick" }, "spec": spec })).await;
    for has_record in [true, false] {
        let jobs = cluster.api.store().all(&JOBS).len();
        if has_record {
            drop(cluster)
        } else {
            forget_shape(cluster).await
        }
        cluster = settled(stored.clone()).await;
        cluster.advance_clock(Duration::from_secs(61)).await.unwrap();
        assert!(cluster.api.store().all(&JOBS).len() > jobs);
    }
}

/// The addresses that a new Pod and a new LoadBalancer Service get, and the ranges of a new real Node.
async fn addresses_given(cluster: &Cluster, name: &str) -> Value {
    let metadata = value!({ "name": name });
    let pod = value!({ "nodeName": "coracle-1", "containers": [{ "name": "main", "image": "web:1" }] });
    let service = value!({ "type": "LoadBalancer", "ipFamilyPolicy": "PreferDualStack", "ports": [{ "port": 80 }] });
    create(cluster, &PODS, "default", value!({ "metadata": &metadata, "spec": pod })).await;
    create(cluster, &SERVICES, "default", value!({ "metadata": &metadata, "spec": service })).await;
    create(cluster, &NODES, "", value!({ "metadata": metadata })).await;
    let at = |resource, namespace, path| cluster.api.stored(resource, namespace, name).unwrap().value.at(path).clone();
    let ips = |list: Value| list.items().iter().map(|entry| &entry["ip"]).collect::<Value>();
    value!({
        "pod": ips(at(&PODS, "default", "status.podIPs")),
        "host": ips(at(&PODS, "default", "status.hostIPs")),
        "balancer": ips(at(&SERVICES, "default", "status.loadBalancer.ingress")),
        "ranges": at(&NODES, "", "spec.podCIDRs"),
    })
}

#[tokio::test]
async fn a_stored_cluster_takes_on_a_second_family_and_remembers_it() {
    let folder = tempdir().unwrap();
    let stored = Cluster::builder().nodes(1).data_dir(folder.path().join("data"));
    let cluster = settled(stored.clone().service_cluster_ip_range("fd00:1::/112")).await;
    let own = cluster.api.stored(&SERVICES, "default", "kubernetes").unwrap();
    assert_eq!(own.value.at("spec.clusterIP"), "fd00:1::1");
    let single = value!({
        "pod": ["fd00:10:128::1"], "host": ["fd00:172:18::2"], "balancer": ["2001:2::1"], "ranges": ["fd00:10:244::/64"],
    });
    assert_eq!(addresses_given(&cluster, "early").await, single);
    drop(cluster);

    drop(settled(stored.clone().service_cluster_ip_range("fd00:1::/112,10.0.0.0/24")).await);
    let cluster = settled(stored.clone()).await;
    let dual = value!({
        "pod": ["fd00:10:128::2", "10.128.0.2"],
        "host": ["fd00:172:18::2", "172.18.0.2"],
        "balancer": ["2001:2::2", "198.18.0.2"],
        "ranges": ["fd00:10:244:1::/64", "10.244.0.0/24"],
    });
    assert_eq!(addresses_given(&cluster, "late").await, dual);
    let early = cluster.api.stored(&SERVICES, "default", "early").unwrap();
    assert_eq!(*early.value.at("spec.ipFamilies"), value!(["IPv6"]));
    // Upstream's repair races with a change of policy, so no recording can show these records.
    for (policy, records) in [("RequireDualStack", 5), ("SingleStack", 4)] {
        let patch = Patch::Merge(value!({ "spec": { "ipFamilyPolicy": policy } }).into());
        cluster.api.patch(&cluster.api.own_request(&SERVICES, "default", "early").unwrap(), &patch).await.unwrap();
        assert_eq!(cluster.api.store().all(&IP_ADDRESSES).len(), records);
    }
    drop(cluster);

    for changed in ["10.0.0.0/24,fd00:1::/112", "fd00:1::/112,10.1.0.0/24"] {
        let refusal = stored.clone().service_cluster_ip_range(changed).start().await.err().unwrap();
        assert!(refusal.to_string().contains("which cannot change"), "{refusal}");
    }
}

#[tokio::test]
async fn pods_have_the_families_of_their_own_range_and_nodes_get_none_of_the_services() {
    let builder =
        Cluster::builder().service_cluster_ip_range("10.0.0.0/23").cluster_cidr("10.0.0.0/16,fd00:10:128::/56");
    let expected = value!({
        "pod": ["10.128.0.1", "fd00:100:64::1"],
        "host": ["172.18.0.2", "fd00:172:18::2"],
        "balancer": ["198.18.0.1"],
        "ranges": ["10.0.2.0/24", "fd00:10:128::/64"],
    });
    assert_eq!(addresses_given(&settled(builder.nodes(1)).await, "web").await, expected);
}
