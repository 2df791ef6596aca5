//! Takes steps and fields out of a sequence while its difference stays.

use anyhow::Result;
use coracle_object::Value;

use super::lab::Lab;
use super::play;
use super::step::Step;
use super::subject::Subject;
use super::webhooks::UNSEEN;
use crate::differ::difference::Difference;

/// Each probe plays the whole sequence on both servers.
const MAX_PROBES: usize = 40;

pub fn shrink(lab: &Lab, subject: &Subject, steps: &[Step], found: &Difference) -> Result<(Vec<Step>, Difference)> {
    let (mut steps, mut difference, mut needed) = (steps.to_vec(), found.clone(), 0);
    for _ in 0..MAX_PROBES {
        let Some(smaller) = reductions(&steps).into_iter().nth(needed) else { break };
        let outcome = play::batch(lab, subject, &[&smaller])?.pop().and_then(|outcome| outcome.difference);
        match outcome.filter(|(_, again)| again.cause == found.cause) {
            Some((last, again)) => (steps, difference) = (smaller[..=last].to_vec(), again),
            None => needed += 1,
        }
    }
    Ok((steps, difference))
}

/// The sequence without webhooks, then without one step, and then without one field in any body, the shallow ones first.
fn reductions(steps: &[Step]) -> Vec<Vec<Step>> {
    let mut found = vec![steps.iter().map(|step| Step { user: UNSEEN, ..step.clone() }).collect()];
    found.extend((0..steps.len()).map(|index| [&steps[..index], &steps[index + 1..]].concat()));
    let mut paths = Vec::new();
    steps.iter().for_each(|step| add_paths(&step.body, &mut Vec::new(), &mut paths));
    paths.sort_by_key(|path| (path.len(), path.clone()));
    paths.dedup();
    for path in paths {
        found.push(steps.iter().map(|step| Step { body: without(&step.body, &path), ..step.clone() }).collect());
    }
    found.retain(|smaller: &Vec<Step>| smaller != steps);
    found
}

/// A path leads through every item of a list.
fn add_paths<'a>(value: &'a Value, above: &mut Vec<&'a str>, paths: &mut Vec<Vec<&'a str>>) {
    value.items().iter().for_each(|item| add_paths(item, above, paths));
    for (key, child) in value.map().iter() {
        above.push(key);
        if !matches!(above[..], ["apiVersion" | "kind" | "metadata" | "op" | "path" | "value"] | [.., "name"]) {
            paths.push(above.clone());
        }
        add_paths(child, above, paths);
        above.pop();
    }
}

fn without(value: &Value, path: &[&str]) -> Value {
    let mut copy = value.clone();
    match (value, path) {
        (Value::List(items), _) => return items.iter().map(|item| without(item, path)).collect(),
        (Value::Map(_), [last]) => drop(copy.remove(last)),
        (Value::Map(_), [first, rest @ ..]) => copy.edit(first, |child| *child = without(child, rest)),
        _ => {}
    }
    copy
}
