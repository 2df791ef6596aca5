//! Clients that treat a few ConfigMaps as registers, and the check that what they saw is linearizable.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use coracle_object::{Str, Value, value};
use coracle_parity::{Client, Request};

use super::super::{CONFIG_MAPS, delete, post, version_of};
use super::rest;
use crate::shell;

const KEYS: usize = 4;

/// No text is written twice, so a text stands for its resourceVersion.
pub struct Operation {
    client: usize,
    key: String,
    verb: &'static str,
    /// What it wrote, or what it read.
    text: Str,
    /// What an update replaces.
    expected: Str,
    /// `None` if nobody knows what came of it.
    code: Option<u16>,
    version: u64,
    times: [Duration; 2],
}

pub fn work(clients: &[Client], client: usize, began: Instant, is_over: &AtomicBool) -> Vec<Operation> {
    let (mut random, mut history) = (fastrand::Rng::with_seed(client as u64), Vec::new());
    let mut seen = vec![Value::Null; KEYS];
    while !is_over.load(Ordering::Relaxed) {
        let index = random.usize(..KEYS);
        let (key, text) = (format!("register-{index}"), Str::from(format!("{client}-{}", history.len())));
        let path = format!("{CONFIG_MAPS}/{key}");
        let mut object = value!({ "metadata": { "name": &key }, "data": { "text": &text } });
        let (verb, request) = match random.usize(..10) {
            0..2 => ("create", post(CONFIG_MAPS, object)),
            2..4 => ("patch", Request::new("PATCH", path).json(&object)),
            4..6 if seen[index].is_set() => {
                object.set_at("metadata.resourceVersion", seen[index].meta().resource_version());
                ("update", Request::new("PUT", path).json(&object))
            }
            6 => ("delete", delete(CONFIG_MAPS, &key)),
            7 => ("list", Request::new("GET", CONFIG_MAPS)),
            _ => ("get", Request::new("GET", path)),
        };
        // Half of the clients keep to one server each, so that some go on while the others wait for a victim.
        let server = if client < clients.len() { client } else { random.usize(..clients.len()) };
        let called = began.elapsed();
        let reply = clients[server].send(&request).ok().filter(|reply| reply.code != 504);
        let (times, mut code) = ([called, began.elapsed()], reply.as_ref().map(|reply| reply.code));
        let mut object = reply.map(|reply| reply.body).unwrap_or_default();
        if (verb, code) == ("list", Some(200)) {
            object = object["items"].items().iter().find(|item| item.meta().name() == key).cloned().unwrap_or_default();
            code = Some(if object.is_set() { 200 } else { 404 });
        }
        let (verb, text) =
            if request.method == "GET" { ("get", object.at("data.text").to_str()) } else { (verb, text) };
        let (expected, version) = (seen[index].at("data.text").to_str(), version_of(&object));
        history.push(Operation { client, key, verb, text, expected, code, version, times });
        if object["data"].is_set() {
            seen[index] = object;
        }
        rest(times[1] - times[0]);
    }
    history
}

pub fn build_checker() -> Result<PathBuf> {
    let (source, program) =
        (shell::root().join("interop/linearizable"), shell::root().join("target/interop/linearizable"));
    shell::output(Command::new("go").current_dir(source).args(["build", "-o"]).arg(&program)).map(|_| program)
}

/// A write with no answer had taken effect once any client was shown its version or a later one. Without that bound,
/// the checker would try it in every later place.
fn first_sight(history: &[Operation], version: u64) -> Option<Duration> {
    let shown = history.iter().filter(|other| matches!(other.code, Some(200 | 201)) && other.version >= version);
    shown.map(|other| other.times[1]).min()
}

/// `events` are what the watchers saw, which tells what came of a write that got no answer.
pub fn check(checker: &Path, history: &[Operation], events: &[Value], file: &Path) -> Result<String> {
    let stored = events.iter().filter(|event| event["type"] != "DELETED").map(|event| &event["object"]);
    let stored: BTreeMap<_, _> = stored.map(|object| (object.at("data.text").str(), version_of(object))).collect();
    let (mut checked, mut verbs) = (Vec::new(), BTreeSet::new());
    for Operation { client, key, verb, text, expected, code, version, times } in history {
        let stored_at = stored.get(text.as_str()).filter(|_| !text.is_empty());
        let outcome = match (*verb, *code) {
            ("delete", Some(200)) => "done",
            (_, Some(200 | 201)) => {
                ensure!(stored_at == Some(version), "the watchers missed {text}, which was at version {version}");
                verbs.insert(*verb);
                "done"
            }
            (_, Some(code)) if stored_at.is_some() => anyhow::bail!("{text} was refused with {code}, and stored"),
            (_, Some(404)) => "missing",
            (_, Some(409)) => "conflict",
            ("delete", None) => "unknown",
            (_, None) if stored_at.is_some() => "done",
            (_, None | Some(500 | 503)) => continue,
            (_, Some(code)) => anyhow::bail!("a {verb} was answered with {code}"),
        };
        let ended = if code.is_some() { Some(times[1]) } else { stored_at.and_then(|at| first_sight(history, *at)) };
        let nanoseconds = |time: Duration| time.as_nanos() as i64;
        checked.push(value!({
            "client": *client as i64, "key": key, "verb": *verb, "text": text, "expected": expected, "outcome": outcome,
            "called": nanoseconds(times[0]), "returned": ended.map_or(i64::MAX, nanoseconds),
        }));
    }
    ensure!(verbs.len() == 4, "only {verbs:?} ever succeeded");
    let (count, unanswered) = (checked.len(), history.iter().filter(|operation| operation.code.is_none()).count());
    std::fs::write(file, Value::from(checked).to_string())?;
    shell::output(Command::new(checker).arg(file).arg(checker.with_extension("html")))?;
    Ok(format!("{count} operations are linearizable; {unanswered} got no answer"))
}
