//! The admission plugins and settings that `admission/plugins.parity` cannot show.

use coracle_object::{Value, value};
use coracle_parity::Request;
use tempfile::tempdir;

use crate::process::{Up, refusal};

fn create_config_map(up: &Up, namespace: &str) -> Value {
    let request = Request::new("POST", format!("/api/v1/namespaces/{namespace}/configmaps"));
    up.client.send(&request.json(&value!({ "metadata": { "name": "a" } }))).unwrap().body
}

fn configuration(plugin: Value) -> String {
    value!({ "apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [plugin] })
        .to_string()
}

#[test]
fn always_deny_refuses_clients_and_lets_the_cluster_start() {
    let folder = tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--enable-admission-plugins=AlwaysDeny"]);
    let message = r#"configmaps "a" is forbidden: admission control is denying all modifications"#;
    assert_eq!(create_config_map(&up, "default")["message"], message);
}

#[test]
fn namespace_exists_works_without_namespace_lifecycle() {
    let folder = tempdir().unwrap();
    let flags =
        ["--ephemeral", "--enable-admission-plugins=NamespaceExists", "--disable-admission-plugins=NamespaceLifecycle"];
    let up = Up::start(folder.path(), &flags);
    assert_eq!(create_config_map(&up, "nowhere")["message"], r#"namespaces "nowhere" not found"#);
    assert_eq!(create_config_map(&up, "default")["kind"], "ConfigMap");
}

#[test]
fn a_mistake_in_the_configuration_stops_the_start() {
    let folder = tempdir().unwrap();
    std::fs::create_dir(folder.path().join("etc")).unwrap();
    std::fs::write(folder.path().join("etc/limits"), "limits: [{type: Planet, qps: 1, burst: 1}]").unwrap();
    for (plugin, problem) in [
        (value!({ "name": "EventRateLimit", "path": "limits" }), "type must be one of Server"),
        (value!({ "name": "EventRateLimit", "path": "missing" }), "etc/missing"),
        (value!({ "name": "PodSecurty" }), "no such plugin"),
        (value!({ "name": "PodSecurity", "configuration": { "default": {} } }), r#"unknown field "default""#),
        (value!({ "name": "PodSecurity", "configuration": { "defaults": { "enforce": "strict" } } }), "must be one of"),
        (value!({ "name": "MutatingAdmissionWebhook", "configuration": { "kubeConfigFile": "a" } }), "no credentials"),
    ] {
        std::fs::write(folder.path().join("etc/admission"), configuration(plugin)).unwrap();
        let message = refusal(folder.path(), &["--admission-control-config-file=etc/admission"]);
        assert!(message.contains(problem), "{message}");
    }
    assert!(refusal(folder.path(), &["--enable-admission-plugins=EventRateLimit"]).contains("has no limits"));
}
