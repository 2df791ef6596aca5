//! Each command, on workloads that the cluster's own controllers run.

use anyhow::{Result, ensure};
use coracle_object::{Value, value};

use crate::Stage;
use crate::objects::{Build as _, config_map, job, object, reference, workload};

fn web(kind: &str, name: &str, image: &str) -> Value {
    workload(kind, name, value!({ "app": name }), image)
}

pub fn tree_shows_dependents_and_owners_under_any_of_kubectls_names(stage: &Stage) -> Result<()> {
    let room = stage.room("trees")?;
    let deployment = room.apply(&web("Deployment", "web", "web:1"))?;
    room.apply(&config_map("notes").owned_by(&deployment).held_by("example.com/keep"))?;
    let rows = [
        "Deployment/web 0/1 ready 1",
        "├─ ConfigMap/notes",
        "finalizer example.com/keep",
        "└─ ReplicaSet/web-",
        "└─ Pod/web-",
        "Pending",
    ];
    room.comes_to_print("tree deploy/web", 0, &rows)?;
    for name in ["Deployment/web", "deployments.apps web", "deployment.v1.apps/web"] {
        room.prints(&format!("tree {name}"), 0, &rows)?;
    }
    let pod = room.json("tree deployment web")?["dependents"][1]["dependents"][0]["name"].clone();
    room.prints(&format!("tree po/{}", pod.str()), 0, &["is owned by └─ ReplicaSet/web-", "└─ Deployment/web"])?;
    room.prints("tree deploy.apps/wbe", 1, &["deployments.apps \"wbe\" not found in namespace trees"])?;
    room.prints("tree deplyo/web", 1, &["doesn't have a resource type \"deplyo\""])?;

    let ready = value!([{ "type": "Ready", "status": "False", "reason": "Jammed" }]);
    let widget = object(&room.define_widgets()?, "Widget", "gear").owned_by(&deployment);
    room.apply(&widget.with("status.conditions", ready))?;
    room.comes_to_print("tree deploy/web", 0, &["Widget/gear NotReady (Jammed)"])?;
    room.prints("tree wg.trees.example.com/gear", 0, &["is owned by └─ Deployment/web"]).map(drop)
}

pub fn history_shows_what_changed_between_revisions(stage: &Stage) -> Result<()> {
    let room = stage.room("histories")?;
    for (kind, name) in [("Deployment", "web"), ("StatefulSet", "db"), ("DaemonSet", "agent")] {
        let command = format!("history {kind}/{name}");
        room.apply(&web(kind, name, "app:1"))?;
        room.comes_to_print(&command, 0, &["has 1 revision.", "Revision 1 (current)", "container main: app:1"])?;
        let cause = value!({ "kubernetes.io/change-cause": "upgrade" });
        room.apply(&web(kind, name, "app:2").with("metadata.annotations", cause))?;
        let second = [
            "Revision 1",
            "Revision 2 (current)",
            "cause: upgrade",
            "~ spec.containers[name=\"main\"].image: app:1 → app:2",
        ];
        room.comes_to_print(&command, 0, &second)?;
        let changes = room.json(&command)?["revisions"][1]["changes"].clone();
        ensure!(changes.items().len() == 1, "{changes}");
    }
    room.prints("history sa/default", 1, &["keeps no revisions"]).map(drop)
}

