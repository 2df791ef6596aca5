//! `coracle envtest`, and the binary under the names that it makes.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt as _;
use std::process::{Command, Stdio};

use coracle_object::value;
use coracle_parity::{Client, Request, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::tempdir;

use crate::harness::{Harness, Running};
use crate::process::PATIENCE;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn count(client: &Client, path: &str) -> usize {
    client.expect(&Request::new("GET", path)).unwrap()["items"].items().len()
}

#[test]
fn the_folder_is_filled_again_and_again_but_a_real_program_in_it_is_never_replaced() {
    let scratch = tempdir().unwrap();
    let (tools, assets) =
        (scratch.path().canonicalize().unwrap(), scratch.path().canonicalize().unwrap().join("a b/c"));
    std::fs::write(tools.join("kubectl"), "").unwrap();
    std::fs::set_permissions(tools.join("kubectl"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut fill = Command::new(env!("CARGO_BIN_EXE_coracle"));
    fill.args(["envtest", "a b/c"]).current_dir(&scratch).env("PATH", std::env::join_paths([&assets, &tools]).unwrap());
    for _ in 0..2 {
        assert_eq!(String::from_utf8(fill.output().unwrap().stdout).unwrap(), format!("{}\n", assets.display()));
        assert_eq!(
            (assets.join("kubectl").read_link().unwrap(), assets.read_dir().unwrap().count()),
            (tools.join("kubectl"), 3)
        );
    }
    for name in ["etcd", "kube-apiserver"] {
        let help = Command::new(assets.join(name)).arg("--help").output().unwrap();
        assert!(
            help.status.success() && String::from_utf8_lossy(&help.stdout).contains(&format!("standing in for {name}"))
        );
    }

    std::fs::remove_file(assets.join("etcd")).unwrap();
    std::fs::write(assets.join("etcd"), "the real one").unwrap();
    let refused = fill.output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("etcd of its own"));
    assert_eq!(std::fs::read_to_string(assets.join("etcd")).unwrap(), "the real one");
}

#[test]
fn objects_live_in_etcds_folder_and_outlast_either_program() {
    let harness = Harness::new();
    let etcd = harness.etcd("first");
    let (mut server, admin) = harness.start(&mut harness.api_server());
    admin.expect(&Request::new("POST", MAPS).json(&value!({ "metadata": { "name": "kept" } }))).unwrap();
    let _watch = admin.open_unread(&Request::new("GET", format!("{MAPS}?watch=true"))).unwrap();
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    assert!(server.0.wait().unwrap().success());

    let maps_after_a_start = || {
        let (_server, admin) = harness.start(&mut harness.api_server());
        count(&admin, MAPS)
    };
    assert_eq!(maps_after_a_start(), 1);
    drop(etcd);
    for (folder, maps) in [("second", 0), ("first", 1)] {
        let _etcd = harness.etcd(folder);
        assert_eq!(maps_after_a_start(), maps, "{folder}");
    }
}

#[test]
fn without_fsync_an_object_still_outlasts_a_kill() {
    let harness = Harness::new();
    let _etcd = harness.etcd_with(&["--data-dir=data", "--unsafe-no-fsync=true"]);
    let (mut server, admin) = harness.start(&mut harness.api_server());
    admin.expect(&Request::new("POST", MAPS).json(&value!({ "metadata": { "name": "kept" } }))).unwrap();
    server.0.kill().unwrap();
    server.0.wait().unwrap();

    let (_server, admin) = harness.start(&mut harness.api_server());
    assert_eq!(count(&admin, MAPS), 1);
}

#[test]
fn there_are_no_controllers_and_no_nodes_until_the_environment_asks() {
    let harness = Harness::new();
    let _etcd = harness.etcd("data");
    let (server, admin) = harness.start(harness.api_server().env("CORACLE_NODES", "").env("CORACLE_CONTROLLERS", ""));
    assert_eq!((count(&admin, "/api/v1/nodes"), count(&admin, "/api/v1/serviceaccounts")), (0, 0));
    assert_eq!(harness.user("ann", "team", harness.authority.certificate()).get(MAPS).unwrap().code, 403);
    drop(server);
    let (server, admin) = harness.start(harness.api_server().env("CORACLE_NODES", "2"));
    assert_eq!((count(&admin, "/api/v1/nodes"), count(&admin, "/api/v1/serviceaccounts")), (2, 0));
    drop(server);
    let (_server, admin) = harness.start(harness.api_server().env("CORACLE_CONTROLLERS", "all"));
    assert_eq!(count(&admin, "/api/v1/namespaces/default/serviceaccounts"), 1);
}

#[test]
fn an_unknown_flag_gets_a_warning_unless_ignoring_it_would_weaken_security() {
    let harness = Harness::new();
    let _etcd = harness.etcd("data");
    let flags = [
        "--event-ttl",
        "1h",
        "--feature-gates=WatchList=true",
        "--feature-gates=ImageVolume=true",
        "--profiling=false",
    ];
    let (mut server, _) = harness.start(harness.api_server().args(flags).stderr(Stdio::piped()));
    server.0.kill().unwrap();
    let warnings = std::io::read_to_string(server.0.stderr.take().unwrap()).unwrap();
    assert!(warnings.lines().count() == 1 && warnings.contains("--event-ttl"), "{warnings}");

    for (flag, named) in [
        ("--authorization-mode=Webhook", "Webhook"),
        ("--feature-gates=CBORServingAndStorage=true", "CBORServingAndStorage"),
        ("--authorization-config=chain.yaml", "--authorization-config"),
        ("--enable-admission-plugins=ImagePolicyWebhook", "ImagePolicyWebhook"),
        ("--client-ca-file=apiserver.key", "no PEM certificate"),
    ] {
        let output = harness.api_server().arg(flag).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(named), "{output:?}");
    }
    assert!(!harness.program("etcd").arg("--client-cert-auth").output().unwrap().status.success());
}

#[test]
fn an_empty_cert_dir_gets_a_certificate_that_clients_can_trust() {
    let harness = Harness::new();
    let (_etcd, _server) = (harness.etcd("data"), Running(harness.api_server().arg("--cert-dir=new").spawn().unwrap()));
    assert!(wait_until(PATIENCE, || Ok(harness.file("new/apiserver.crt").exists())).unwrap());
    let user = harness.user("ann", "team", &std::fs::read_to_string(harness.file("new/apiserver.crt")).unwrap());
    assert!(wait_until(PATIENCE, || Ok(user.get("/readyz").is_ok_and(|reply| reply.is_success()))).unwrap());
}

#[test]
fn etcd_is_healthy_until_its_parent_has_gone() {
    let harness = Harness::new();
    let script = format!("bin/etcd --listen-client-urls=http://127.0.0.1:{} & wait", harness.etcd_port);
    let parent = Running(Command::new("sh").args(["-c", &script]).current_dir(&harness.folder).spawn().unwrap());
    let connect = || TcpStream::connect(("127.0.0.1", harness.etcd_port));
    assert!(wait_until(PATIENCE, || Ok(connect().is_ok())).unwrap());
    let (mut stream, mut answer) = (connect().unwrap(), String::new());
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.contains("200 OK") && answer.contains(r#""health":"true""#), "{answer}");
    drop(parent);
    assert!(wait_until(PATIENCE, || Ok(connect().is_err())).unwrap());
}

/// It sets `KUBEBUILDER_ASSETS` itself, as kubebuilder's Makefile does, and then finds the server as envtest does.
#[test]
fn a_suite_is_run_on_coracle_whatever_its_makefile_sets_and_fails_if_it_never_starts_it() {
    let harness = Harness::new();
    let _etcd = harness.etcd("data");
    let suite = |script: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_coracle"));
        command
            .args(["envtest", "--", "sh", "-c", script])
            .current_dir(&harness.folder)
            .env("TMPDIR", harness.file(""));
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (code, said) = suite(&format!(
        r#"KUBEBUILDER_ASSETS=/upstream
        "${{TEST_ASSET_KUBE_APISERVER:-$KUBEBUILDER_ASSETS/kube-apiserver}}" --etcd-servers=http://127.0.0.1:{} --secure-port=0 &
        until [ -e data/coracle-registry/objects.redb ]; do kill -0 $! || exit 9; sleep 0.05; done; kill $!; wait"#,
        harness.etcd_port
    ));
    assert!(code == Some(0) && said.contains("stood in for kube-apiserver 1 time in"), "{said}");
    let (code, said) = suite("true");
    assert!(
        code == Some(1) && said.contains("never started Coracle") && said.contains("DownloadBinaryAssets"),
        "{said}"
    );
    assert_eq!(suite("exit 3").0, Some(3));
}

#[test]
fn a_program_gets_a_node_controllers_and_a_token_although_the_suite_asks_for_none() {
    let harness = Harness::new();
    let (_etcd, mut command) = (harness.etcd("data"), harness.api_server());
    command.arg("--disable-admission-plugins=ServiceAccount").envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
    let (_server, admin) = harness.start(command.env("CORACLE_PROGRAMS", "a=/bin/sh,b=/bin/sh"));
    // The suite's certificate does not name the `kubernetes` Service, so the answer shows that another is served.
    let script = r#"
        [ -n "$KUBECONFIG" ] || { export KUBECONFIG=/config; own=/var/run/secrets/kubernetes.io/serviceaccount
            echo "{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {tokenFile: $own/token}}],
                clusters: [{name: a, cluster: {server: 'https://kubernetes.default.svc', certificate-authority: $own/ca.crt}}]}" > /config; }
        exec "$0" assumptions"#;
    let container = value!({ "name": "a", "image": "b", "args": ["-c", script, env!("CARGO_BIN_EXE_coracle")] });
    let pod = value!({ "metadata": { "name": "it" }, "spec": { "restartPolicy": "Never", "containers": [container] } });
    let path = "/api/v1/namespaces/default/pods";
    admin.expect(&Request::new("POST", path).json(&pod)).unwrap();
    admin.wait_for(&format!("{path}/it"), PATIENCE, |pod| pod["status"]["phase"] == "Failed").unwrap();
    let log = admin.get(&format!("{path}/it/log")).unwrap().body;
    assert!(log.str().contains("system:serviceaccount:default:default"), "{log}");
}
