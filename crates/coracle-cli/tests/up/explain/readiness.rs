//! `why` and `check` on what a chart alone does not show. Interop has a chart with the other mistakes.

use coracle_object::{Value, value};
use coracle_scenarios::objects::{Build as _, job, object, workload};
use coracle_scenarios::{Room, Stage};

use crate::process::Up;

fn in_a_room(flags: &[&str], test: impl FnOnce(&Room)) {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &[&["--ephemeral"], flags].concat());
    test(&Stage::new(env!("CARGO_BIN_EXE_coracle"), &up.kubeconfig).unwrap().room("shop").unwrap());
}

fn web(kind: &str, image: &str) -> Value {
    workload(kind, "web", value!({ "app": kind }), image)
}

fn with_key(key: &str) -> Value {
    let variable = value!({ "name": "A", "valueFrom": { "secretKeyRef": { "name": "login", "key": key } } });
    web("Deployment", "web:1")
        .with("spec.template.spec.containers", value!([{ "name": "main", "image": "web:1", "env": [variable] }]))
}

#[test]
fn a_stuck_rollout_is_not_ready_though_its_old_pods_are() {
    in_a_room(&["--pod-rule=web:2=crash-loop,exit-code=3"], |room| {
        room.apply(&web("Deployment", "web:1")).unwrap();
        room.comes_to_print("why deploy/web", 0, &["Deployment/web is ready: 1/1 ready."]).unwrap();
        room.apply(&web("Deployment", "web:2")).unwrap();
        let parts =
            ["is not ready", "waits for 1 ReplicaSet", "waits for 1 Pod", "exited with 3", "kubectl logs pods/web-"];
        room.comes_to_print("why deploy/web", 0, &parts).unwrap();
        let answer = room.json("why deploy/web").unwrap();
        assert_eq!((answer["state"].str(), answer.at("readiness.ready").as_bool()), ("Live", Some(false)));
        assert_eq!(answer["rootCauses"][0]["reason"], "CrashLoop");

        room.apply(
            &job("migrate")
                .with("spec.backoffLimit", 0)
                .with("spec.template.metadata.annotations", value!({ "simulated.coracle/exit-code": "2" })),
        )
        .unwrap();
        room.comes_to_print("why job/migrate", 0, &["has failed (BackoffLimitExceeded)", "main exited with 2"])
            .unwrap();
    });
}

#[test]
fn pods_that_cannot_be_made_are_traced_to_what_refuses_them() {
    in_a_room(&[], |room| {
        let namespace = object("v1", "Namespace", "shop");
        let level = |level: &str| value!({ "pod-security.kubernetes.io/enforce": level });
        room.apply(&namespace.clone().with("metadata.labels", level("restricted"))).unwrap();
        room.apply(&web("DaemonSet", "web:1")).unwrap();
        room.comes_to_print("why ds/web", 0, &["cannot create a Pod: violates PodSecurity", "namespace's level"])
            .unwrap();
        room.delete(&web("DaemonSet", "web:1"), "Background").unwrap();
        room.apply(&namespace.with("metadata.labels", level("privileged"))).unwrap();

        let quota = room.apply(&object("v1", "ResourceQuota", "none").with("spec.hard.pods", "0")).unwrap();
        let is_counted = || Ok(room.get(&quota)?.at("status.used.pods").is_set());
        assert!(coracle_parity::wait_until(coracle_scenarios::PATIENCE, is_counted).unwrap());
        room.apply(&web("StatefulSet", "web:1")).unwrap();
        room.comes_to_print("why sts/web", 0, &["cannot create a Pod: exceeded quota: none", "resourcequotas"])
            .unwrap();

        room.apply(&guard("gone")).unwrap();
        room.apply(&web("Deployment", "web:1")).unwrap();
        let dead = "webhook pods.example.com of ValidatingWebhookConfiguration/guard is dead: its Service shop/gone does not exist";
        room.comes_to_print("why deploy/web", 0, &[dead]).unwrap();
    });
}

#[test]
fn a_host_port_is_traced_to_its_holder_in_another_namespace() {
    in_a_room(&["--nodes=1"], |room| {
        let container =
            value!({ "name": "main", "image": "web:1", "ports": [{ "containerPort": 80, "hostPort": 9100 }] });
        let exporter = web("DaemonSet", "web:1").with("spec.template.spec.containers", value!([container]));
        let other = room.stage.room("other").unwrap();
        other.apply(&exporter).unwrap();
        other.comes_to_print("why ds/web", 0, &["is ready: 1/1 ready"]).unwrap();
        room.apply(&exporter).unwrap();
        room.comes_to_print("why ds/web", 0, &["DaemonSet/web in namespace other has the host port 9100"]).unwrap();
    });
}

fn guard(service: &str) -> Value {
    let webhook = value!({
        "name": "pods.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"] }],
        "clientConfig": { "service": { "namespace": "shop", "name": service } },
    });
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard")
        .with("webhooks", value!([webhook]))
}

#[test]
fn a_routed_service_need_not_exist() {
    in_a_room(&["--route-service=shop/local=127.0.0.1:9443"], |room| {
        room.apply(&guard("local")).unwrap();
        room.prints("check", 0, &["No problems"]).unwrap();
        room.apply(&guard("other")).unwrap();
        room.prints("check", 1, &["needs Service/other in namespace shop"]).unwrap();
        let missing = value!({ "resource": "services", "namespace": "shop", "name": "other" });
        assert_eq!(room.json("check").unwrap()["findings"][0]["missing"], missing);
    });
}

#[test]
fn a_key_that_may_not_be_read_is_not_taken_for_missing() {
    in_a_room(&[], |room| {
        room.apply(&object("v1", "Secret", "login").with("data.password", "aHVudGVyMg==")).unwrap();
        room.apply(&with_key("password")).unwrap();
        room.prints("check", 0, &["No problems"]).unwrap();
        room.apply(&with_key("pasword")).unwrap();
        let printed = room.prints("check -o json", 1, &[r#""nearest": "password""#]).unwrap();
        assert!(!printed.contains("aHVudGVy") && !printed.contains("hunter2"), "{printed}");

        room.grant("visitor", value!([{ "apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["list"] }])).unwrap();
        let visitor = room.stage.as_user("visitor").unwrap();
        let room = Room { stage: &visitor, name: room.name.clone() };
        room.prints("check", 0, &["No problems", "could not get Secret/login"]).unwrap();
    });
}
