//! What is refused, and that nothing is left behind.

use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::process::refusal;

#[test]
fn a_program_that_cannot_run_or_a_cluster_that_others_could_reach_is_refused() {
    let folder = tempdir().unwrap();
    for (name, text, mode) in
        [("plain", "#!/bin/sh\n", 0o644), ("text", "echo", 0o755), ("crlf", "#!/bin/sh\r\n", 0o755)]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
        std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    for (flag, wanted) in [
        ("--program=a=bin/missing", "\"bin/missing\" for \"a\": No such file"),
        ("--program=a=.", "it is not a file"),
        ("--program=a=plain", "it is not executable"),
        ("--program=a=text", "neither a program for this system nor a script"),
        ("--program=a=crlf", "CRLF"),
        ("--bind-address=0.0.0.0", "listen on 127.0.0.1, and not on 0.0.0.0"),
    ] {
        let said = refusal(folder.path(), &["--ephemeral", "--port=0", "--program=sh=/bin/sh", flag]);
        assert!(said.contains("invalid --program") && said.contains(wanted), "{said}");
    }
}

#[test]
fn a_host_path_is_an_empty_volume() {
    in_both_ways(|lab| {
        let host = lab.file("host");
        std::fs::create_dir(&host).unwrap();
        std::fs::write(host.join("private"), "").unwrap();
        let rest = format!(
            "{{restartPolicy: Never, volumes: [{{name: v, hostPath: {{path: {}}}}}], container: {{volumeMounts: [{{name: v, mountPath: /node}}]}}}}",
            host.display()
        );
        lab.shell("agent", "touch /node/own && ls /node", &rest);
        lab.pod("agent", |pod| pod["status"]["phase"] == "Succeeded");
        assert_eq!((lab.log("agent", "").as_str(), std::fs::read_dir(host).unwrap().count()), ("own\n", 1));
        lab.event("HostPathIgnored", "\"v\"");
    });
}

#[test]
fn no_process_or_file_outlives_the_cluster() {
    for signal in ["TERM", "KILL"] {
        in_both_ways(|mut lab| {
            // Each process holds the FIFO open, so its end means that all have gone.
            let fifo = lab.file("fifo");
            assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
            let script = format!(
                "trap '' TERM HUP; exec 3> {}; mkdir -p /v/locked/in; chmod 0 /v/locked; sleep 600 & echo up; sleep 600",
                fifo.display()
            );
            lab.shell(
                "stubborn",
                &script,
                "{volumes: [{name: v, emptyDir: {}}], container: {volumeMounts: [{name: v, mountPath: /v}]}}",
            );
            let reading = std::thread::spawn(move || std::fs::read(fifo).unwrap());
            lab.log_with("stubborn", "up\n");
            let files = || std::fs::read_dir(lab.folder.path().join("tmp")).unwrap().count();
            assert_eq!(files(), 1);
            lab.up.signal(signal);
            assert!(signal == "KILL" || files() == 0);
            eventually("all has gone", || reading.is_finished() && files() == 0);
        });
    }
}

#[test]
fn the_library_runs_programs_with_the_binary_as_its_helper_or_plainly_without_one() {
    let (runtime, folder) = (tokio::runtime::Runtime::new().unwrap(), tempdir().unwrap());
    let pod = value!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "web" }, "spec": { "containers": [peer::container(0)] } });
    std::fs::write(folder.path().join("pod.json"), pod.to_string()).unwrap();
    for (helper, is_isolated) in [(env!("CARGO_BIN_EXE_coracle"), *HAS_NAMESPACES), ("/no/such/binary", false)] {
        let builder = coracle::Cluster::builder().program("peer", std::env::current_exe().unwrap());
        let cluster = runtime.block_on(builder.program_helper(helper).apply(folder.path()).start()).unwrap();
        let programs = cluster.programs().unwrap().clone();
        assert_eq!(programs.is_isolated(), is_isolated);
        let said =
            |index: usize| programs.runs().get(index).map(|run| String::from_utf8(run.output_after(&mut 0)).unwrap());
        let port = |index| said(index)?.split(['[', ']']).nth(1)?.parse::<u16>().ok();
        eventually("it listens", || port(0).is_some());
        programs.runs()[0].kill();
        eventually("it listens again", || port(1).is_some());
        let (runs, port) = (programs.runs(), port(1).unwrap());
        assert_eq!([runs[0].exit_code(), runs[1].exit_code()], [Some(137), None]);
        assert!(is_isolated || TcpStream::connect(("127.0.0.1", port)).is_ok());
        drop(cluster);
        assert_eq!(runtime.block_on(runs[1].ended()), 137);
    }
}
