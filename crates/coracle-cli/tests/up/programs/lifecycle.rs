//! Exits, restarts, probes and stopping.

use super::*;

const WAIT: &str = "while :; do sleep 0.05; done";

fn exit_code(pod: &Value) -> Option<i64> {
    status(pod)["state"]["terminated"]["exitCode"].as_int()
}

#[test]
fn a_hook_fails_by_its_real_exit_code_and_nothing_is_assumed() {
    in_both_ways(|lab| {
        let container = "{name: a, image: sh, args: [-c, 'echo no database > /dev/termination-log; exit 3']}";
        let spec =
            format!("{{backoffLimit: 0, template: {{spec: {{restartPolicy: Never, containers: [{container}]}}}}}}");
        let jobs = "/apis/batch/v1/namespaces/default/jobs";
        lab.create(jobs, &format!("{{metadata: {{name: hook, annotations: {{helm.sh/hook: test}}}}, spec: {spec}}}"));
        lab.up.client.wait_for(&format!("{jobs}/hook"), PATIENCE, |job| job["status"]["failed"].int() == 1).unwrap();
        let end = status(&lab.up.get(PODS)["items"][0])["state"]["terminated"].clone();
        assert_eq!((end["exitCode"].int(), end["reason"].str(), end["message"].str()), (3, "Error", "no database\n"));
        assert!(lab.up.get("/coracle/v1/assumptions")["items"].is_zero());
    });
}

#[test]
fn a_crash_restarts_at_once_and_then_backs_off() {
    in_both_ways(|lab| {
        let rest = "{volumes: [{name: v, emptyDir: {}}], container: {volumeMounts: [{name: v, mountPath: /state}]}}";
        lab.shell("crash", "printf x >> /state/runs; cat /state/runs; exit 7", rest);
        let is_backing_off = |pod: &Value| status(pod)["state"]["waiting"]["reason"] == "CrashLoopBackOff";
        let restarts = status(&lab.pod("crash", is_backing_off))["restartCount"].int();
        lab.up.post("/coracle/v1/clock/advance", &value!({ "duration": "10s" }));
        let pod = lab.pod("crash", |pod| is_backing_off(pod) && status(pod)["restartCount"].int() > restarts);
        assert_eq!(status(&pod)["lastState"]["terminated"]["exitCode"].int(), 7);
        assert!(restarts >= 1 && lab.log("crash", "previous=true").starts_with("xxx"));
    });
}

#[test]
fn stopping_runs_the_hook_then_sends_sigterm_and_kills_what_outstays_its_grace_period() {
    in_both_ways(|lab| {
        let rest = "
            volumes: [{name: v, emptyDir: {}}]
            container:
              volumeMounts: [{name: v, mountPath: /state}]
              lifecycle: {preStop: {exec: {command: [sh, -c, 'echo hook > /state/hook']}}}";
        lab.shell("polite", &format!("trap 'cat /state/hook; exit 5' TERM; echo up; {WAIT}"), rest);
        lab.shell("deaf", &format!("trap '' TERM; echo up; {WAIT}"), "terminationGracePeriodSeconds: 1");
        for name in ["polite", "deaf"] {
            lab.log_with(name, "up\n");
            lab.patch(&format!("{PODS}/{name}"), "{metadata: {finalizers: [example.com/keep]}}");
            lab.delete(&format!("{PODS}/{name}"));
        }
        for (name, code, log) in [("polite", 5, "up\nhook\n"), ("deaf", 137, "up\n")] {
            assert_eq!(exit_code(&lab.pod(name, |pod| pod["status"]["phase"] == "Failed")), Some(code));
            assert_eq!(lab.log(name, ""), log);
        }
    });
}

#[test]
fn a_sidecar_starts_first_and_stops_last_beside_a_simulated_container() {
    in_both_ways(|lab| {
        let rest = format!(
            "
            restartPolicy: Never
            volumes: [{{name: v, emptyDir: {{}}}}]
            initContainers:
              - {{name: simulated, image: other}}
              - name: sidecar
                image: sh
                restartPolicy: Always
                args: [-c, \"trap 'cat /state/main; exit 0' TERM; echo side > /state/side; {WAIT}\"]
                startupProbe: {{exec: {{command: [cat, /state/side]}}, periodSeconds: 1, failureThreshold: 60}}
                volumeMounts: [{{name: v, mountPath: /state}}]
            container: {{volumeMounts: [{{name: v, mountPath: /state}}]}}"
        );
        lab.shell("pair", "cat /state/side && echo main > /state/main", &rest);
        let pod = lab.pod("pair", |pod| matches!(pod["status"]["phase"].str(), "Succeeded" | "Failed"));
        assert_eq!(pod["status"]["phase"], "Succeeded");
        assert_eq!(pod["status"]["initContainerStatuses"][1]["state"]["terminated"]["exitCode"].as_int(), Some(0));
        assert_eq!([lab.log("pair", ""), lab.log("pair", "container=sidecar")], ["side\n", "main\n"]);
    });
}

#[test]
fn http_probes_decide_readiness_and_restarts() {
    in_both_ways(|lab| {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut container = peer::container(port);
        let probe = |path| value!({ "httpGet": { "path": path, "port": "http" }, "periodSeconds": 1, "timeoutSeconds": 30, "failureThreshold": 1 });
        container.set("ports", value!([{ "name": "http", "containerPort": port }]));
        container
            .set("startupProbe", value!({ "tcpSocket": { "port": port }, "periodSeconds": 1, "failureThreshold": 60 }));
        container.set("readinessProbe", probe("/ready"));
        container.set("livenessProbe", probe("/live"));
        lab.up.post(PODS, &value!({ "metadata": { "name": "web" }, "spec": { "containers": [container] } }));
        lab.pod("web", is_ready);
        lab.ask("web", port, "fail/ready");
        assert_eq!(status(&lab.pod("web", |pod| !is_ready(pod)))["restartCount"].int(), 0);
        lab.event("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 500");
        lab.ask("web", port, "fail/live");
        let pod = lab.pod("web", |pod| status(pod)["restartCount"].int() == 1);
        assert_eq!(status(&pod)["lastState"]["terminated"]["exitCode"].int(), 143);
        lab.event("Killing", "Container main failed liveness probe, will be restarted");
    });
}

#[test]
fn programs_die_with_their_node_and_start_again_with_it() {
    in_both_ways(|lab| {
        lab.shell("web", WAIT, "");
        let node = lab.pod("web", is_ready)["spec"]["nodeName"].to_str();
        for verb in ["fail", "restore"] {
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_coracle"));
            assert!(
                command
                    .args(["node", verb, &node])
                    .env("KUBECONFIG", &lab.up.kubeconfig)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
        }
        let pod = lab.pod("web", |pod| is_ready(pod) && status(pod)["restartCount"].int() == 1);
        assert_eq!(status(&pod)["lastState"]["terminated"]["exitCode"].int(), 137);
    });
}

#[test]
fn a_stored_cluster_starts_its_programs_again() {
    let Lab { mut up, folder, .. } = {
        let lab = Lab::start(*HAS_NAMESPACES, tempdir().unwrap(), &["--data-dir=data"]);
        lab.shell("web", &format!("echo up; {WAIT}"), "");
        lab.pod("web", is_ready);
        lab
    };
    assert!(up.signal("TERM").success());
    std::fs::remove_file(&up.kubeconfig).unwrap();
    let lab = Lab::start(*HAS_NAMESPACES, folder, &["--data-dir=data"]);
    lab.log_with("web", "up\n");
    assert_eq!(status(&lab.pod("web", is_ready))["restartCount"].int(), 0);
}
