//! What recorded scripts cannot show: every moment of a rollout, and the passing of time.

use coracle_object::{conditions, value};

use super::samples::{image, template, workload};
use super::world::World;
use crate::cluster::Item;
use crate::pod::Pod;
use coracle_object::resources::DEPLOYMENTS;

/// Rolls to a new image, and returns the most Pods and the fewest ready ones that there ever were.
fn roll(world: &mut World, owner: &Item) -> (usize, usize) {
    world.settle();
    world.patch(owner, value!({ "spec": { "template": template("web", "web:2") } }));
    let (mut most, mut fewest) = (0, usize::MAX);
    world.settle_checking(|world| {
        let pods: Vec<_> = world.all("Pod").into_iter().filter(|pod| Pod(pod).is_active()).collect();
        most = most.max(pods.len());
        fewest = fewest.min(pods.iter().filter(|pod| Pod(pod).is_ready()).count());
    });
    assert!(world.all("Pod").iter().all(|pod| image(pod) == "web:2"));
    (most, fewest)
}

#[test]
fn a_rolling_update_uses_its_limits_and_never_passes_them() {
    for (surge, unavailable) in [(0, 1), (1, 0), (3, 0), (0, 3)] {
        let limits = value!({ "rollingUpdate": { "maxSurge": surge, "maxUnavailable": unavailable } });
        let mut world = World::new("all", 1);
        let deployment =
            world.create(workload("Deployment", "web", "web", value!({ "replicas": 8, "strategy": limits })));
        assert_eq!(roll(&mut world, &deployment), (8 + surge, 8 - unavailable));
    }
}

#[test]
fn a_daemon_set_updates_in_place_or_beside() {
    for (surge, unavailable) in [(0, 2), (2, 0)] {
        let limits = value!({ "rollingUpdate": { "maxSurge": surge, "maxUnavailable": unavailable } });
        let mut world = World::new("all", 5);
        let set = world.create(workload("DaemonSet", "web", "web", value!({ "updateStrategy": limits })));
        assert_eq!(roll(&mut world, &set), (5 + surge, 5 - unavailable));
    }
}

#[test]
fn a_stateful_set_replaces_one_pod_at_a_time_whatever_its_policy() {
    for policy in ["OrderedReady", "Parallel"] {
        let mut world = World::new("all", 1);
        let spec = value!({ "replicas": 3, "podManagementPolicy": policy, "ordinals": { "start": 5 } });
        let set = world.create(workload("StatefulSet", "web", "web", spec));
        assert_eq!(roll(&mut world, &set), (3, 2));
        assert_eq!(world.names("Pod"), ["web-5", "web-6", "web-7"]);
    }
}

#[test]
fn time_spent_paused_does_not_count_against_the_progress_deadline() {
    let mut world = World::new("deployments,replica-sets", 0);
    let deployment = world.create(workload("Deployment", "web", "web", value!({})));
    let reason_after = |world: &mut World, paused: bool, seconds| {
        world.patch(&deployment, value!({ "spec": { "paused": paused } }));
        world.advance(seconds);
        conditions::find(&world.read(&deployment)["status"], "Progressing")["reason"].clone()
    };
    assert_eq!(reason_after(&mut world, false, 599), "ReplicaSetUpdated");
    assert_eq!(reason_after(&mut world, true, 5000), "DeploymentPaused");
    assert_eq!(reason_after(&mut world, false, 599), "DeploymentResumed");
    assert_eq!(reason_after(&mut world, false, 2), "ProgressDeadlineExceeded");
}

#[test]
fn the_overlap_annotation_is_removed_through_the_status_and_never_copied() {
    let overlap = "deployment.kubernetes.io/error-selector-overlapping-with";
    let mut world = World::new("all", 1);
    let deployment = world.create(workload("Deployment", "web", "web", value!({})));
    world.patch(&deployment, value!({ "metadata": { "annotations": { (overlap): "other" } } }));
    world.server.refuses = |action| action.resource == DEPLOYMENTS && action.subresource != "status";
    world.settle();
    for item in world.all("Deployment").iter().chain(&world.all("ReplicaSet")) {
        assert_eq!((item.meta().annotation(overlap), item["status"]["readyReplicas"].int()), (None, 1));
    }
}
