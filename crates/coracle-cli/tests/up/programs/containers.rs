//! What a program is given: arguments, variables and volumes.

use std::os::unix::fs::PermissionsExt;

use super::*;

const WAIT: &str = "while :; do sleep 0.05; done";

#[test]
fn it_gets_the_pods_arguments_and_variables_and_none_of_the_shells() {
    in_both_ways(|lab| {
        lab.create("secrets", "{metadata: {name: db}, stringData: {password: s3cret}}");
        lab.create("configmaps", &format!("{{metadata: {{name: settings}}, data: {{LONG: {}}}}}", "x".repeat(9000)));
        lab.create("services", "{metadata: {name: my-db}, spec: {ports: [{name: sql, port: 5432}]}}");
        let rest = "
            restartPolicy: Never
            container:
              args: [zero, '$(URL)', '$$(URL)', '$(UNKNOWN)']
              resources: {limits: {memory: 100Mi, cpu: 1500m}}
              envFrom: [{configMapRef: {name: settings}, prefix: MY_}]
              env:
                - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
                - {name: APP, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['app']\"}}}
                - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
                - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
                - {name: URL, value: '$(APP):$(PASSWORD)@db:$(MY_DB_SERVICE_PORT_SQL)'}
                - {name: TWICE, value: '$(MY_LONG)$(MY_LONG)'}";
        lab.shell("env", r#"echo "$@"; echo "$CPUS $MEMORY ${#TWICE} $HOSTNAME [$OF_THE_SHELL] $IP""#, rest);
        let pod = lab.pod("env", |pod| pod["status"]["phase"] == "Succeeded");
        let address = if lab.is_isolated { pod["status"]["podIP"].str() } else { "127.0.0.1" };
        assert_eq!(lab.log("env", ""), format!("env:s3cret@db:5432 $(URL) $(UNKNOWN)\n2 100 18000 env [] {address}\n"));
    });
}

#[test]
fn volumes_are_at_their_paths_and_follow_their_sources_and_the_host_stays_as_it_is() {
    in_both_ways(|lab| {
        let base = lab.file("host");
        std::fs::create_dir(&base).unwrap();
        std::fs::write(base.join("own"), "the host's").unwrap();
        lab.create("configmaps", "{metadata: {name: settings}, data: {mode: slow, old: x}}");
        let base = base.display();
        let script = format!(
            "cat {base}/own {base}/new/config/mode {base}/new/config/inner/labels {base}/single; echo
             until [ -e {base}/later/key ] && [ ! -e {base}/new/config/old ]; do sleep 0.05; done
             cat {base}/new/config/mode {base}/later/key; echo; echo done; {WAIT}"
        );
        let rest = format!(
            "
            volumes:
              - {{name: config, configMap: {{name: settings}}}}
              - {{name: later, secret: {{secretName: later, optional: true}}}}
              - {{name: own, projected: {{sources: [downwardAPI: {{items: [{{path: labels, fieldRef: {{fieldPath: metadata.labels}}}}]}}]}}}}
            container:
              volumeMounts:
                - {{name: own, mountPath: {base}/new/config/inner}}
                - {{name: config, mountPath: {base}/new/config}}
                - {{name: config, mountPath: {base}/single, subPath: mode}}
                - {{name: later, mountPath: {base}/later}}"
        );
        lab.shell("files", &script, &rest);
        lab.log_with("files", "the host'sslowapp=\"files\"slow\n");
        lab.create("secrets", "{metadata: {name: later}, stringData: {key: '!'}}");
        lab.patch("/api/v1/namespaces/default/configmaps/settings", "{data: {mode: fast, old: null}}");
        lab.log_with("files", "fast!\ndone");
        assert_eq!(std::fs::read_dir(lab.file("host")).unwrap().count(), 1);
    });
}

#[test]
fn with_namespaces_it_runs_as_its_owner_and_cannot_write_to_a_secret() {
    with_namespaces(|lab| {
        lab.shell(
            "ids",
            "exec 2>&1; id -u; hostname; touch /var/run/secrets/kubernetes.io/serviceaccount/x",
            "restartPolicy: Never",
        );
        lab.pod("ids", |pod| pod["status"]["phase"] == "Failed");
        let log = lab.log_with("ids", "Read-only file system");
        assert!(log.contains(&format!("{}\nids\n", rustix::process::geteuid().as_raw())), "{log}");
    });
}

#[test]
fn an_empty_dir_is_shared_in_a_pod_and_a_claim_outlasts_it() {
    in_both_ways(|lab| {
        let claim =
            "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
        lab.create("persistentvolumeclaims", claim);
        let rest = "
            restartPolicy: Never
            volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: work, emptyDir: {}}]
            initContainers:
              - {name: init, image: sh, args: [-c, 'echo made >> /scratch/file'], volumeMounts: [{name: work, mountPath: /scratch}]}
            container: {volumeMounts: [{name: data, mountPath: /data}, {name: work, mountPath: /work}]}";
        for (name, log) in [("first", "made\n"), ("second", "made\nmade\n")] {
            lab.shell(name, "cat /work/file >> /data/file; cat /data/file", rest);
            lab.pod(name, |pod| pod["status"]["phase"] == "Succeeded");
            assert_eq!(lab.log(name, ""), log);
        }
    });
}

