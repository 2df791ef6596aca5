//! The record of one run: every write and refusal, whoever made it, and the state at each rest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use coracle_object::{GroupResource, Str, Value};

use crate::judges::Symptom;
use crate::state::{Id, Path, State};
use crate::story::Story;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actor {
    /// The steps of the story, or the script.
    Story,
    Operator,
    /// The built-in controllers, and the server itself.
    Cluster,
}

/// A change that was committed.
#[derive(Clone)]
pub struct Write {
    pub actor: Actor,
    pub user: Str,
    pub id: Id,
    pub is_custom: bool,
    pub revision: u64,
    pub old: Option<Value>,
    pub new: Option<Value>,
    /// Known for the operator's writes.
    pub request: Option<Request>,
}

#[derive(Clone)]
pub struct Request {
    pub verb: Str,
    pub subresource: Str,
    pub is_conditional: bool,
    /// One request may make several changes.
    pub is_first_change: bool,
}

impl Write {
    /// Whether it removes or marks an object that was not on its way out before.
    pub fn deletes(&self) -> bool {
        let is_live = |object: &Option<Value>| object.as_ref().is_some_and(|it| !it.meta().is_terminating());
        is_live(&self.old) && !is_live(&self.new)
    }

    /// The object after the write, or else before it.
    pub fn object(&self) -> &Value {
        self.new.as_ref().or(self.old.as_ref()).unwrap_or(Value::null())
    }
}

#[derive(Clone)]
pub enum Event {
    Write(Box<Write>),
    /// A write of the operator's that failed.
    Refused {
        verb: Str,
        id: Id,
        code: u16,
        reason: Str,
    },
    /// What the explorer did to the operator.
    Perturbation(String),
    Note(String),
}

#[derive(Clone)]
pub struct Entry {
    /// Since the run began.
    pub at: Duration,
    /// The index of the step in whose time it fell.
    pub stage: usize,
    pub event: Event,
}

#[derive(Clone, Default)]
pub struct Record {
    /// The steps that were begun.
    pub story: Story,
    pub entries: Vec<Entry>,
    pub state: State,
    /// The state at the end of each step.
    pub rests: Vec<State>,
    /// The states that came while the run lingered after its last step.
    pub late: Vec<State>,
    pub watched: BTreeSet<GroupResource>,
    /// Those that the operator lists in a way that a server which is behind may answer.
    pub listed_from_cache: BTreeSet<GroupResource>,
    /// The fields that a timer keeps counting up.
    pub counters: BTreeSet<(Id, Path)>,
    /// The longest that the operator was idle and then still changed the outcome.
    pub longest_pause: Duration,
    /// The first entry by which the operator has surely seen that the samples are terminating.
    pub knows_of_deletion: Option<usize>,
    /// Whether the plan's perturbation has happened.
    pub has_struck: bool,
    /// What was wrong when the run ended.
    pub symptoms: Vec<Symptom>,
    /// The end of what the operator and the script printed.
    pub log: String,
    /// The latest of each object.
    pub revisions: BTreeMap<Id, u64>,
}

impl Record {
    pub fn stage(&self) -> usize {
        self.story.len().saturating_sub(1)
    }

    pub fn add(&mut self, at: Duration, event: Event) {
        let stage = self.stage();
        if let Event::Write(write) = &event {
            // Two threads may tell of their writes in the other order.
            let latest = self.revisions.entry(write.id.clone()).or_default();
            if write.revision > *latest {
                *latest = write.revision;
                self.state.apply(write, stage);
            }
            self.state.credit(write, stage);
        }
        self.entries.push(Entry { at, stage, event });
    }

    pub fn writes_in(&self, stage: usize) -> impl DoubleEndedIterator<Item = &Write> + Clone {
        self.entries.iter().filter(move |entry| entry.stage == stage).filter_map(Entry::write)
    }

    /// Whether the operator has written anything since its start.
    pub fn has_operator_acted(&self) -> bool {
        let mut later = self.entries.iter().filter(|entry| entry.stage > 0).filter_map(Entry::write);
        later.any(|write| write.actor == Actor::Operator)
    }

    /// The state before the step that is under way, or was the last.
    pub fn previous_rest(&self) -> Option<&State> {
        self.rests.get(self.stage().checked_sub(1)?)
    }
}

impl Entry {
    pub fn write(&self) -> Option<&Write> {
        match &self.event {
            Event::Write(write) => Some(write),
            _ => None,
        }
    }
}
