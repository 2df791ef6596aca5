//! Waiting for a cluster to come to rest.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use coracle::{Error, Fault, Settle};
use coracle_object::{Value, value};

use crate::rig::{CONFIG_MAPS, HOUR, Rig};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

/// Settles while an object is patched as fast as the server allows.
fn settle_while_patching(rig: &Rig, path: &str, patch: impl Fn(u32) -> Value + Sync, how: Settle) -> Result<(), Error> {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                assert_eq!(rig.send("PATCH", &format!("{path}?fieldManager=busy-operator"), patch(round)).code, 200);
            }
        });
        let outcome = rig.runtime.block_on(rig.cluster.settle_with(how));
        is_done.store(true, Ordering::Relaxed);
        outcome
    })
}

#[test]
fn settling_outlasts_the_pause_before_a_namespace_is_emptied() {
    let rig = Rig::running("ownership");
    rig.create("/api/v1/namespaces", value!({ "metadata": { "name": "brief" } }));
    rig.create("/api/v1/namespaces/brief/configmaps", value!({ "metadata": { "name": "inside" } }));
    rig.send("DELETE", "/api/v1/namespaces/brief", value!({}));
    rig.settle();
    assert_eq!(rig.get("/api/v1/namespaces/brief").code, 404);
}

#[test]
fn a_leader_that_renews_its_lease_does_not_keep_even_lagging_controllers_from_settling() {
    let rig = Rig::running("ownership");
    rig.create(LEASES, value!({ "metadata": { "name": "leader" }, "spec": { "holderIdentity": "me" } }));
    rig.settle();
    rig.add(Fault::controller_lag(HOUR));
    let renewal = |round| value!({ "spec": { "renewTime": format!("2030-01-01T00:00:00.{round:06}Z") } });
    let how = Settle::new().quiet_time(Duration::from_millis(200));
    settle_while_patching(&rig, &format!("{LEASES}/leader"), renewal, how).unwrap();
}

#[test]
fn a_timeout_names_what_keeps_changing_and_who_writes_it() {
    let rig = Rig::running("none");
    rig.create_config_map("restless");
    // The lag keeps it from settling however slowly the patches come.
    rig.add(Fault::controller_lag(HOUR));
    rig.create_config_map("held");
    let patch = |round: u32| value!({ "data": { "round": round.to_string() } });
    let how = Settle::new().timeout(Duration::from_millis(1500));
    let error = settle_while_patching(&rig, &format!("{CONFIG_MAPS}/restless"), patch, how).unwrap_err();
    assert!(matches!(error, Error::Unsettled { .. }));
    for part in ["configmaps default/restless was written", "by admin (busy-operator)", "at .data", "controller-lag"] {
        assert!(error.to_string().contains(part), "{error}");
    }
}

#[test]
fn a_lagging_collector_leaves_a_child_until_the_lag_has_passed_or_is_cleared() {
    let rig = Rig::running("ownership");
    let orphan_a_child = |name: &str| {
        let owner = rig.create_config_map("owner").body;
        let reference = value!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.meta().uid() });
        rig.create(CONFIG_MAPS, value!({ "metadata": { "name": name, "ownerReferences": [reference] } }));
        rig.send("DELETE", &format!("{CONFIG_MAPS}/owner"), value!({}));
        rig.advance(HOUR / 2);
        assert_eq!(rig.names(CONFIG_MAPS), [name]);
    };
    rig.add(Fault::controller_lag(HOUR));
    orphan_a_child("first");
    rig.advance(HOUR / 2);
    orphan_a_child("second");
    assert!(rig.fired()[0] >= 6);
    rig.cluster.clear_faults();
    rig.settle();
    assert_eq!(rig.names(CONFIG_MAPS), [""; 0]);
}
