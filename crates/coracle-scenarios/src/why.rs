//! `coracle why` names the root cause.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::Request;

use crate::objects::{Build as _, claim, config_map, mounting_pod, object};
use crate::{Room, Stage};

/// The only root cause has this reason, and is on the object of this name.
fn has_root(room: &Room, target: &str, reason: &str, name: &str) -> Result<Value> {
    let answer = room.json(&format!("why {target}"))?;
    let is_it = |root: &Value| root["reason"] == reason && *root.at("object.name") == name;
    ensure!(matches!(answer["rootCauses"].items(), [root] if is_it(root)), "{answer}");
    Ok(answer["rootCauses"][0].clone())
}

pub fn a_namespace_is_held_by_a_custom_resources_finalizer(stage: &Stage) -> Result<()> {
    let room = stage.room("held")?;
    let widget = object(&room.define_widgets()?, "Widget", "gear").held_by("example.com/cleanup");
    room.apply_as("widget-operator", &widget)?;
    room.prints("why ns/held", 0, &["Namespace/held is not being deleted"])?;
    room.prints("delete ns/held --preview", 0, &["blocked Widget/gear is held by finalizer example.com/cleanup"])?;
    room.delete(&object("v1", "Namespace", "held"), "Background")?;
    let chain = [
        "Namespace/held waits for 1 object in it",
        "└─ Widget/gear is held by finalizer example.com/cleanup, set by widget-operator",
        "Next step Check that widget-operator is running",
        "kubectl patch widgets.held.example.com/gear -n held",
    ];
    room.comes_to_print("why namespace/held", 0, &chain)?;
    let root = has_root(&room, "namespace held", "Finalizer", "gear")?;
    ensure!(root["managers"] == value!(["widget-operator"]), "{root}");
    Ok(())
}

pub fn a_foreground_delete_is_held_three_levels_down(stage: &Stage) -> Result<()> {
    let room = stage.room("levels")?;
    let top = room.apply(&config_map("top"))?;
    let second = room
        .apply(&config_map("first").owned_by(&top))
        .and_then(|first| room.apply(&config_map("second").owned_by(&first)))?;
    room.apply(&config_map("bystander").owned_by(&second))?;
    room.apply_as("backup", &config_map("third").owned_by(&second).held_by("example.com/backup"))?;
    room.prints(
        "delete cm/top --cascade=foreground",
        0,
        &["with 4 other objects", "left for now", "coracle why configmaps/top -n levels"],
    )?;
    let chain = [
        "ConfigMap/top waits for 1 blocking dependent (finalizer foregroundDeletion)",
        "└─ ConfigMap/first waits for 1 blocking dependent",
        "└─ ConfigMap/second waits for 1 blocking dependent",
        "└─ ConfigMap/third is held by finalizer example.com/backup, set by backup",
    ];
    room.comes_to_print("why cm/top", 0, &chain)?;
    has_root(&room, "cm/top", "Finalizer", "third")?;
    let waiting = ["4 objects left", "Root cause ConfigMap/third is held", "still left after"];
    room.prints("delete cm/top --cascade=foreground --wait --timeout=300ms", 1, &waiting).map(drop)
}

pub fn a_claim_is_in_use(stage: &Stage) -> Result<()> {
    let room = stage.room("claims")?;
    room.apply(&object("v1", "Node", "silent"))?;
    let data = room.apply(&claim("data"))?;
    let pod = room.apply(&mounting_pod("db", "silent", "data"))?;
    room.delete(&data, "Background")?;
    let chain = [
        "PersistentVolumeClaim/data waits for 1 Pod using it (finalizer kubernetes.io/pvc-protection)",
        "└─ Pod/db still uses PersistentVolumeClaim/data",
        "coracle delete pods/db -n claims --preview",
        "Leave its finalizer alone",
    ];
    room.prints("why pvc/data", 0, &chain)?;
    has_root(&room, "pvc/data", "InUse", "db")?;
    room.delete(&pod, "Background")?;
    let root = has_root(&room, "pvc/data", "DeadNode", "db")?;
    ensure!(root["node"] == "silent", "{root}");
    Ok(())
}

pub fn a_dead_webhook_refuses_the_removal_of_a_finalizer(stage: &Stage) -> Result<()> {
    let room = stage.room("hooked")?;
    let held = config_map("held").held_by("example.com/cleanup").with("metadata.labels.guarded", "yes");
    let held = room.apply_as("cleaner", &held)?;
    room.delete(&held, "Background")?;
    let marked = room.get(&held)?;
    has_root(&room, "cm/held", "Finalizer", "held")?;

    let guard = |client: Value, side_effects: &str| {
        let webhook = value!({
            "name": "guard.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": side_effects,
            "timeoutSeconds": 1,
            "clientConfig": client,
            "objectSelector": { "matchLabels": { "guarded": "yes" } },
            "rules": [{ "operations": ["UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"] }],
        });
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard")
            .with("webhooks", value!([webhook]))
    };
    let dead = "Root cause ConfigMap/held cannot lose finalizer example.com/cleanup, because webhook guard.example.com \
                of ValidatingWebhookConfiguration/guard is dead";
    let configuration =
        room.apply(&guard(value!({ "service": { "namespace": "hooked", "name": "guard" } }), "None"))?;
    room.comes_to_print(
        "why cm/held",
        0,
        &["set by cleaner", dead, "Service hooked/guard does not exist", "Bring the webhook's server back"],
    )?;
    has_root(&room, "cm/held", "DeadWebhook", "held")?;
    room.delete(&configuration, "Background")?;

    // Only a dry run can tell that nothing answers at a URL.
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = silent.local_addr()?.to_string();
    let configuration = room.apply(&guard(value!({ "url": format!("https://{address}/check") }), "NoneOnDryRun"))?;
    room.comes_to_print("why cm/held", 0, &[dead, &address])?;
    room.delete(&configuration, "Background")?;
    ensure!(room.get(&held)? == marked, "asking why changed the object");
    Ok(())
}

/// It holds every namespace of the cluster while it runs. Coracle's namespaces do not wait for such an API.
pub fn a_namespace_waits_for_an_unavailable_api(stage: &Stage) -> Result<()> {
    let room = stage.room("unanswered")?;
    let spec = value!({
        "group": "down.example.com",
        "version": "v1",
        "service": { "namespace": "unanswered", "name": "nobody" },
        "insecureSkipTLSVerify": true,
        "groupPriorityMinimum": 100,
        "versionPriority": 10,
    });
    let api = object("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com").with("spec", spec);
    // 1.17 cannot apply an APIService.
    stage.client.expect(&Request::new("POST", "/apis/apiregistration.k8s.io/v1/apiservices").json(&api))?;
    let dead = "APIService/v1.down.example.com: needs Service/nobody in namespace unanswered, which does not exist";
    room.comes_to_print("check", 1, &[dead, "could not list down.example.com/v1"])?;
    room.prints(
        "delete ns/unanswered --preview",
        0,
        &["blocked Namespace/unanswered", "APIService/v1.down.example.com"],
    )?;
    room.delete(&object("v1", "Namespace", "unanswered"), "Background")?;
    let root = "Root cause Namespace/unanswered cannot be emptied while APIService/v1.down.example.com is unavailable";
    room.comes_to_print("why ns/unanswered", 0, &[root, "nobody", "kubectl describe apiservice v1.down.example.com"])?;
    room.delete(&api, "Background")
}
