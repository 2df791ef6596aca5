//! What a preview says that a delete breaks, and what blocks it, held against the real delete.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::{Request, wait_until};
use coracle_scenarios::objects::{Build as _, config_map, object, widget_definition, workload};
use coracle_scenarios::{PATIENCE, Room, Stage};

use crate::process::Up;

pub fn on_a_cluster(test: impl FnOnce(&Stage) -> Result<()>) {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=1"]);
    test(&Stage::new(env!("CARGO_BIN_EXE_coracle"), &up.kubeconfig).unwrap()).unwrap();
}

fn until(what: &str, condition: impl FnMut() -> Result<bool>) -> Result<()> {
    ensure!(wait_until(PATIENCE, condition)?, "it never happened that {what}");
    Ok(())
}

/// A Deployment with a Service of the same name, once that has a ready endpoint.
fn serve(room: &Room, deployment: &Value) -> Result<()> {
    let name = deployment.meta().name();
    room.apply(deployment)?;
    let spec = value!({ "selector": { "app": name }, "ports": [{ "port": 443 }] });
    room.apply(&object("v1", "Service", name).with("spec", spec))?;
    until("the Service has an endpoint", || has_endpoint(room, name))
}

fn has_endpoint(room: &Room, name: &str) -> Result<bool> {
    let endpoints = room.stage.client.get(&format!("/api/v1/namespaces/{}/endpoints/{name}", room.name))?;
    Ok(endpoints.body["subsets"].items().iter().any(|it| it["addresses"].is_set()))
}

fn deployment(name: &str) -> Value {
    workload("Deployment", name, value!({ "app": name }), "web:1")
}

/// It guards the deletes of ConfigMaps with the label `guarded`.
fn guard(room: &Room, failure_policy: &str) -> Result<Value> {
    let webhook = value!({
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": failure_policy,
        "clientConfig": { "service": { "namespace": room.name.as_str(), "name": "guard" } },
        "objectSelector": { "matchLabels": { "guarded": "yes" } },
        "rules": [{ "operations": ["DELETE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"] }],
    });
    let configuration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard");
    room.apply(&configuration.with("webhooks", value!([webhook])))
}

fn guarded(name: &str) -> Value {
    config_map(name).with("metadata.labels.guarded", "yes")
}

/// `Kind/name reason` of each thing that breaks, with Pods by their kind alone.
fn breaks(room: &Room, target: &str) -> Result<Vec<String>> {
    let answer = room.json(&format!("delete {target} --preview"))?;
    let name = |it: &Value| match it["kind"].str() {
        "Pod" => format!("Pod {}", it["reason"].str()),
        kind => format!("{kind}/{} {}", it["name"].str(), it["reason"].str()),
    };
    Ok(answer["breaks"].items().iter().map(name).collect())
}

#[test]
fn a_preview_names_the_users_of_what_goes() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        let secret = room.apply(&object("v1", "Secret", "key").with("stringData.key", "open-sesame"))?;
        room.apply(&object("v1", "ServiceAccount", "clerk"))?;
        room.apply(&config_map("extras"))?;
        let sources =
            value!([{ "secretRef": { "name": "key" } }, { "configMapRef": { "name": "extras", "optional": true } }]);
        let web = deployment("web")
            .with("spec.template.spec.containers", value!([{ "name": "main", "image": "web:1", "envFrom": sources }]))
            .with("spec.template.spec.serviceAccountName", "clerk");
        serve(&room, &web)?;
        let backend = value!({ "service": { "name": "web", "port": { "number": 443 } } });
        let ingress = object("networking.k8s.io/v1", "Ingress", "door").with("spec.defaultBackend", backend);
        let ingresses = "/apis/networking.k8s.io/v1/namespaces/shop/ingresses";
        stage.client.expect(&Request::new("POST", ingresses).json(&ingress))?;

        let users = ["Deployment/web MissingReference", "Pod MissingReference"];
        assert_eq!(breaks(&room, "secret/key")?, users);
        assert_eq!(breaks(&room, "sa/clerk")?, users);
        assert_eq!(breaks(&room, "svc/web")?, ["Ingress/door MissingReference"]);
        assert_eq!(breaks(&room, "deploy/web")?, ["Service/web NoBackends", "Ingress/door NoBackends"]);
        let pod = room.json("tree deploy/web")?["dependents"][0]["dependents"][0].clone();
        for harmless in ["cm/extras", "deploy/web --cascade=orphan", "ns/shop", &format!("pod/{}", pod["name"].str())] {
            assert_eq!(breaks(&room, harmless)?, [""; 0], "{harmless}");
        }
        let parts = ["break 2 other objects", "Deployment/web uses Secret/key, so its new Pods cannot start"];
        assert!(!room.prints("delete secret/key --preview", 0, &parts)?.contains("open-sesame"));

        room.delete(&secret, "Background")?;
        room.delete(&object("v1", "Pod", pod["name"].str()), "Background")?;
        room.comes_to_print("tree deploy/web", 0, &["CreateContainerConfigError"]).map(drop)
    });
}

