use std::sync::Arc;
use std::time::Duration;

use coracle_object::{GroupResource, Value, value};

use crate::{Cluster, Settle, Snapshot};

const MAPS: GroupResource = GroupResource::of("", "configmaps");

async fn create(api: &coracle_api::Api, resource: &GroupResource, namespace: &str, object: Value) {
    api.create(&api.own_request(resource, namespace, "").unwrap(), object).await.unwrap();
}

async fn settle(cluster: &Cluster) {
    cluster.settle_with(Settle::new().quiet_time(Duration::from_millis(1))).await.unwrap();
}

#[tokio::test]
async fn a_fork_shares_its_objects_finds_no_work_and_goes_its_own_way() {
    let original = Cluster::builder().apply("../../examples/web.yaml").start().await.unwrap();
    settle(&original).await;
    let (snapshot, before) = (original.snapshot().await.unwrap(), original.api.store().snapshot().await.unwrap());
    let fork = Cluster::builder().restore(&snapshot).start().await.unwrap();
    settle(&fork).await;

    let after = fork.api.store().snapshot().await.unwrap();
    assert_eq!(after.entries.len(), snapshot.object_count());
    let pairs = before.entries.iter().zip(&*after.entries).filter(|(old, new)| !Arc::ptr_eq(&old.object, &new.object));
    let changed: Vec<_> = pairs.map(|(_, new)| format!("{}/{}", new.resource, new.key)).collect();
    assert_eq!(changed, ["services/default/kubernetes"], "only the port is new");

    create(&fork.api, &MAPS, "default", value!({ "metadata": { "name": "own" } })).await;
    let sibling = Cluster::builder().restore(&snapshot).start().await.unwrap();
    assert!([original, sibling].iter().all(|cluster| cluster.api.stored(&MAPS, "default", "own").is_none()));
}

#[tokio::test]
async fn a_fork_goes_on_from_an_advanced_clock_even_if_its_own_cannot_move() {
    let original = Cluster::builder().nodes(0).start().await.unwrap();
    let tomorrow = original.now() + Duration::from_hours(24);
    original.advance_clock(Duration::from_hours(25)).await.unwrap();
    let snapshot = Snapshot::from_bytes(original.snapshot().await.unwrap().to_bytes().unwrap()).unwrap();
    for can_move in [true, false] {
        let fork = Cluster::builder().nodes(0).test_controls(can_move).restore(&snapshot).start().await.unwrap();
        assert!(fork.now() > tomorrow);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_snapshot_under_writes_has_every_write_up_to_its_revision_and_no_other() {
    let cluster = Cluster::builder().nodes(0).controllers("none").start().await.unwrap();
    settle(&cluster).await;
    let surplus = |snapshot: Snapshot| snapshot.revision() - snapshot.object_count() as u64;
    let expected = surplus(cluster.snapshot().await.unwrap());
    let api = cluster.api.clone();
    let writer = tokio::spawn(async move {
        for resource in [MAPS, GroupResource::of("", "secrets")].iter().cycle().take(200) {
            create(&api, resource, "default", value!({ "metadata": { "name": api.entropy().uid() } })).await;
        }
    });
    while !writer.is_finished() {
        assert_eq!(surplus(cluster.snapshot().await.unwrap()), expected);
    }
    writer.await.unwrap();
}

#[tokio::test]
async fn a_file_that_is_parsed_in_parts_gives_every_object_back() {
    let (cluster, folder) = (Cluster::builder().nodes(0).start().await.unwrap(), tempfile::tempdir().unwrap());
    for number in 0..5 {
        let large = value!({ "metadata": { "name": format!("large-{number}") }, "data": { "a": "x".repeat(400_000) } });
        create(&cluster.api, &MAPS, "default", large).await;
    }
    let (snapshot, file) = (cluster.snapshot().await.unwrap(), folder.path().join("snapshot"));
    snapshot.save(&file).unwrap();
    assert!(Snapshot::load(&file).unwrap().to_bytes() == snapshot.to_bytes());
    assert!(snapshot.save(folder.path()).unwrap_err().to_string().contains("not a regular file"));
}
