//! Maps and objects: stored or computed.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::{Map, Str};

use super::Val;
use crate::decl::Decl;
use crate::eval::Error;
use crate::types::{Object, Type};

#[derive(Clone)]
pub(crate) enum Dict {
    Stored(Map, Option<Arc<Decl>>),
    Computed(Arc<Entries>),
}

#[derive(Default)]
pub(crate) struct Entries {
    by_key: BTreeMap<Key, (Val, Val)>,
    weight: usize,
    /// Whether every other name leads to an empty map.
    is_open: bool,
    /// Of what was written `Name{…}`.
    type_name: Option<Str>,
}

/// Numbers of different types are one key when they are equal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Text(Str),
    Whole(i128),
    Other(&'static str, String),
}

impl Key {
    fn of(value: &Val) -> Key {
        match (value, value.as_whole()) {
            (Val::Text(text), _) => Key::Text(text.clone()),
            (_, Some(whole)) => Key::Whole(whole),
            _ => Key::Other(value.type_name(), crate::library::describe(value)),
        }
    }
}

impl Dict {
    /// Of entries with one key, the last wins unless they must be `distinct`.
    pub fn built(pairs: impl IntoIterator<Item = (Val, Val)>, distinct: bool) -> Result<Dict, Error> {
        let mut entries = Entries::default();
        for (key, value) in pairs {
            entries.weight = entries.weight.saturating_add(key.weight() + value.weight() + 16);
            if let Some((key, _)) = entries.by_key.insert(Key::of(&key), (key, value)).filter(|_| distinct) {
                return Err(format!("insert failed: key {} already exists", crate::library::describe(&key)).into());
            }
        }
        Ok(Dict::Computed(Arc::new(entries)))
    }

    /// For a map that has just been built.
    fn finish(mut self, change: impl FnOnce(&mut Entries)) -> Dict {
        if let Dict::Computed(entries) = &mut self
            && let Some(entries) = Arc::get_mut(entries)
        {
            change(entries);
        }
        self
    }

    pub fn or_empty(self) -> Dict {
        self.finish(|entries| entries.is_open = true)
    }

    pub fn of_type(self, name: &Str) -> Dict {
        self.finish(|entries| entries.type_name = Some(name.clone()))
    }

    pub fn type_name(&self) -> Option<&str> {
        if let Dict::Computed(entries) = self { entries.type_name.as_deref() } else { None }
    }

    pub fn contains(&self, key: &Val) -> bool {
        match self {
            Dict::Computed(entries) => entries.by_key.contains_key(&Key::of(key)),
            Dict::Stored(..) => self.get(key).is_some(),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Dict::Stored(map, _) => map.len(),
            Dict::Computed(entries) => entries.by_key.len(),
        }
    }

    pub fn weight(&self) -> usize {
        match self {
            Dict::Stored(map, _) => map.len() * 16,
            Dict::Computed(entries) => entries.weight,
        }
    }

    pub fn get(&self, key: &Val) -> Option<Val> {
        match (self, key) {
            (_, Val::Text(name)) => self.field(name),
            (Dict::Computed(entries), _) => entries.by_key.get(&Key::of(key)).map(|(_, value)| value.clone()),
            (Dict::Stored(..), _) => None,
        }
    }

    /// By the name that an expression uses. A field of an object that is null counts as absent.
    pub fn field(&self, name: &Str) -> Option<Val> {
        match (self, self.object()) {
            (Dict::Stored(map, _), Some(object)) => {
                let (key, decl) = object.field(name)?;
                map.get(key).filter(|value| value.is_set()).map(|value| Val::read(value, Some(decl)))
            }
            _ => self.by_key(name),
        }
    }

    /// By the key in the data, whether or not it is declared.
    pub fn by_key(&self, key: &Str) -> Option<Val> {
        match self {
            Dict::Stored(map, decl) => {
                let decl = match self.object() {
                    Some(object) => crate::decl::escape(key).and_then(|name| object.field(&name)).map(|(_, decl)| decl),
                    None => decl.as_ref().and_then(|decl| decl.element.as_ref()),
                };
                Some(Val::read(map.get(key)?, decl))
            }
            Dict::Computed(entries) => match entries.by_key.get(&Key::Text(key.clone())) {
                Some((_, value)) => Some(value.clone()),
                None => entries.is_open.then(|| Val::Map(Dict::Computed(Arc::default()))),
            },
        }
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = (Val, Val)> + '_> {
        match self {
            Dict::Stored(map, _) => {
                Box::new(map.keys().filter_map(|key| Some((Val::Text(key.clone()), self.by_key(key)?))))
            }
            Dict::Computed(entries) => Box::new(entries.by_key.values().cloned()),
        }
    }

    fn object(&self) -> Option<&Object> {
        let Dict::Stored(_, Some(decl)) = self else { return None };
        if let Type::Object(object) = &decl.ty { Some(object) } else { None }
    }
}

impl PartialEq for Dict {
    fn eq(&self, other: &Dict) -> bool {
        let counterpart = |key: &Val| if let Val::Text(key) = key { other.by_key(key) } else { other.get(key) };
        matches!((self, other), (Dict::Stored(a, _), Dict::Stored(b, _)) if a.is_same(b))
            || (self.len() == other.len() && self.iter().all(|(key, value)| Some(value) == counterpart(&key)))
    }
}
