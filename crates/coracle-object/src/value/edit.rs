//! Changing a value, copying no more of it than must be.

use crate::{List, Map, Value};

impl Value {
    /// Follows a dotted path for writing, creating maps on the way.
    pub fn at_mut(&mut self, path: &str) -> &mut Value {
        match path.bytes().position(|byte| byte == b'.') {
            Some(dot) => self[&path[..dot]].at_mut(&path[dot + 1..]),
            None => &mut self[path],
        }
    }

    /// The map to write to; anything else is first replaced by an empty map.
    pub fn map_mut(&mut self) -> &mut Map {
        match self {
            Value::Map(map) => map,
            other => {
                *other = Value::empty_map();
                other.map_mut()
            }
        }
    }

    /// The items to write to; anything else is first replaced by an empty list.
    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        match self {
            Value::List(list) => list.make_mut(),
            other => {
                *other = Value::List(List::new());
                other.items_mut()
            }
        }
    }

    /// Sets a key, or removes it when `value` is null. Copies nothing when nothing changes.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => drop(self.remove(key)),
            value if self[key].is_same(&value) => {}
            value => drop(self.map_mut().insert(key, value)),
        }
    }

    /// [`Value::set`] along a dotted path. Removing creates nothing on the way.
    pub fn set_at(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.at(path).is_same(&value) {
            return;
        }
        match path.bytes().rposition(|byte| byte == b'.') {
            Some(dot) => self.at_mut(&path[..dot]).set(&path[dot + 1..], value),
            None => self.set(path, value),
        }
    }

    /// Sets a key that is null or absent.
    pub fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        if self[key].is_null() {
            self.set(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        if let Value::Map(map) = self { map.remove(key) } else { None }
    }

    /// Runs `change` on a child that is set, and copies this map only if the child changed.
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Value)) {
        let Value::Map(map) = self else { return };
        if let Some(index) = map.position(key).filter(|index| map.entries()[*index].1.is_set()) {
            map.edit_entry(index, change);
            if map.entries()[index].1.is_null() {
                map.remove(key);
            }
        }
    }

    /// Runs `change` on each item, and copies this list only if one changed.
    pub fn edit_items(&mut self, mut change: impl FnMut(&mut Value)) {
        if matches!(self, Value::List(list) if list.is_unshared()) {
            return self.items_mut().iter_mut().for_each(change);
        }
        for index in 0..self.items().len() {
            let mut item = self[index].clone();
            change(&mut item);
            if !item.is_same(&self[index]) {
                self.items_mut()[index] = item;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, value};

    fn edit(pod: &mut Value) {
        pod.edit("spec", |spec| {
            spec.edit("ports", |ports| ports.edit_items(|port| port.set_default("protocol", "TCP")));
            spec.edit("gone", |gone| *gone = Value::Null);
            spec.edit("absent", |absent| *absent = true.into());
        });
    }

    #[test]
    fn an_edit_is_the_same_in_place_as_on_a_copy_and_no_other_holder_sees_it() {
        let fresh = || value!({ "spec": { "gone": 1, "ports": [{ "port": 80 }] } });
        for held in ["", "spec", "spec.ports"] {
            let mut pod = fresh();
            let other = pod.at(held).clone();
            edit(&mut pod);
            assert_eq!(pod, value!({ "spec": { "ports": [{ "port": 80, "protocol": "TCP" }] } }));
            assert_eq!(&other, fresh().at(held));

            let edited = pod.clone();
            edit(&mut pod);
            assert!(pod.is_same(&edited), "an edit that changes nothing copies nothing");
        }
    }
}
