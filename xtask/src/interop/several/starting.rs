//! What a server refuses to start on, and restoring into etcd.

use std::process::Command;

use anyhow::{Result, ensure};
use coracle_parity::{Client, Request};

use super::*;
use crate::cluster::{Coracle, Etcd, Fleet};
use crate::shell;

fn refuses(coracle: &Coracle, fleet: &Fleet, flags: &str, cause: &str) -> Result<()> {
    let mut up = fleet.etcd.up(coracle, fleet.etcd.members.iter().map(|member| member.port));
    let output = shell::attempt(up.current_dir(fleet.processes.file("")).arg("--port=0").args(flags.split(' ')))?;
    let printed = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() == Some(1) && printed.contains(cause), "`{flags}` did not say `{cause}`: {printed}");
    Ok(())
}

pub fn a_snapshot_is_restored_and_wrong_keys_or_data_are_refused(coracle: &Coracle) -> Result<()> {
    let original = coracle.start(&["--ephemeral"])?;
    let kept = original.client.expect(&post(CONFIG_MAPS, named("kept")))?;
    let snapshot = original.scratch("snapshot");
    shell::output(
        Command::new(coracle.path())
            .args(["snapshot", "save", "--kubeconfig"])
            .arg(&original.kubeconfig)
            .arg(&snapshot),
    )?;
    let later = version_of(&original.client.expect(&post(CONFIG_MAPS, named("lost")))?);

    let etcd = Etcd::start(1, &[])?;
    let half_done = r#"{"format":1,"id":"a","keys":"b","restoring":true,"revisionOffset":0}"#;
    for (key, text) in [
        ("/coracle/format", half_done),
        ("/half/format", half_done),
        ("/coracle/objects/configmaps/default/stray", "{}"),
    ] {
        etcd.members[0].put(key, text)?;
    }
    let from = format!("--from={}", snapshot.display());
    let fleet = Fleet::start(coracle, etcd, 1, &[&from])?;
    let client = &fleet.clients[0];
    let restored = client.get(&format!("{CONFIG_MAPS}/kept"))?.body;
    ensure!(restored.meta().uid() == kept.meta().uid() && version_of(&restored) > later, "{restored}");
    answers(client, &Request::new("GET", format!("{CONFIG_MAPS}/stray")), 404)?;
    let events = events_after(client, CONFIG_MAPS, later, 1, 60)?;
    ensure!(events.len() == 1 && events[0]["object"]["code"].int() == 410, "an old watch went on: {events:?}");
    let urls = [&original.kubeconfig, &fleet.kubeconfig(0)].map(|file| {
        let config = coracle_object::json::from_slice(&std::fs::read(file).unwrap_or_default()).unwrap_or_default();
        config["clusters"][0]["cluster"]["server"].to_str()
    });
    let old_credentials = std::fs::read_to_string(&original.kubeconfig)?.replace(urls[0].as_str(), &urls[1]);
    controllers_act(&Client::from_kubeconfig(&old_credentials)?, "afterwards")?;

    fleet.etcd.members[0].put("/newer/format", r#"{"format":2}"#)?;
    fleet.etcd.members[0].put("/registry/pods/default/a", "k8s")?;
    for (flags, cause) in [
        (&*format!("--pki-dir=pki {from}"), "already holds a cluster"),
        ("--pki-dir=empty", "copy this folder from one of its servers"),
        ("--pki-dir=pki --etcd-prefix=/half", "a restore into the prefix is under way"),
        ("--pki-dir=pki --etcd-prefix=/newer", "has format 2"),
        ("--pki-dir=other --etcd-prefix=/registry", "not a Coracle cluster's"),
        ("--pki-dir=other", "made with other keys"),
        ("--pki-dir=pki --service-account-signing-key-file=other/sa.key", "made with other keys"),
        (&*format!("--pki-dir=other --etcd-prefix=/empty {from}"), "other keys than the snapshot's"),
    ] {
        refuses(coracle, &fleet, flags, cause)?;
    }
    ensure!(!fleet.processes.file("empty").exists(), "a refused server made keys");
    Ok(())
}

pub fn a_server_that_stops_hands_over_and_one_that_starts_knows_the_past(coracle: &Coracle) -> Result<()> {
    let mut fleet = Fleet::start(coracle, Etcd::start(1, &[])?, 2, &[])?;
    let leaving = fleet.leader(0)?;
    let staying = fleet.clients[1 - leaving].clone();
    let before = version_of(&staying.get(CONFIG_MAPS)?.body);
    fleet.processes.terminate(fleet.servers[leaving].name)?;
    ensure!(fleet.leader(1 - leaving).ok() != Some(leaving), "the Lease was not given up");
    staying.expect(&post(CONFIG_MAPS, named("brief")))?;
    staying.expect(&delete(CONFIG_MAPS, "brief"))?;
    controllers_act(&staying, "afterwards")?;

    fleet.run(leaving)?;
    fleet.wait_until_ready()?;
    let events = events_after(&fleet.clients[leaving], CONFIG_MAPS, before, 2, 60)?;
    let kinds: Vec<_> = events.iter().map(|event| event["type"].str()).collect();
    ensure!(kinds == ["ADDED", "DELETED"], "the new server sent {events:?}");
    Ok(())
}

pub fn a_new_leader_keeps_the_nodes_that_a_later_server_asked_for(coracle: &Coracle) -> Result<()> {
    let mut fleet = Fleet::start(coracle, Etcd::start(1, &[])?, 2, &["--nodes=1"])?;
    let leaving = fleet.leader(0)?;
    let (staying, kubeconfig) = (fleet.clients[1 - leaving].clone(), fleet.processes.file("later"));
    let mut later = fleet.etcd.up(coracle, fleet.etcd.members.iter().map(|member| member.port));
    later.current_dir(fleet.processes.file("")).args(["--pki-dir=pki", "--port=0", "--nodes=2", "--kubeconfig=later"]);
    fleet.processes.spawn("later", &mut later)?;
    fleet.processes.wait_for("the later server", || kubeconfig.exists())?;
    fleet.processes.terminate("later")?;
    fleet.processes.terminate(fleet.servers[leaving].name)?;
    let has_node = || staying.get("/api/v1/nodes/coracle-2").is_ok_and(|reply| reply.is_success());
    fleet.processes.wait_for("the second node", has_node)
}

pub fn a_restored_clock_stays_ahead_on_every_server(coracle: &Coracle) -> Result<()> {
    let original = coracle.start(&["--ephemeral", "--nodes=0"])?;
    original.client.expect(&post("/coracle/v1/clock/advance", value!({ "duration": "30d" })))?;
    let advanced = original.client.expect(&post(CONFIG_MAPS, named("before")))?.meta().created();
    let snapshot = original.scratch("snapshot");
    let mut save = Command::new(coracle.path());
    shell::output(save.args(["snapshot", "save"]).arg(&snapshot).env("KUBECONFIG", &original.kubeconfig))?;

    let mut fleet = Fleet::start(coracle, Etcd::start(1, &[])?, 1, &[&format!("--from={}", snapshot.display())])?;
    let mut later = fleet.etcd.up(coracle, fleet.etcd.members.iter().map(|member| member.port));
    later.current_dir(fleet.processes.file("")).args(["--pki-dir=pki", "--port=0", "--kubeconfig=later"]);
    fleet.processes.spawn("later", &mut later)?;
    let kubeconfig = fleet.processes.file("later");
    fleet.processes.wait_for("the later server", || kubeconfig.exists())?;
    for (client, name) in [(&fleet.clients[0], "first"), (&Client::from_file(&kubeconfig)?, "later")] {
        let created = client.expect(&post(CONFIG_MAPS, named(name)))?.meta().created();
        ensure!(created >= advanced, "the {name} server's clock went back to {created}");
    }
    Ok(())
}
