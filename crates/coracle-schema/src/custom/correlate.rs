//! Pairing the parts of an updated value with their former selves.

use std::collections::HashMap;

use coracle_object::Value;

use super::Schema;
use crate::ListKind;

pub(super) type ItemsByKey<'a> = HashMap<String, &'a Value>;

impl Schema {
    /// The key fields of an item, if this is a keyed list.
    pub(super) fn key_of(&self, item: &Value) -> Option<Value> {
        let ListKind::Keyed(names) = &self.list else { return None };
        let fields = item.as_map()?;
        Some(Value::Map(names.iter().filter_map(|name| Some((name.clone(), fields.get(name)?.clone()))).collect()))
    }

    /// Only a keyed list's items can be told from one another across an update.
    pub(super) fn items_by_key<'a>(&self, list: Option<&'a Value>) -> ItemsByKey<'a> {
        let items = list.map_or(&[][..], Value::items).iter().rev();
        items.filter_map(|item| Some((self.key_of(item)?.to_string(), item))).collect()
    }

    pub(super) fn partner<'a>(&self, earlier: &ItemsByKey<'a>, item: &Value) -> Option<&'a Value> {
        if earlier.is_empty() { None } else { earlier.get(&self.key_of(item)?.to_string()).copied() }
    }

    /// Equality that ignores the order of keyed lists. A map with a field that has no schema, as the root has, always
    /// counts as changed.
    pub(super) fn is_unchanged(&self, new: &Value, old: &Value) -> bool {
        match (new, old, self.items()) {
            _ if !self.within.undeclared && new == old => true,
            (Value::Map(new), Value::Map(old), _) if new.len() == old.len() => new.iter().all(|(key, new)| {
                old.get(key).zip(self.entry(key)).is_some_and(|(old, (own, _))| own.is_unchanged(new, old))
            }),
            _ if !matches!(self.list, ListKind::Keyed(_)) => new == old,
            (Value::List(items), Value::List(before), Some(own)) if items.len() == before.len() => {
                let earlier = self.items_by_key(Some(old));
                items.iter().all(|item| self.partner(&earlier, item).is_some_and(|old| own.is_unchanged(item, old)))
            }
            _ => false,
        }
    }
}
