//! `coracle rehearse`. Its command only waits, while the test writes to the copy.

use std::io::{BufRead as _, BufReader, Write as _};
use std::path::Path;
use std::process::Stdio;

use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};
use coracle_parity::{Client, Request};

use super::{APPS, Original, SHOP, workloads};

/// The exit code and the standard output.
fn rehearse(original: &Original, flags: &[&str], requests: &[Request]) -> (i32, String) {
    let script = r#"echo "$KUBECONFIG" >&2; read done"#;
    let mut command = original.command(&[&["rehearse"], flags, &["--", "sh", "-c", script]].concat());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut errors, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    errors.read_line(&mut line).unwrap();
    let client = Client::from_file(Path::new(line.trim_end())).expect(&line);
    requests.iter().for_each(|request| drop(client.expect(request).unwrap()));
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn outcome(original: &Original, requests: &[Request]) -> Value {
    json::from_slice(rehearse(original, &["-o", "json"], requests).1.as_bytes()).unwrap()
}

fn merge(path: &str, patch: Value) -> Request {
    Request::new("PATCH", path).json(&patch).header("Content-Type", "application/strategic-merge-patch+json")
}

fn new_container(workload: &str, container: Value) -> Request {
    merge(&format!("{APPS}/{workload}"), value!({ "spec": { "template": { "spec": { "containers": [container] } } } }))
}

fn dangers(outcome: &Value) -> Vec<String> {
    let line =
        |it: &Value| format!("{} {}/{}", it["type"].str(), it["object"]["kind"].str(), it["object"]["name"].str());
    outcome["dangers"].items().iter().map(line).collect()
}

/// What was done to which kind, under the name of its cause.
fn changes(outcome: &Value) -> Vec<String> {
    let line = |it: &Value| {
        format!("{}: {} {}", it.at("cause.object.name").str(), it["action"].str(), it["object"]["kind"].str())
    };
    let mut lines: Vec<_> = outcome["changes"].items().iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn each_change_is_under_its_cause_and_the_original_is_only_read() {
    let original = Original::start();
    let log = || std::fs::read_to_string(original.folder.path().join("audit.log")).unwrap();
    let (before, logged) = (workloads(&original.up), log().len());
    let writes = [
        new_container("deployments/web", value!({ "name": "web", "image": "web:2" })),
        merge(&format!("{APPS}/statefulsets/db"), value!({ "spec": { "replicas": 3 } })),
    ];
    let outcome = outcome(&original, &writes);
    assert_eq!(dangers(&outcome), ["outage Service/web", "restart Deployment/web"]);
    let expected = [
        "db: change StatefulSet",
        "db: create PersistentVolume",
        "db: create PersistentVolumeClaim",
        "db: create Pod",
        "web: change Deployment",
        "web: change ReplicaSet",
        "web: create Pod",
        "web: create ReplicaSet",
        "web: delete Pod",
    ];
    assert_eq!(changes(&outcome), expected);
    let image = value!({ "path": "spec.template.spec.containers[web].image", "before": "web:1", "after": "web:2" });
    assert_eq!(outcome["changes"][0]["fields"], value!([image]));

    let events: Vec<_> = log()[logged..].lines().filter_map(|line| json::from_slice(line.as_bytes()).ok()).collect();
    let is_a_read = |event: &Value| event["verb"] == "list" || (event["verb"] == "get" && event["objectRef"].is_null());
    assert!(events.len() > 30 && events.iter().all(is_a_read), "{events:?}");
    assert_eq!(workloads(&original.up), before);
}

#[test]
fn the_dangers_are_named() {
    let original = Original::start();
    let delete = |path: &str| Request::new("DELETE", format!("{SHOP}/{path}"));
    let deletes = [delete("secrets/db"), delete("pods/db-1"), delete("configmaps/held")];
    let expected = [
        "disruption-budget PodDisruptionBudget/db",
        "would-not-start StatefulSet/db",
        "stuck-deletion ConfigMap/held",
        "broken-reference StatefulSet/db",
        "restart StatefulSet/db",
    ];
    assert_eq!(dangers(&outcome(&original, &deletes)), expected);

    let greedy = value!({ "name": "agent", "resources": { "requests": { "cpu": "9000" } } });
    let too_large = outcome(&original, &[new_container("daemonsets/agent", greedy)]);
    assert_eq!(dangers(&too_large), ["unschedulable DaemonSet/agent", "restart DaemonSet/agent"]);

    let (code, page) = rehearse(&original, &["--fail-on=data-loss", "-o", "markdown"], &[Request::new("DELETE", SHOP)]);
    assert!(code == 3 && page.contains("! data-loss: PersistentVolumeClaim/data-db-0 (in shop) is deleted"), "{page}");
}

#[test]
fn a_lost_port_a_stricter_budget_and_a_daemon_set_without_nodes_are_dangers() {
    let typo = value!({ "spec": { "template": { "spec": { "nodeSelector": { "typo": "x" } } } } });
    let writes = [
        merge(&format!("{SHOP}/services/web"), value!({ "spec": { "ports": [{ "port": 80, "targetPort": "htpp" }] } })),
        merge("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/db", value!({ "spec": { "minAvailable": 3 } })),
        merge(&format!("{APPS}/daemonsets/agent"), typo),
    ];
    let expected = [
        "outage Service/web",
        "disruption-budget PodDisruptionBudget/db",
        "broken-reference Service/web",
        "restart DaemonSet/agent",
    ];
    assert_eq!(dangers(&outcome(&Original::start(), &writes)), expected);
}

#[test]
fn a_write_beyond_what_was_copied_is_a_danger() {
    let flags = ["-n", "default", "--fail-on=data-loss"];
    let (code, text) = rehearse(&Original::start(), &flags, &[Request::new("DELETE", SHOP)]);
    assert!(code == 3 && text.contains("not-copied: Namespace/shop"), "{text}");
    assert_eq!(text.matches("since its claim goes with Namespace/shop").count(), 2, "{text}");
}

#[test]
fn another_scheduler_a_readiness_gate_and_an_ephemeral_volume_raise_no_alarm_and_an_autoscaler_keeps_its_bounds() {
    let original = Original::start();
    let claim =
        value!({ "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } } });
    let volume = value!({ "name": "scratch", "ephemeral": { "volumeClaimTemplate": claim } });
    let template =
        |spec: Value| merge(&format!("{APPS}/deployments/web"), value!({ "spec": { "template": { "spec": spec } } }));
    original.up.client.expect(&template(value!({ "volumes": [volume] }))).unwrap();
    let placed =
        value!({ "schedulerName": "packer", "nodeName": "coracle-1", "containers": [{ "name": "a", "image": "a:1" }] });
    original.up.post(&format!("{SHOP}/pods"), &value!({ "metadata": { "name": "placed" }, "spec": placed }));
    let target = value!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" });
    let autoscaler = value!({ "metadata": { "name": "web" }, "spec": { "scaleTargetRef": target, "maxReplicas": 5 } });
    let autoscalers = "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers";
    original.up.post(autoscalers, &autoscaler);
    super::advance(&original.up, "10s");

    let gated =
        template(value!({ "schedulerName": "packer", "readinessGates": [{ "conditionType": "lb.example/ok" }] }));
    let rolled = outcome(&original, &[gated]);
    assert_eq!(dangers(&rolled), ["outage Service/web", "restart Deployment/web"]);
    let assumed: Vec<_> = rolled["assumptions"].items().iter().map(|it| it["name"].str()).collect();
    assert!(assumed.contains(&"packer") && assumed.contains(&"lb.example/ok"), "{assumed:?}");

    let mistyped = outcome(&original, &[template(value!({ "schedulerName": "paker" }))]);
    assert!(dangers(&mistyped).contains(&"unschedulable Deployment/web".to_owned()));

    let raised = outcome(&original, &[merge(&format!("{autoscalers}/web"), value!({ "spec": { "minReplicas": 3 } }))]);
    assert_eq!(changes(&raised).iter().filter(|it| it.ends_with("create Pod")).count(), 2, "{raised}");
}

#[test]
fn no_value_of_a_secret_is_printed() {
    let original = Original::start();
    let variable = value!({ "name": "web", "env": [{ "name": "URL", "value": "db://shop:hunter2hunter2@db" }] });
    let rotation = merge(&format!("{SHOP}/secrets/db"), value!({ "stringData": { "PASSWORD": "swordfish" } }));
    let passing =
        merge(&format!("{SHOP}/secrets/db"), value!({ "stringData": { "PASSWORD": "db://u:opensesame@db" } }));
    let copies =
        value!({ "data": { "plain": "opensesame", "opensesame": "key", "encoded": to_base64("pw=swordfish") } });
    let writes = [
        new_container("deployments/web", variable),
        passing,
        rotation,
        merge(&format!("{SHOP}/configmaps/held"), copies),
    ];
    let (code, text) = rehearse(&original, &["--fail-on=data-loss"], &writes);
    assert!(code == 0 && text.contains("data.PASSWORD") && text.contains("db://shop:(hidden)@db"), "{text}");
    assert!(
        ["hunter2", "aHVudGVy", "swordfish", "c3dvcmRm", "opensesame"].iter().all(|value| !text.contains(value)),
        "{text}"
    );
}

#[test]
fn the_command_sees_only_the_copy_and_gives_the_exit_code() {
    let original = Original::start();
    let config = std::fs::read_to_string(&original.up.kubeconfig).unwrap();
    std::fs::write(&original.up.kubeconfig, config.replace("\"coracle\"", "\"prod\"")).unwrap();
    let script = r#""$0" delete deploy/web -n shop --context prod && test -z "$API$SAVED$HELM_KUBECONTEXT" && exit 7"#;
    let mut command = original.command(&["rehearse", "--", "sh", "-c", script, env!("CARGO_BIN_EXE_coracle")]);
    command.env("API", original.up.url()).env("SAVED", &original.up.kubeconfig).env("HELM_KUBECONTEXT", "prod");
    let output = command.output().unwrap();
    assert!(
        output.status.code() == Some(7) && String::from_utf8_lossy(&output.stdout).contains("- Deployment/web"),
        "{output:?}"
    );

    let refused = original.coracle(&["rehearse", "--", "touch", "ran", "--kubeconfig=other"]);
    assert!(refused.status.code() == Some(1) && !original.folder.path().join("ran").exists(), "{refused:?}");
    assert!(!original.up.get(&format!("{APPS}/deployments/web")).meta().is_terminating());
}
