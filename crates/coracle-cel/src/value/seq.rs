//! Lists: stored, computed, or two joined.

use std::collections::HashMap;
use std::sync::Arc;

use coracle_object::text::quote;
use coracle_object::{List, Str};

use super::Val;
use crate::decl::Decl;

#[derive(Clone)]
pub(crate) struct Seq {
    items: Items,
    decl: Option<Arc<Decl>>,
}

#[derive(Clone)]
enum Items {
    Stored(List),
    Computed(Arc<Computed>),
}

struct Computed {
    len: usize,
    weight: usize,
    parts: Parts,
}

enum Parts {
    Each(Vec<Val>),
    /// Joining costs one unit, so it must not copy.
    Joined(Seq, Seq),
}

impl Seq {
    pub fn stored(list: List, decl: Option<Arc<Decl>>) -> Seq {
        Seq { items: Items::Stored(list), decl }
    }

    pub fn built(items: Vec<Val>, decl: Option<Arc<Decl>>) -> Seq {
        let weight = items.iter().fold(0, |sum: usize, item| sum.saturating_add(item.weight() + 8));
        Seq { items: Items::Computed(Arc::new(Computed { len: items.len(), weight, parts: Parts::Each(items) })), decl }
    }

    pub fn len(&self) -> usize {
        match &self.items {
            Items::Stored(list) => list.len(),
            Items::Computed(computed) => computed.len,
        }
    }

    pub fn as_stored(&self) -> Option<&List> {
        if let Items::Stored(list) = &self.items { Some(list) } else { None }
    }

    pub fn weight(&self) -> usize {
        match &self.items {
            Items::Stored(list) => list.len() * 8,
            Items::Computed(computed) => computed.weight,
        }
    }

    pub fn get(&self, index: usize) -> Option<Val> {
        match &self.items {
            Items::Stored(list) => {
                Some(Val::read(list.get(index)?, self.decl.as_ref().and_then(|d| d.element.as_ref())))
            }
            Items::Computed(computed) => match &computed.parts {
                Parts::Each(items) => items.get(index).cloned(),
                Parts::Joined(first, _) if index < first.len() => first.get(index),
                Parts::Joined(first, second) => second.get(index - first.len()),
            },
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Val> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index).unwrap_or(Val::Null))
    }

    pub fn contains(&self, wanted: &Val) -> bool {
        self.iter().any(|item| item == *wanted)
    }

    /// `+`. In a set or map list, an item of `other` takes the place of one with its identity.
    pub fn join(&self, other: &Seq) -> Seq {
        let Some(keys) = self.keys() else {
            let (len, weight) = (self.len() + other.len(), self.weight() + other.weight());
            let parts = Parts::Joined(self.clone(), other.clone());
            return Seq { items: Items::Computed(Arc::new(Computed { len, weight, parts })), decl: None };
        };
        let (mut items, mut places) = (Vec::new(), HashMap::new());
        for item in self.iter().chain(other.iter()) {
            let place = *places.entry(identity(&item, keys)).or_insert(items.len());
            match items.get_mut(place) {
                Some(earlier) => *earlier = item,
                None => items.push(item),
            }
        }
        Seq::built(items, self.decl.clone())
    }

    fn keys(&self) -> Option<&[Str]> {
        self.decl.as_ref()?.keys.as_deref()
    }
}

/// Equal for equal values, or for those that agree in `keys`.
fn identity(item: &Val, keys: &[Str]) -> String {
    let whole = |value: Val| identity(&value, &[]);
    match item {
        Val::Map(map) if keys.is_empty() => {
            format!("{:?}", map.iter().map(|(k, v)| [k, v].map(whole)).collect::<Vec<_>>())
        }
        Val::Map(map) => format!("{:?}", keys.iter().map(|key| map.by_key(key).map(whole)).collect::<Vec<_>>()),
        Val::List(list) => format!("{:?}", list.iter().map(whole).collect::<Vec<_>>()),
        Val::Text(text) => quote(text),
        Val::Bytes(bytes) => format!("{bytes:?}"),
        scalar => crate::library::describe(scalar),
    }
}

/// The left side decides whether order counts.
impl PartialEq for Seq {
    fn eq(&self, other: &Seq) -> bool {
        match (self.keys(), &self.items, &other.items) {
            _ if self.len() != other.len() => false,
            (_, Items::Stored(a), Items::Stored(b)) if a.is_same(b) => true,
            (None, ..) => self.iter().eq(other.iter()),
            (Some(keys), ..) => {
                let mut own: HashMap<_, _> = self.iter().map(|item| (identity(&item, keys), item)).collect();
                match self.decl.as_ref().is_some_and(|decl| decl.is_strict_set) {
                    true => other.iter().all(|item| own.remove(&identity(&item, keys)) == Some(item)),
                    false => other.iter().all(|item| own.get(&identity(&item, keys)) == Some(&item)),
                }
            }
        }
    }
}