#[test]
fn a_namespace_is_blocked_by_the_webhook_that_its_deletion_kills() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        serve(&room, &deployment("guard"))?;
        let held = room.apply(&guarded("prices"))?;
        guard(&room, "Ignore")?;
        room.prints("delete ns/shop --preview", 0, &["deleted Namespace/shop", "what it matches goes unchecked"])?;
        let configuration = guard(&room, "Fail")?;
        room.prints("delete cm/prices --preview", 0, &["would delete 1 object."])?;

        let answer = room.json("delete ns/shop --preview")?;
        let blocked: Vec<_> = answer["blocked"].items().iter().map(|it| it["name"].str()).collect();
        assert!(blocked.contains(&"shop") && blocked.contains(&"prices") && blocked.len() == 2, "{answer}");
        assert_eq!(breaks(&room, "ns/shop")?, ["ValidatingWebhookConfiguration/guard DeadWebhook"]);

        room.delete(&object("v1", "Namespace", "shop"), "Background")?;
        let dead = "ConfigMap/prices cannot be deleted, because webhook guard.example.com";
        room.comes_to_print("why ns/shop", 0, &["Root cause", dead])?;
        room.prints("delete cm/prices --preview", 0, &["blocked", dead])?;
        assert!(room.delete(&held, "Background").is_err());
        room.delete(&configuration, "Background")?;
        room.delete(&held, "Background")
    });
}

#[test]
fn a_webhook_that_goes_with_its_server_blocks_nothing() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        serve(&room, &deployment("guard"))?;
        let owner = room.apply(&object("rbac.authorization.k8s.io/v1", "ClusterRole", "owner"))?;
        let namespace = object("v1", "Namespace", "shop");
        room.patch(&namespace, &Value::Null.owned_by(&owner))?;
        room.apply(&guarded("prices"))?;
        // It is collected only after the webhook's Pod has gone.
        let mut above = owner.clone();
        for name in ["a", "b", "c", "d", "e", "f"] {
            above = room.apply(&object("rbac.authorization.k8s.io/v1", "ClusterRole", name).owned_by(&above))?;
        }
        room.patch(&guard(&room, "Fail")?, &Value::Null.owned_by(&above))?;

        let answer = room.json("delete clusterrole/owner --preview")?;
        assert!(answer["blocked"].is_zero() && answer["breaks"].is_zero(), "{answer}");
        room.delete(&owner, "Background")?;
        until("the namespace has gone", || Ok(room.get(&namespace)?.is_null()))
    });
}

#[test]
fn a_namespace_is_blocked_by_the_api_that_its_deletion_kills() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        serve(&room, &deployment("api"))?;
        let spec = value!({
            "group": "shop.example.com",
            "version": "v1",
            "service": { "namespace": "shop", "name": "api" },
            "insecureSkipTLSVerify": true,
            "groupPriorityMinimum": 100,
            "versionPriority": 10,
        });
        let api =
            room.apply(&object("apiregistration.k8s.io/v1", "APIService", "v1.shop.example.com").with("spec", spec))?;
        room.comes_to_print("tree apiservice/v1.shop.example.com", 0, &["v1.shop.example.com Available"])?;
        assert_eq!(
            breaks(&room, "deploy/api")?,
            ["APIService/v1.shop.example.com UnavailableAPI", "Service/api NoBackends"]
        );
        let cause = "cannot be emptied while APIService/v1.shop.example.com is unavailable";
        room.prints("delete ns/shop --preview", 0, &["blocked Namespace/shop", cause])?;

        let namespace = object("v1", "Namespace", "shop");
        room.delete(&namespace, "Background")?;
        room.comes_to_print("why ns/shop", 0, &["Root cause", cause])?;
        room.delete(&api, "Background")
    });
}

#[test]
fn a_conversion_webhook_that_is_left_dead_holds_up_its_namespace() {
    on_a_cluster(|stage| {
        let room = stage.room("shop")?;
        serve(&room, &deployment("converter"))?;
        room.apply(&object(&room.define_widgets()?, "Widget", "gear"))?;
        let mut definition = widget_definition("shop.example.com");
        let newer = definition["spec"]["versions"][0].clone().with("name", "v2").with("storage", false);
        definition.at_mut("spec.versions").items_mut().push(newer);
        let client = value!({ "service": { "namespace": "shop", "name": "converter" } });
        let webhook = value!({ "conversionReviewVersions": ["v1"], "clientConfig": client });
        room.apply(&definition.with("spec.conversion", value!({ "strategy": "Webhook", "webhook": webhook })))?;

        let dead = "CustomResourceDefinition/widgets.shop.example.com has its conversion webhook left dead";
        room.comes_to_print("delete svc/converter --preview", 0, &[dead])?;
        room.prints("delete ns/shop --preview", 0, &["blocked", "conversion webhook"])?;
        let namespace = object("v1", "Namespace", "shop");
        room.delete(&namespace, "Background")?;
        until("the namespace is stuck", || {
            let conditions = room.get(&namespace)?["status"]["conditions"].clone();
            Ok(conditions.items().iter().any(|it| it["message"].str().contains("conversion webhook for shop")))
        })
    });
}

#[test]
fn a_webhook_that_is_routed_to_a_process_is_not_taken_for_dead() {
    let folder = tempfile::tempdir().unwrap();
    let process = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let route = format!("--route-service=shop/guard={}", process.local_addr().unwrap());
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0", &route]);
    let stage = Stage::new(env!("CARGO_BIN_EXE_coracle"), &up.kubeconfig).unwrap();
    let room = stage.room("shop").unwrap();
    room.apply(&guarded("prices")).unwrap();
    guard(&room, "Fail").unwrap();
    room.prints("delete cm/prices --preview", 0, &["would delete 1 object."]).unwrap();
}