#[test]
fn a_rebuilt_program_runs_in_the_next_pod_even_if_a_volume_hides_it() {
    for is_isolated in [false, *HAS_NAMESPACES] {
        let folder = tempdir().unwrap();
        let (bin, program) = (folder.path().to_owned(), folder.path().join("tool"));
        let build = |version: u8| {
            std::fs::write(bin.join("new"), format!("#!/bin/sh\necho version {version}\n")).unwrap();
            std::fs::set_permissions(bin.join("new"), PermissionsExt::from_mode(0o755)).unwrap();
            // Through a copy, since a file that a forked test still holds open cannot be run.
            assert!(std::process::Command::new("cp").arg(bin.join("new")).arg(&program).status().unwrap().success());
        };
        build(1);
        let lab = Lab::start(is_isolated, folder, &["--ephemeral", "--program=example.com/*=tool"]);
        lab.create("configmaps", "{metadata: {name: other}, data: {tool: \"#!/bin/sh\\necho impostor\"}}");
        for version in [1, 2] {
            build(version);
            let container = format!(
                "{{name: a, image: 'example.com/tool:v1', volumeMounts: [{{name: v, mountPath: {}}}]}}",
                bin.display()
            );
            let volume = "{name: v, configMap: {name: other, defaultMode: 493}}";
            let spec = format!("{{restartPolicy: Never, volumes: [{volume}], containers: [{container}]}}");
            lab.create("pods", &format!("{{metadata: {{name: v{version}}}, spec: {spec}}}"));
            lab.pod(&format!("v{version}"), |pod| pod["status"]["phase"] == "Succeeded");
            assert_eq!(lab.log(&format!("v{version}"), ""), format!("version {version}\n"));
        }
    }
}

#[test]
fn a_token_is_renewed_as_the_clock_moves() {
    in_both_ways(|lab| {
        let rest = "
            volumes: [{name: token, projected: {sources: [serviceAccountToken: {path: token, expirationSeconds: 600}]}}]
            container: {volumeMounts: [{name: token, mountPath: /token}]}";
        let script = "cat /token/token > $$HOME/old; echo read
            while cmp -s /token/token $$HOME/old; do sleep 0.05; done; cat /token/token; echo ' renewed'; exec sleep 600";
        lab.shell("token", script, rest);
        lab.log_with("token", "read\n");
        lab.up.post("/coracle/v1/clock/advance", &value!({ "duration": "11m" }));
        let log = lab.log_with("token", "renewed");
        assert_eq!(lab.up.user_of(log.split_whitespace().nth(1).unwrap()), "system:serviceaccount:default:default");
    });
}
