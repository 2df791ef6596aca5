//! How large a tree is. A map remembers its own, so that only what a write has changed is measured again.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Str, Value};

/// Roughly what a list or a map takes before its first item.
pub(crate) const HEADER_BYTES: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// No less than its JSON would take, if nothing in it needed an escape.
    pub text_bytes: usize,
    /// Roughly the memory that it holds.
    pub weight: usize,
    /// How deep lists and maps nest.
    pub levels: usize,
}

impl Extent {
    pub(crate) fn of_children<'a>(children: impl Iterator<Item = (Option<&'a Str>, &'a Value)>) -> Extent {
        children.fold(Extent { text_bytes: 3, weight: HEADER_BYTES, levels: 1 }, |sum, (key, child)| {
            let (key_bytes, key_weight) = key.map_or((0, 0), |key| (key.len() + 3, size_of::<Str>()));
            let child = child.extent();
            Extent {
                text_bytes: sum.text_bytes.saturating_add(child.text_bytes).saturating_add(key_bytes),
                weight: sum.weight.saturating_add(child.weight).saturating_add(key_weight + size_of::<Value>()),
                levels: sum.levels.max(child.levels + 1),
            }
        })
    }
}

impl Value {
    pub fn extent(&self) -> Extent {
        match self {
            Value::String(text) => {
                let weight = if text.len() > size_of::<Str>() { text.len() + 16 } else { 0 };
                Extent { text_bytes: text.len() + 3, weight, levels: 0 }
            }
            Value::List(list) => Extent::of_children(list.iter().map(|item| (None, item))),
            Value::Map(map) => map.extent(),
            _ => Extent { text_bytes: 25, weight: 0, levels: 0 },
        }
    }
}

/// An extent in one word, or 0 while it is not known. A copy is about to be changed, so it starts unknown.
#[derive(Default)]
pub(crate) struct Remembered(AtomicU64);

impl Remembered {
    const SIZE_BITS: u32 = 27;
    const MOST_SIZE: usize = (1 << Self::SIZE_BITS) - 1;
    const MOST_LEVELS: usize = (1 << (u64::BITS - 2 * Self::SIZE_BITS)) - 1;

    pub fn get_or(&self, measure: impl FnOnce() -> Extent) -> Extent {
        let word = self.0.load(Ordering::Relaxed);
        if word != 0 {
            let size = |shift: u32| (word >> shift) as usize & Self::MOST_SIZE;
            let levels = (word >> (2 * Self::SIZE_BITS)) as usize;
            return Extent { text_bytes: size(0), weight: size(Self::SIZE_BITS), levels };
        }
        let extent = measure();
        if extent.text_bytes.max(extent.weight) <= Self::MOST_SIZE && extent.levels <= Self::MOST_LEVELS {
            let fields = [extent.levels, extent.weight, extent.text_bytes];
            let word = fields.into_iter().fold(0, |word, field| word << Self::SIZE_BITS | field as u64);
            self.0.store(word, Ordering::Relaxed);
        }
        extent
    }

    pub fn forget(&mut self) {
        *self.0.get_mut() = 0;
    }
}

impl Clone for Remembered {
    fn clone(&self) -> Remembered {
        Remembered::default()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, json, value};

    #[test]
    fn every_kind_of_edit_is_measured_again_and_leaves_the_original_alone() {
        let fresh = |value: &Value| json::from_slice(&json::to_vec(value)).unwrap().extent();
        let edits: [fn(&mut Value); 5] = [
            |value| value.set_at("a.b.c", "a text that is too long to be inline"),
            |value| value.set_at("a.new", value!([[[1]]])),
            |value| value.set_at("a.b", Value::Null),
            |value| value["a"].map_mut().iter_mut().for_each(|(_, child)| *child = true.into()),
            |value| value["a"].map_mut().retain(|key, _| key == "d"),
        ];
        for (edit, is_shared) in edits.into_iter().flat_map(|edit| [(edit, false), (edit, true)]) {
            let mut value = value!({ "a": { "b": { "c": 1 }, "d": ["e"] } });
            let (before, original) = (value.extent(), is_shared.then(|| value.clone()));
            assert_eq!((before.levels, value.extent()), (3, before));
            edit(&mut value);
            assert!(value.extent() == fresh(&value) && value.extent() != before, "{value}");
            assert!(original.is_none_or(|original| original.extent() == before));
        }
    }
}
