use coracle_object::resources::SECRETS;
use coracle_object::time::SignedDuration;
use coracle_object::{Value, value};

use super::{NOW, add, model_with, resource, to};
use crate::{Model, Object, check, diagnose};

/// With the namespace `shop`, and the custom kinds Rollout and Alertmanager.
fn shop() -> Model {
    let custom = |kind, plural| resource("example.com/v1", kind, plural, true, &[]);
    let mut model = model_with(vec![custom("Rollout", "rollouts"), custom("Alertmanager", "alertmanagers")]);
    add(&mut model, "Namespace/shop", value!({}));
    model
}

fn findings(model: &Model) -> Vec<String> {
    let all = check(model, "", SignedDuration::MAX, &[], NOW).findings;
    all.iter().map(|it| format!("{} {}", it.object, it.message)).collect()
}

fn controlled_by(owner: &Object) -> Value {
    let mut reference = to(owner);
    reference.set("controller", true);
    value!([reference])
}

fn needing(secret: &str) -> Value {
    value!({ "containers": [{ "name": "main", "image": "web:1", "envFrom": [{ "secretRef": { "name": secret } }] }] })
}

#[test]
fn one_cause_is_one_finding_and_what_has_ended_raises_none() {
    let mut model = shop();
    let web = add(&mut model, "Deployment/web", value!({ "spec.template.spec": needing("login") }));
    let set = value!({ "metadata.ownerReferences": controlled_by(&web), "spec.template.spec": needing("login") });
    let set = add(&mut model, "ReplicaSet/web-2", set);
    add(
        &mut model,
        "Pod/web-2-a",
        value!({ "metadata.ownerReferences": controlled_by(&set), "spec": needing("login") }),
    );
    let old =
        value!({ "metadata.labels.pod-template-hash": "1", "spec.replicas": 0, "spec.template.spec": needing("old") });
    add(&mut model, "ReplicaSet/web-1", old);
    add(&mut model, "Pod/done", value!({ "spec": needing("old"), "status.phase": "Failed" }));
    let complete = value!([{ "type": "Complete", "status": "True" }]);
    add(&mut model, "Job/complete", value!({ "spec.template.spec": needing("old"), "status.conditions": complete }));
    assert_eq!(findings(&model), ["Deployment/web needs Secret/login, which does not exist"]);

    model.forget(&SECRETS);
    assert_eq!(findings(&model), [""; 0], "a kind that was not listed");
}

#[test]
fn an_object_whose_namespace_is_gone_is_reported_for_that_alone() {
    let mut model = shop();
    model.remove("shop");
    add(&mut model, "Namespace/shops", value!({}));
    add(&mut model, "Pod/left", value!({ "spec": needing("login") }));
    assert_eq!(findings(&model), ["Pod/left is in Namespace/shop, which does not exist; the nearest is shops"]);
}

#[test]
fn a_selector_may_wait_for_an_operator_or_for_a_pod_that_labels_itself() {
    let mut model = shop();
    let template =
        |app: &str| value!({ "metadata": { "labels": { "app": app } }, "spec": { "serviceAccountName": "elector" } });
    add(&mut model, "Rollout/canary", value!({ "spec.template": template("canary") }));
    add(&mut model, "Alertmanager/main", value!({}));
    add(&mut model, "ServiceAccount/elector", value!({}));
    add(&mut model, "StatefulSet/db", value!({ "spec.replicas": 0, "spec.template": template("db") }));
    for (name, selector) in [
        ("of-rollout", value!({ "app": "canary" })),
        ("of-operator", value!({ "alertmanager": "main" })),
        ("of-member", value!({ "app": "db", "statefulset.kubernetes.io/pod-name": "db-0" })),
        ("of-leader", value!({ "app": "db", "role": "leader" })),
        ("of-nothing", value!({ "app": "main" })),
    ] {
        add(&mut model, &format!("Service/{name}"), value!({ "spec.selector": selector }));
    }
    let lone = "Service/of-nothing selects app=main, which no Pod or Pod template has; the nearest is StatefulSet/db, with app=db";
    let leader = "Service/of-leader selects app=db,role=leader, which no Pod or Pod template has; the nearest is StatefulSet/db, with no role";
    assert_eq!(findings(&model), [leader, lone]);

    add(
        &mut model,
        "Role/labeller",
        value!({ "rules": [{ "apiGroups": [""], "resources": ["pods"], "verbs": ["patch"] }] }),
    );
    let binding = value!({ "roleRef": { "kind": "Role", "name": "labeller" }, "subjects": [{ "kind": "ServiceAccount", "name": "elector" }] });
    add(&mut model, "RoleBinding/labelling", binding);
    assert_eq!(findings(&model), [lone]);
}

#[test]
fn what_a_real_cluster_may_have_been_set_up_for_raises_no_alarm() {
    let mut model = shop();
    let tuned = value!({ "securityContext": { "sysctls": [{ "name": "net.core.somaxconn", "value": "1024" }] } });
    let mounting = value!({
        "containers": [{ "image": "web:1", "volumeMounts": [{ "name": "keys" }] }],
        "volumes": [{ "name": "keys", "csi": { "driver": "keys.example.com" } }],
    });
    add(&mut model, "PersistentVolumeClaim/data", value!({ "spec.storageClassName": "manual" }));
    add(&mut model, "Pod/mounting", value!({ "spec": mounting }));
    add(&mut model, "Pod/windows", value!({ "spec.os.name": "windows" }));
    let set = add(&mut model, "DaemonSet/tuned", value!({ "spec.template.spec": &tuned }));
    assert_eq!(findings(&model).len(), 4);

    add(&mut model, "PersistentVolume/disk", value!({ "spec.storageClassName": "manual" }));
    add(&mut model, "CSINode/one", value!({ "spec.drivers": [{ "name": "keys.example.com" }] }));
    add(&mut model, "Node/two", value!({ "metadata.labels": { "kubernetes.io/os": "windows" } }));
    let running = value!({ "containerStatuses": [{ "name": "main" }] });
    add(
        &mut model,
        "Pod/tuned-a",
        value!({ "metadata.ownerReferences": controlled_by(&set), "spec": tuned, "status": running }),
    );
    assert_eq!(findings(&model), [""; 0]);
}

#[test]
fn an_event_about_a_secret_that_has_come_since_is_not_the_cause() {
    let mut model = shop();
    add(&mut model, "Node/one", value!({ "status.conditions": [{ "type": "Ready", "status": "True" }] }));
    let pod = add(&mut model, "Pod/web", value!({ "spec.nodeName": "one", "status.phase": "Pending" }));
    let events = value!([
        { "reason": "FailedAttachVolume", "message": "Multi-Attach error for volume \"disk\"" },
        { "reason": "FailedMount", "message": "MountVolume.SetUp failed for volume \"tls\" : secret \"tls\" not found" },
    ]);
    model.facts.events.insert("web".into(), events.items().to_vec());
    assert_eq!(diagnose(&model, &pod).why.roots[0].cause.reason(), "MultiAttach");
}
