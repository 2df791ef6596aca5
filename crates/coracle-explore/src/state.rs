//! A cluster's objects at one moment, with who made them and what has become of others on the way.
//!
//! `fields` reduces an object to what can be compared between runs, `names` tells which objects of two runs
//! correspond, `differences` compares, and `masks` hides what clean runs differ in too.

mod differences;
mod fields;
mod masks;
mod names;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use coracle_object::resources::PVCS;
use coracle_object::{GroupResource, Key, Value};

pub use self::differences::{Change, Difference, differences};
pub use self::fields::{Fields, Path, changed_paths, comparable, differing, is_same_but_for_digits, show_path};
pub use self::masks::Masks;
pub use self::names::{Names, without_generated_part};
use crate::record::{Actor, Write};

/// Whose objects stand in for another controller's.
pub const OTHER_CONTROLLER: &str = "another-controller";

/// An object's resource and name. In the name, `*` may stand for a part that differs from run to run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub resource: GroupResource,
    pub key: Key,
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource, self.key)
    }
}

#[derive(Clone)]
pub struct Object {
    /// As [`without_generated_part`] gives it.
    pub id: Id,
    pub value: Value,
    pub is_custom: bool,
    /// `None` if it was there before the run.
    pub creator: Option<Actor>,
    /// The step in which it was created.
    pub born: usize,
    pub is_sample: bool,
    pub is_written_by_operator: bool,
    fields: Arc<OnceLock<Fields>>,
}

impl Object {
    pub fn new(id: &Id, value: Value, is_custom: bool) -> Object {
        Object {
            id: without_generated_part(id, &value),
            value,
            is_custom,
            creator: None,
            born: 0,
            is_sample: false,
            is_written_by_operator: false,
            fields: Arc::default(),
        }
    }

    /// What the built-in controllers make follows from the rest, and from history. Claims are the exception, since
    /// they hold data and outlive what made them.
    pub fn is_judged(&self) -> bool {
        self.is_sample || self.is_written_by_operator || self.id.resource == PVCS
    }

    pub fn fields(&self) -> &Fields {
        let only_outline = self.creator == Some(Actor::Cluster);
        self.fields.get_or_init(|| comparable(&self.value, self.is_custom, only_outline))
    }
}

#[derive(Clone, Default)]
pub struct State {
    /// By their true names.
    pub objects: BTreeMap<Id, Object>,
    /// What the operator has created for owners that were alive.
    pub created: Vec<Object>,
    /// What it has deleted that had been at rest, and whose owner was alive.
    pub deleted: Vec<Object>,
    /// What it has taken from another controller, and how.
    pub taken: Vec<(Id, String)>,
}

impl State {
    pub fn judged(&self) -> impl Iterator<Item = (&Id, &Object)> {
        self.objects.iter().filter(|(_, object)| object.is_judged())
    }

    pub fn with_uid(&self, uid: &str) -> Option<&Object> {
        self.objects.values().find(|object| object.value.meta().uid() == uid)
    }

    pub fn apply(&mut self, write: &Write, stage: usize) {
        if write.actor == Actor::Operator {
            self.tally(write, stage);
        }
        match (&write.new, self.objects.get_mut(&write.id)) {
            (None, _) => drop(self.objects.remove(&write.id)),
            (Some(new), Some(object)) if object.value.meta().uid() == new.meta().uid() => {
                object.value = new.clone();
                object.fields = Arc::default();
            }
            (Some(new), _) => {
                self.objects.insert(write.id.clone(), Object::new(&write.id, new.clone(), write.is_custom));
            }
        }
    }

    /// Notes who has had a hand in the object.
    pub fn credit(&mut self, write: &Write, stage: usize) {
        let Some(object) = self.objects.get_mut(&write.id) else { return };
        if write.old.is_none() {
            object.creator = Some(write.actor);
            object.born = stage;
        }
        object.is_sample |= write.actor == Actor::Story;
        object.is_written_by_operator |= write.actor == Actor::Operator;
    }

    fn tally(&mut self, write: &Write, stage: usize) {
        let is_alive = |uid: &str| self.with_uid(uid).is_some_and(|owner| !owner.value.meta().is_terminating());
        let is_wanted = write.object().meta().owners().all(|owner| is_alive(owner.uid()));
        if is_wanted && write.old.is_none() {
            self.created.push(Object::new(&write.id, write.object().clone(), write.is_custom));
        } else if is_wanted && write.deletes() {
            let rested = self.objects.get(&write.id).filter(|object| object.born < stage);
            self.deleted.extend(rested.cloned());
        }
        if let Some(how) = self.how_taken(write) {
            self.taken.push((without_generated_part(&write.id, write.object()), how));
        }
    }

    /// An operator may hand an object from one of its own owners to another, and may delete what others control.
    fn how_taken(&self, write: &Write) -> Option<String> {
        let reference = write.old.as_ref()?.meta().controller()?;
        let owner = self.with_uid(reference.uid())?;
        if owner.is_written_by_operator || owner.is_sample || owner.value.meta().is_terminating() {
            return None;
        }
        let owner_name = format!("{} {}", reference.kind(), reference.name());
        if write.deletes() && reference.name() == OTHER_CONTROLLER {
            return Some(format!("was deleted, though {owner_name} controls it"));
        }
        let successor = write.new.as_ref()?.meta().controller().filter(|new| new.uid() != reference.uid())?;
        Some(format!("was taken from {owner_name} for {} {}", successor.kind(), successor.name()))
    }
}