pub fn fields_names_each_manager_and_hides_a_secrets_values(stage: &Stage) -> Result<()> {
    let room = stage.room("fields")?;
    room.apply_as("helm", &web("Deployment", "web", "web:1").with("spec.paused", true))?;
    room.apply_as("scaler", &object("apps/v1", "Deployment", "web").with("spec.replicas", 0))?;
    room.prints(
        "fields deploy/web",
        0,
        &["scaler │ replicas: 0", "helm │ app: web", "helm │ - image: web:1", "helm Apply"],
    )?;

    let copy =
        value!({ "kubectl.kubernetes.io/last-applied-configuration": r#"{"stringData":{"password":"hunter2"}}"# });
    let secret =
        object("v1", "Secret", "login").with("data.password", "aHVudGVyMg==").with("metadata.annotations", copy);
    room.apply_as("vault", &secret)?;
    let shown = room.prints("fields secret/login", 0, &["vault │ password: \"<hidden>\"", "--show-secrets"])?
        + &room.json("fields secret/login")?.to_string();
    ensure!(!shown.contains("hunter2") && !shown.contains("aHVudGVyMg"), "{shown}");
    room.prints("fields secret/login --show-secrets", 0, &["password: aHVudGVyMg=="]).map(drop)
}

pub fn check_fails_on_each_kind_of_fault(stage: &Stage) -> Result<()> {
    let (room, other) = (stage.room("checks")?, stage.room("checks-elsewhere")?);
    room.apply(&web("Deployment", "web", "web:1"))?;
    room.prints("check --stuck-after=0s", 0, &["No problems among", "namespace checks"])?;

    let gone = reference(&config_map("gone").with("metadata.uid", "0-gone"));
    let unserved = reference(&object("lost.example.com/v1", "Gadget", "old").with("metadata.uid", "0-old"));
    // A collector would take the first two at once, but for their finalizers.
    room.apply(&config_map("dangling").referring(gone).held_by("example.com/keep"))?;
    room.apply(&config_map("crossing").owned_by(&other.apply(&config_map("far"))?).held_by("example.com/keep"))?;
    room.apply(&config_map("unserved").referring(unserved))?;
    room.apply(&workload("StatefulSet", "twin", value!({ "app": "web", "tier": "two" }), "web:1"))?;
    let findings = [
        "ConfigMap/dangling: its owner ConfigMap/gone does not exist",
        "ConfigMap/crossing: its owner ConfigMap/far is in another namespace, checks-elsewhere",
        "ConfigMap/unserved: its owner Gadget/old is of a kind that is not served in lost.example.com/v1",
        "the selector of Deployment/web (app=web) also matches the Pods of StatefulSet/twin",
    ];
    let patient = room.prints("check", 1, &findings)?;
    ensure!(!patient.contains("Stuck"), "{patient}");
    room.comes_to_print(
        "check -A --stuck-after=0s",
        1,
        &["Stuck deletions", "ConfigMap/dangling (in checks): terminating since"],
    )?;
    other.prints("check", 0, &["No problems"]).map(drop)
}

pub fn delete_previews_then_waits_until_nothing_is_left(stage: &Stage) -> Result<()> {
    let room = stage.room("deletes")?;
    for (name, policy) in [("back", "background"), ("fore", "foreground"), ("loose", "orphan")] {
        let deployment = room.apply(&web("Deployment", name, "web:1"))?;
        room.comes_to_print(&format!("tree deploy/{name}"), 0, &["Pod/"])?;
        let order: &[&str] = match policy {
            "background" => &["delete 3 objects", "1 deleted Deployment/", "2 deleted ReplicaSet/", "3 deleted Pod/"],
            "foreground" => &["delete 3 objects", "1 deleted Pod/", "2 deleted ReplicaSet/", "3 deleted Deployment/"],
            _ => &["delete 1 object and orphan 1 object", "1 orphaned ReplicaSet/", "2 deleted Deployment/"],
        };
        room.prints(&format!("delete deploy/{name} --cascade={policy} --preview"), 0, order)?;
        let meta = room.get(&deployment)?["metadata"].clone();
        ensure!(meta.is_set() && meta["deletionTimestamp"].is_null(), "the preview deleted it");
        room.prints(&format!("delete deploy/{name} --cascade={policy} --wait"), 0, &["Nothing is left"])?;
    }
    // A Job's Pods carry its finalizer, and the default of its API is to orphan them.
    room.apply(&job("once"))?;
    room.comes_to_print("delete job/once --preview", 0, &["would delete 2 objects."])?;
    room.prints("delete job/once --wait", 0, &["Nothing is left"])?;
    let pods = stage.client.get("/api/v1/namespaces/deletes/pods")?.body;
    ensure!(matches!(pods["items"].items(), [pod] if pod.meta().name().starts_with("loose-")), "{pods}");
    room.prints("delete ns/default --preview", 1, &["may not be deleted"]).map(drop)
}
