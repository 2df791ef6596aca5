//! What `check` and `why` ask about a few objects, beyond what a scan reads.

use coracle_object::{GroupResource, Str, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Reference;

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    /// By UID, the `data` and `binaryData` of Secrets and ConfigMaps: the needed keys, with stand-ins for values.
    pub keys: FxHashMap<Str, Value>,
    /// What is missing, and Coracle takes as made.
    pub made: FxHashSet<Lack>,
    /// The Services that Coracle calls elsewhere, as `NAMESPACE/NAME`.
    pub routed: FxHashSet<Str>,
    /// By an object's UID, its Warning Events, the latest last.
    pub events: FxHashMap<Str, Vec<Value>>,
    /// What could not be asked.
    pub warnings: Vec<String>,
}

/// Resource, namespace, name, and perhaps a key.
pub(crate) type Lack = (GroupResource, Str, Str, Option<Str>);

impl Facts {
    pub fn is_made(&self, missing: &Reference) -> bool {
        self.made.contains(&missing.lack())
    }

    pub fn is_routed(&self, namespace: &str, service: &str) -> bool {
        self.routed.contains(format!("{namespace}/{service}").as_str())
    }

    /// An object's latest Warning Event with one of these reasons.
    pub fn event(&self, uid: &str, reasons: &[&str]) -> Option<&Value> {
        self.events_of(uid).find(|event| reasons.contains(&event["reason"].str()))
    }

    /// The latest first.
    pub fn events_of<'a>(&'a self, uid: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.events.get(uid).into_iter().flatten().rev()
    }
}
