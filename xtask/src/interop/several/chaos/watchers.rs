//! Watchers that move from server to server, and the check that none missed or reordered an event.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::Client;

use super::super::{CONFIG_MAPS, PATIENCE, SERVICES, comes_through, events_after, named, post, version_of};

const LAST: &str = "the-end";
const EVENTS_PER_SERVER: usize = 200;

/// Writes the objects at which the watchers stop.
pub fn announce_end(client: &Client) -> Result<()> {
    comes_through(client, &post(CONFIG_MAPS, named(LAST)))?;
    let spec = value!({ "type": "ExternalName", "externalName": "example.com" });
    comes_through(client, &post(SERVICES, value!({ "metadata": { "name": LAST }, "spec": spec })))
}

/// It never lists again: after an error, the next server must go on from the same version.
pub fn follow(
    clients: &[Client],
    first: usize,
    path: &str,
    start: u64,
    is_abandoned: &AtomicBool,
) -> Result<Vec<Value>> {
    let (mut events, mut heard) = (Vec::<Value>::new(), Instant::now());
    for client in clients.iter().cycle().skip(first).take_while(|_| !is_abandoned.load(Ordering::Relaxed)) {
        let version = events.last().map_or(start, |last| version_of(&last["object"]));
        let batch = events_after(client, path, version, EVENTS_PER_SERVER, 1).unwrap_or_default();
        for event in batch.into_iter().take_while(|event| event["type"] != "ERROR") {
            let is_last = event["object"].meta().name() == LAST;
            events.push(event);
            heard = Instant::now();
            if is_last {
                return Ok(events);
            }
        }
        ensure!(heard.elapsed() < PATIENCE, "no server goes on with the watch of {path} from {version}");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(events)
}

/// The events, if every watcher saw the same ones, in order, and they lead from the `first` list to a last one.
pub fn agreed(seen: [Result<Vec<Value>>; 3], client: &Client, path: &str, first: &Value) -> Result<Vec<Value>> {
    let [events, second, third] = seen;
    let events = events?;
    for other in [second?, third?] {
        let difference = events.iter().zip(&other).find(|(one, other)| one != other);
        ensure!(events == other, "the watchers of {path} saw different events: {difference:?}");
    }
    let mut objects: BTreeMap<_, _> = first["items"].items().iter().map(|item| (item.meta().name(), item)).collect();
    let mut version = version_of(first);
    for event in &events {
        let (kind, object) = (event["type"].str(), &event["object"]);
        ensure!(version_of(object) > version, "an event came after version {version}: {event}");
        version = version_of(object);
        let name = object.meta().name();
        let before = if kind == "DELETED" { objects.remove(name) } else { objects.insert(name, object) };
        let follows = match (kind, before) {
            ("ADDED", None) => true,
            ("MODIFIED", Some(before)) => before.meta().uid() == object.meta().uid(),
            ("DELETED", Some(before)) => before.meta().uid() == object.meta().uid() && before["data"] == object["data"],
            _ => false,
        };
        ensure!(follows, "an event is missing between {before:?} and {event}");
    }
    let list = client.get(&format!("{path}?resourceVersion={version}&resourceVersionMatch=Exact"))?.body;
    let listed: Vec<_> = list["items"].items().iter().map(version_of).collect();
    let watched: Vec<_> = objects.into_values().map(version_of).collect();
    ensure!(listed == watched, "{path} has the versions {listed:?}, and its events led to {watched:?}");
    Ok(events)
}
