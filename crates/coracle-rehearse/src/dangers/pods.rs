//! Pods that are replaced, and new ones that do not come up. Each workload is named once.

use std::collections::BTreeMap;

use coracle_explain::words::count;
use coracle_object::pods::has_finished;
use coracle_object::resources::{EVENTS, NAMESPACES, PODS};
use coracle_object::{Value, conditions};
use rustc_hash::FxHashMap;

use crate::record::{Life, Record};
use crate::{Danger, Name, Risk};

/// By UID, the latest Warning Event about an object, and the place of its write.
type Warnings<'a> = FxHashMap<&'a str, (&'a Value, usize)>;

#[derive(Default)]
struct Tally<'a> {
    /// Pods that were running.
    stopped: Vec<&'a Value>,
    made: Vec<&'a Value>,
    with_new_image: usize,
}

pub(super) fn dangers(record: &Record) -> Vec<Danger> {
    let mut tallies = BTreeMap::<Name, Tally>::new();
    for life in record.lives_of(&PODS).filter(|life| !record.is_routine(&PODS, life.last, false)) {
        let tally = tallies.entry(Name::of(record.workload_of(life.last))).or_default();
        let running = life.before.filter(|pod| pod["status"]["phase"] == "Running" && !pod.meta().is_terminating());
        match (running, record.after.staying(life.last.meta().uid())) {
            (Some(pod), None) => tally.stopped.push(pod),
            (Some(before), Some(after)) => tally.with_new_image += usize::from(!images(before).eq(images(after))),
            (None, Some(pod)) if life.before.is_none() => tally.made.push(pod),
            _ => {}
        }
    }
    let events = record.lives_of(&EVENTS).filter(|life| life.last["type"] == "Warning");
    let warnings: Warnings =
        events.map(|life| (life.last["involvedObject"]["uid"].str(), (life.last, last_write(life)))).collect();

    let mut dangers = refused_creations(record, &warnings);
    for (object, tally) in tallies {
        let mut add = |risk, message| dangers.push(Danger { risk, object: object.clone(), message });
        let is_a_pod = object.kind == "Pod";
        let pods = |number: usize, words: &str| {
            if is_a_pod { words.to_owned() } else { format!("has {} that {words}", count(number, "Pod")) }
        };
        let restarted = tally.stopped.len().min(tally.made.len()) + tally.with_new_image;
        if restarted > 0 {
            add(
                Risk::Restart,
                if is_a_pod { "restarts".to_owned() } else { format!("restarts {}", count(restarted, "Pod")) },
            );
        } else if let Some(words) = tally.stopped.first().filter(|_| is_a_pod).and_then(|pod| abandonment(pod, record))
        {
            add(Risk::Restart, words);
        } else if tally.stopped.first().is_some_and(|pod| suits_no_node(record.workload_of(pod))) {
            add(Risk::Restart, format!("loses {}, and no node suits it any more", count(tally.stopped.len(), "Pod")));
        }
        let waiting = tally
            .made
            .iter()
            .filter(|pod| !conditions::is_true(&pod["status"], "Ready") && pod["status"]["phase"] != "Succeeded");
        let (unbound, bound): (Vec<&Value>, Vec<&Value>) =
            waiting.partition(|pod| pod["spec"]["nodeName"].is_null() && !has_finished(pod));
        if let Some(pod) = unbound.first() {
            add(Risk::Unschedulable, format!("{}: {}", pods(unbound.len(), "cannot be scheduled"), why_unbound(pod)));
        }
        if let Some(pod) = bound.first() {
            add(
                Risk::WouldNotStart,
                format!("{}: {}", pods(bound.len(), "would not start"), why_unready(pod, &warnings)),
            );
        }
    }
    dangers
}

fn suits_no_node(workload: &Value) -> bool {
    workload["kind"] == "DaemonSet" && workload["status"]["desiredNumberScheduled"].int() == 0
}

fn last_write(life: &Life) -> usize {
    life.writes.last().copied().unwrap_or_default()
}

fn images(pod: &Value) -> impl Iterator<Item = &Value> {
    pod["spec"]["containers"].items().iter().map(|container| &container["image"])
}

/// For a Pod without a built-in workload, unless it goes with its namespace or its owner.
fn abandonment(pod: &Value, record: &Record) -> Option<String> {
    let namespace = record.after.get(&NAMESPACES, "", pod.meta().namespace());
    namespace.filter(|namespace| !namespace.meta().is_terminating())?;
    let Some(owner) = pod.meta().controller() else { return Some("is stopped, and nothing replaces it".to_owned()) };
    let is_owner_deleted = record.find(owner.uid()).is_some() && record.after.staying(owner.uid()).is_none();
    let words = format!("is stopped, and {}/{} would have to replace it", owner.kind(), owner.name());
    (!is_owner_deleted).then_some(words)
}

fn why_unbound(pod: &Value) -> String {
    let message = conditions::find(&pod["status"], "PodScheduled")["message"].as_str();
    // What follows the reasons tells only that no remedy was found.
    let reasons = |message: &str| {
        let ends = [" no new claims to deallocate", " preemption: "].map(|remedy| message.find(remedy));
        message[..ends.into_iter().flatten().min().unwrap_or(message.len())].to_owned()
    };
    message
        .map(reasons)
        .unwrap_or_else(|| format!("it waits for {}, which is not run here", pod["spec"]["schedulerName"].str()))
}

fn why_unready(pod: &Value, warnings: &Warnings) -> String {
    let status = &pod["status"];
    let containers = ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|list| status[list].items());
    let told = containers.map(|container| container.at("state.waiting.message")).chain([&status["message"]]);
    let event = warnings.get(pod.meta().uid()).map(|(event, _)| &event["message"]);
    let mut messages = told.chain(event).chain([&conditions::find(status, "Ready")["message"]]);
    messages.find_map(Value::as_str).unwrap_or("it is not ready").to_owned()
}

/// Owners whose last try at a Pod was refused, as by a quota or by Pod security.
fn refused_creations(record: &Record, warnings: &Warnings) -> Vec<Danger> {
    let made = record.lives_of(&PODS).filter(|life| life.before.is_none());
    let made: FxHashMap<_, _> =
        made.filter_map(|life| Some((life.last.meta().controller()?.uid(), life.writes[0]))).collect();
    let refused = warnings.iter().filter(|(_, (event, _))| event["reason"] == "FailedCreate");
    let danger = |(uid, (event, place)): (&&str, &(&Value, usize))| {
        let owner = record.after.staying(uid)?;
        let is_still_so = match owner["kind"] == "ReplicaSet" {
            true => conditions::is_true(&owner["status"], "ReplicaFailure"),
            false => made.get(uid).is_none_or(|made| made < place),
        };
        let words = format!("cannot create its Pods: {}", event["message"].str().rsplit("Error creating: ").next()?);
        is_still_so.then(|| Risk::WouldNotStart.of(record.workload_of(owner), words))
    };
    refused.filter_map(danger).collect()
}
