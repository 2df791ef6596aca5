//! etcd away, compacted, full or replaced.

use anyhow::{Result, ensure};
use coracle_object::text::to_base64;
use coracle_object::value;
use coracle_parity::Request;

use super::*;
use crate::cluster::{Coracle, Etcd, Fleet};

pub fn a_server_that_was_compacted_away_tells_the_truth_and_recovers(coracle: &Coracle) -> Result<()> {
    let mut fleet = Fleet::start(coracle, Etcd::start(1, &[])?, 2, &[])?;
    // The leader is the one cut off, so that its controllers have a gap to survive.
    let away = fleet.leader(0)?;
    let (cut_off, other) = (fleet.clients[away].clone(), fleet.clients[1 - away].clone());
    let before = version_of(&cut_off.expect(&post(CONFIG_MAPS, named("doomed")))?);
    let watcher = cut_off.clone();
    let watcher = std::thread::spawn(move || events_after(&watcher, CONFIG_MAPS, before, 1, 60));

    fleet.servers[away].cable.set_cut(true);
    answers(&cut_off, &Request::new("GET", "/readyz"), 500)?;
    answers(&cut_off, &Request::new("GET", "/livez"), 200)?;
    answers(&cut_off, &Request::new("GET", format!("{CONFIG_MAPS}?resourceVersion=0")), 200)?;
    let has_let_go = |reply: &Reply| reply.body.str().contains("https://127.0.0.1");
    comes_to(&cut_off, "/readyz/etcd", "the server to let go of its member", has_let_go)?;
    other.expect(&delete(CONFIG_MAPS, "doomed"))?;
    let owner = other.expect(&post(CONFIG_MAPS, named("owner")))?;
    let reference = value!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.meta().uid() });
    other.expect(&post(CONFIG_MAPS, value!({ "metadata": { "name": "owned", "ownerReferences": [reference] } })))?;
    // The owner is now newer than its dependent, which a collector that saw them in that order would delete.
    other.expect(&Request::new("PATCH", format!("{CONFIG_MAPS}/owner")).json(&value!({ "data": { "a": "b" } })))?;
    fleet.etcd.members[0].compact()?;
    fleet.servers[away].cable.set_cut(false);

    let events = watcher.join().expect("the watcher does not panic")?;
    ensure!(events.len() == 1 && events[0]["object"]["code"].int() == 410, "the watch went on: {events:?}");
    fleet.wait_until_ready()?;
    answers(&cut_off, &Request::new("GET", format!("{CONFIG_MAPS}/doomed")), 404)?;
    controllers_act(&cut_off, "afterwards")?;
    answers(&cut_off, &Request::new("GET", format!("{CONFIG_MAPS}/owned")), 200)?;

    let everything = value!({ "key": to_base64("/coracle/"), "range_end": to_base64("/coracle0") });
    fleet.etcd.members[0].call("kv/deleterange", &everything)?;
    comes_to(&other, "/livez/etcd", "the loss to be noticed", |reply| {
        reply.body.str().contains("removed or replaced")
    })?;
    answers(&other, &Request::new("GET", CONFIG_MAPS), 503).map(drop)
}

pub fn history_is_compacted_and_a_full_etcd_is_read_emptied_and_used_again(coracle: &Coracle) -> Result<()> {
    let etcd = Etcd::start(1, &["--quota-backend-bytes=8388608"])?;
    let fleet = Fleet::start(coracle, etcd, 1, &["--etcd-compaction-interval=500ms"])?;
    let (client, member) = (&fleet.clients[0], &fleet.etcd.members[0]);
    let early = value!({ "key": to_base64("any"), "revision": 2 });
    let is_compacted =
        || Ok(member.call("kv/range", &early).is_err_and(|error| error.to_string().contains("compacted")));
    ensure!(wait_until(PATIENCE, is_compacted)?, "etcd was never compacted");

    let holding =
        |name: &str, text: String| post(CONFIG_MAPS, value!({ "metadata": { "name": name }, "data": { "a": text } }));
    // JSON writes each of these in six bytes, which is more than etcd takes in one request.
    answers(client, &holding("escapes", "<".repeat(400_000)), 201)?;
    let mut names = (0..100).map(|index| format!("filler-{index}"));
    let (refused, reply) = loop {
        let name = names.next().ok_or_else(|| anyhow::anyhow!("etcd never filled up"))?;
        let reply = client.send(&holding(&name, "x".repeat(500_000)))?;
        if !reply.is_success() {
            break (name, reply);
        }
    };
    let message = reply.body["message"].str();
    ensure!(
        reply.code == 500 && message.contains("database space exceeded") && message.contains("disarm"),
        "{message}"
    );
    answers(client, &Request::new("GET", format!("{CONFIG_MAPS}/{refused}")), 404)?;
    answers(client, &Request::new("GET", "/readyz"), 200)?;
    answers(client, &Request::new("DELETE", CONFIG_MAPS), 200)?;
    answers(client, &delete("/apis/rbac.authorization.k8s.io/v1/clusterroles", "view"), 200)?;

    member.compact().or_else(|error| if error.to_string().contains("compacted") { Ok(()) } else { Err(error) })?;
    member.call("maintenance/defragment", &value!({}))?;
    for alarm in member.call("maintenance/alarm", &value!({ "action": "GET" }))?["alarms"].items() {
        let disarm = value!({ "action": "DEACTIVATE", "memberID": &alarm["memberID"], "alarm": &alarm["alarm"] });
        member.call("maintenance/alarm", &disarm)?;
    }
    controllers_act(client, "afterwards")
}
