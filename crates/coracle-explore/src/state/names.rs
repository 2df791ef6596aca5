//! Which objects of two runs correspond, when their names hold something random.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use coracle_object::{Key, Value, wildcard};
use regex::Regex;

use super::{Id, State};

const SEPARATORS: [char; 4] = ['-', '.', '/', ':'];

/// With `*` for what the server added to a `generateName`, and for a number that is long enough to be a time.
pub fn without_generated_part(id: &Id, object: &Value) -> Id {
    static LONG_NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]{6,}").expect("a constant pattern"));
    let prefix = object.meta().generate_name();
    // A StatefulSet's Pods have a `generateName` too, and end in their ordinal.
    let is_generated = !prefix.is_empty() && id.key.name().len() == prefix.len().min(58) + 5;
    let name = match is_generated {
        true => format!("{}*", id.key.name().get(..prefix.len().min(58)).unwrap_or(prefix)),
        false => LONG_NUMBER.replace_all(id.key.name(), "*").into_owned(),
    };
    Id { resource: id.resource.clone(), key: Key::new(id.key.namespace(), &name) }
}

/// The names that the operator makes up itself, as clean runs have shown them.
#[derive(Clone, Default)]
pub struct Names {
    stable: BTreeSet<Id>,
    patterns: BTreeSet<Id>,
}

impl Names {
    /// From two states that should be alike.
    pub fn learn(&mut self, one: &State, other: &State) {
        let [one, other] = [one, other].map(|state| state.judged().map(|(_, it)| &it.id).collect::<BTreeSet<_>>());
        self.stable.extend(one.intersection(&other).map(|id| (*id).clone()));
        for id in one.difference(&other) {
            let counterparts = other.difference(&one).filter(|other| other.resource == id.resource);
            let shared: BTreeSet<_> = counterparts.flat_map(|other| other.key.as_str().split(SEPARATORS)).collect();
            if shared.is_empty() {
                continue;
            }
            let generalize = |part: &str| {
                let word = part.trim_end_matches(SEPARATORS);
                if shared.contains(word) { part.to_owned() } else { format!("*{}", &part[word.len()..]) }
            };
            let pattern: String = id.key.as_str().split_inclusive(SEPARATORS).map(generalize).collect();
            self.patterns.insert(Id { resource: id.resource.clone(), key: Key::parse(&pattern) });
        }
    }

    /// The name that the object has in every run.
    pub fn of(&self, id: &Id) -> Id {
        let fits =
            |pattern: &&Id| pattern.resource == id.resource && wildcard::matches(pattern.key.as_str(), id.key.as_str());
        self.patterns.iter().find(fits).filter(|_| !self.stable.contains(id)).unwrap_or(id).clone()
    }
}
