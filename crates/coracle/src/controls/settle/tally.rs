//! What keeps changing, and who writes it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use coracle_api::Written;
use coracle_object::{GroupResource, Key, Str, Value};
use coracle_store::Change;
use tokio::time::Instant;

const MOST_REMEMBERED: usize = 10_000;
const MOST_SHOWN: usize = 8;
const MOST_WRITERS: usize = 5;

#[derive(Default)]
pub struct Tally {
    first_write: Option<Instant>,
    entries: HashMap<(GroupResource, Key), Entry>,
}

#[derive(Default)]
struct Entry {
    writes: u64,
    latest: Option<(Instant, Change)>,
    /// Users, and their field managers.
    writers: BTreeSet<(Str, Str)>,
}

impl Tally {
    pub fn count(&mut self, change: &Change) {
        let now = Instant::now();
        self.first_write.get_or_insert(now);
        let entry = self.entry(change);
        entry.writes += 1;
        entry.latest = Some((now, change.clone()));
    }

    pub fn attribute(&mut self, written: Written) {
        let writers = &mut self.entry(&written.change).writers;
        writers.extend((writers.len() < MOST_WRITERS).then_some((written.user, written.manager)));
    }

    /// Objects that come and go under generated names count as one.
    fn entry(&mut self, change: &Change) -> &mut Entry {
        if self.entries.len() >= MOST_REMEMBERED {
            let mut counts: Vec<_> = self.entries.values().map(|entry| entry.writes).collect();
            let median = *counts.select_nth_unstable(MOST_REMEMBERED / 2).1;
            self.entries.retain(|_, entry| entry.writes > median);
        }
        let key = match (&change.previous, &change.new) {
            (None, Some(object)) | (Some(object), None) if !object.meta().generate_name().is_empty() => {
                Key::new(change.key.namespace(), &format!("{}*", object.meta().generate_name()))
            }
            _ => change.key.clone(),
        };
        self.entries.entry((change.resource.clone(), key)).or_default()
    }

    /// What was still being written in the latter half of the wait comes first, and then what was written most.
    pub fn describe(&self) -> Vec<String> {
        let halfway = self.first_write.map(|first| first + first.elapsed() / 2);
        let written = self.entries.iter().filter_map(|(subject, entry)| Some((subject, entry, entry.latest.as_ref()?)));
        let mut written: Vec<_> = written.collect();
        written.sort_by_key(|(subject, entry, (time, _))| (Some(*time) < halfway, Reverse(entry.writes), *subject));
        let line = |((resource, key), entry, (_, latest)): &(&(GroupResource, Key), &Entry, &(Instant, Change))| {
            let times = if entry.writes == 1 { "once".to_owned() } else { format!("{} times", entry.writes) };
            format!("{resource} {key} was written {times} by {}; last {}", entry.who(), what(latest))
        };
        let more = written.len().checked_sub(MOST_SHOWN).filter(|more| *more > 0);
        let more = more.map(|more| format!("{more} more objects were written"));
        written.iter().take(MOST_SHOWN).map(line).chain(more).collect()
    }
}

impl Entry {
    fn who(&self) -> String {
        let name = |(user, manager): &(Str, Str)| match manager.is_empty() {
            true => user.to_string(),
            false => format!("{user} ({manager})"),
        };
        let names: Vec<_> = self.writers.iter().map(name).collect();
        if names.is_empty() { "another server, or this one itself".to_owned() } else { names.join(" and ") }
    }
}

fn what(change: &Change) -> String {
    match (&change.previous, &change.new) {
        (None, _) => "created".to_owned(),
        (_, None) => "deleted".to_owned(),
        (Some(old), Some(new)) => {
            let path = difference(&old.value, &new.value).unwrap_or_else(|| ".metadata.managedFields".to_owned());
            format!("changed at {path}")
        }
    }
}

/// The path of the first field that differs, but for those that change with any write.
fn difference(old: &Value, new: &Value) -> Option<String> {
    if old == new {
        return None;
    } else if old.as_map().is_none() || new.as_map().is_none() {
        return Some(String::new());
    }
    let keys = new.map().keys().chain(old.map().keys());
    keys.filter(|key| !["resourceVersion", "managedFields", "generation"].contains(&key.as_str()))
        .find_map(|key| Some(format!(".{key}{}", difference(&old[key], &new[key])?)))
}
