//! A shared map that keeps its keys sorted.

use std::fmt;
use std::sync::Arc;

use crate::extent::{Extent, Remembered};
use crate::text::order;
use crate::{Str, Value};

type Entries = Vec<(Str, Value)>;

const TAGS: usize = 16;

/// Entries in byte order of their keys, copied on write. An empty map allocates nothing.
#[derive(Clone, Default)]
pub struct Map(Option<Arc<Filled>>);

#[derive(Clone, Default)]
struct Filled {
    entries: Entries,
    /// The [`tag`] of each of the first keys, and zeros after the last. One comparison of them all finds a field of a
    /// struct, or tells that it is absent, as most that are asked for are.
    tags: [u8; TAGS],
    extent: Remembered,
}

impl Filled {
    /// The only way to change one.
    fn unique(filled: &mut Arc<Filled>) -> &mut Filled {
        let filled = Arc::make_mut(filled);
        filled.extent.forget();
        filled
    }

    #[inline(never)]
    fn position(&self, key: &str, tag: u8) -> Option<usize> {
        const ONES: u128 = u128::MAX / 0xff;
        let differences = u128::from_le_bytes(self.tags) ^ (ONES * u128::from(tag));
        // The top bit of each byte that is zero, and perhaps of some after it.
        let mut candidates = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        let is_it = |entry: &(Str, Value)| is_same_key(entry.0.as_bytes(), key.as_bytes());
        while candidates != 0 {
            let index = candidates.trailing_zeros() as usize / 8;
            if self.entries.get(index).is_some_and(is_it) {
                return Some(index);
            }
            candidates &= candidates - 1;
        }
        let rest = self.entries.get(TAGS..)?;
        // Most keys differ in length, which makes a short scan faster than a search.
        let found = match rest.len() {
            0..TAGS => rest.iter().position(is_it),
            _ => rest.binary_search_by(|entry| order(&entry.0, key)).ok(),
        };
        Some(TAGS + found?)
    }
}

/// Never zero. For a literal key, the compiler works it out.
#[inline]
fn tag(key: &str) -> u8 {
    let byte = |index: usize| key.as_bytes().get(index).map_or(0, |byte| usize::from(*byte));
    let (first, middle, last) = (byte(0), byte(key.len() / 2), byte(key.len().wrapping_sub(1)));
    (key.len().wrapping_mul(37).wrapping_add(first * 11 + middle * 5 + last) as u8).max(1)
}

impl Map {
    pub const fn new() -> Map {
        Map(None)
    }

    /// Takes entries that are already in order, with no key twice.
    pub fn from_sorted(entries: Entries) -> Map {
        debug_assert!(entries.is_sorted_by(|a, b| a.0 < b.0));
        let mut tags = [0; TAGS];
        tags.iter_mut().zip(&entries).for_each(|(place, (key, _))| *place = tag(key));
        Map((!entries.is_empty()).then(|| Arc::new(Filled { entries, tags, extent: Remembered::default() })))
    }

    /// Sorts the entries. Of those with one key the last wins, and `repeated` hears of each loser.
    pub fn from_entries(mut entries: Entries, mut repeated: impl FnMut(&Str)) -> Map {
        if !entries.is_sorted_by(|a, b| order(&a.0, &b.0).is_lt()) {
            entries.sort_by(|a, b| order(&a.0, &b.0));
            entries.dedup_by(|later, earlier| {
                let same = later.0 == earlier.0;
                if same {
                    repeated(&later.0);
                    std::mem::swap(later, earlier);
                }
                same
            });
        }
        Map::from_sorted(entries)
    }

    #[inline]
    pub fn entries(&self) -> &[(Str, Value)] {
        self.0.as_deref().map_or(&[], |filled| &filled.entries)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Str, &Value)> + ExactSizeIterator + Clone {
        self.entries().iter().map(|(key, value)| (key, value))
    }

    #[inline]
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Str> + ExactSizeIterator + Clone {
        self.entries().iter().map(|(key, _)| key)
    }

    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.entries().iter().map(|(_, value)| value)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Str, &mut Value)> {
        self.0.iter_mut().flat_map(|filled| &mut Filled::unique(filled).entries).map(|(key, value)| (&*key, value))
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries().get(self.position(key)?).map(|entry| &entry.1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The slot of a key, which is added as null if absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let found = self.search(key);
        let index = found.unwrap_or_else(|index| {
            self.insert_at(index, key.into(), Value::Null);
            index
        });
        &mut self.make_mut()[index].1
    }

    /// Runs `change` on the entry at `index`, and copies the map only if its value changed.
    pub fn edit_entry(&mut self, index: usize, change: impl FnOnce(&mut Value)) {
        if self.0.as_ref().is_some_and(|filled| Arc::strong_count(filled) == 1) {
            // In place, or the value would look shared and be copied in its turn.
            change(&mut self.make_mut()[index].1);
        } else {
            let before = &self.entries()[index].1;
            let mut after = before.clone();
            change(&mut after);
            if !after.is_same(before) {
                self.make_mut()[index].1 = after;
            }
        }
    }

    /// Takes time in step with the map's size: build a large map with `collect`.
    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) -> Option<Value> {
        let (key, value) = (key.into(), value.into());
        match self.search(&key) {
            Ok(index) => Some(std::mem::replace(&mut self.make_mut()[index].1, value)),
            Err(index) => {
                self.insert_at(index, key, value);
                None
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let index = self.position(key)?;
        let filled = Filled::unique(self.0.as_mut()?);
        let (_, removed) = filled.entries.remove(index);
        if index < TAGS {
            filled.tags.copy_within(index + 1.., index);
            filled.tags[TAGS - 1] = filled.entries.get(TAGS - 1).map_or(0, |(key, _)| tag(key));
        }
        Some(removed)
    }

    /// Copies nothing when every entry is kept.
    pub fn retain(&mut self, mut keep: impl FnMut(&Str, &Value) -> bool) {
        let Some(first) = self.iter().position(|(key, value)| !keep(key, value)) else { return };
        let (before, after) = self.entries().split_at(first);
        let kept = before.iter().chain(after[1..].iter().filter(|(key, value)| keep(key, value)));
        *self = Map::from_sorted(kept.cloned().collect());
    }

    /// Whether both are one allocation, or empty.
    #[inline]
    pub fn is_same(&self, other: &Map) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || (self.is_empty() && other.is_empty())
    }

    pub(crate) fn extent(&self) -> Extent {
        let measure = || Extent::of_children(self.iter().map(|(key, child)| (Some(key), child)));
        self.0.as_deref().map_or_else(measure, |filled| filled.extent.get_or(measure))
    }

    #[inline]
    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        self.0.as_deref()?.position(key, tag(key))
    }

    /// Where the key is, or else where it belongs.
    fn search(&self, key: &str) -> Result<usize, usize> {
        self.position(key).ok_or_else(|| self.entries().partition_point(|entry| order(&entry.0, key).is_lt()))
    }

    fn make_mut(&mut self) -> &mut Entries {
        &mut Filled::unique(self.0.get_or_insert_default()).entries
    }

    /// Stored objects live long, so a struct gets little spare room; and a shared one is copied only once.
    fn insert_at(&mut self, index: usize, key: Str, value: Value) {
        let filled = self.0.get_or_insert_default();
        if Arc::strong_count(filled) > 1 {
            let mut entries = Vec::with_capacity(filled.entries.len() + 2);
            entries.extend_from_slice(&filled.entries);
            *filled = Arc::new(Filled { entries, tags: filled.tags, extent: Remembered::default() });
        }
        let filled = Filled::unique(filled);
        if filled.entries.len() == filled.entries.capacity() && filled.entries.len() < 32 {
            filled.entries.reserve_exact(2);
        }
        if index < TAGS {
            filled.tags.copy_within(index..TAGS - 1, index + 1);
            filled.tags[index] = tag(&key);
        }
        filled.entries.insert(index, (key, value));
    }
}

/// Two words cover nearly every key, and comparing them takes no call.
#[inline]
fn is_same_key(a: &[u8], b: &[u8]) -> bool {
    fn has_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    a.len() == b.len()
        && match a.len() {
            4..8 => has_same_ends::<4>(a, b),
            8..=16 => has_same_ends::<8>(a, b),
            _ => a == b,
        }
}

impl PartialEq for Map {
    #[inline]
    fn eq(&self, other: &Map) -> bool {
        self.is_same(other) || self.entries() == other.entries()
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        Map::from_entries(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect(), |_| {})
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::Entropy;

    #[test]
    fn it_finds_what_an_ordered_map_would_at_any_size() {
        for keys in [5, 30, 100] {
            let (chance, mut map, mut model) = (Entropy::from_seed(keys), Map::new(), BTreeMap::new());
            // Many of them share a tag.
            let name =
                |number: u64| if number == 0 { String::new() } else { format!("a{}-{}z", number % 7, number / 7) };
            for step in 0..600 {
                let key = name(chance.below(keys));
                match chance.below(4) {
                    0 => assert_eq!(map.remove(&key), model.remove(&key)),
                    1 => map = map.iter().map(|(key, value)| (key.clone(), value.clone())).collect(),
                    _ => assert_eq!(map.insert(key.as_str(), step), model.insert(key, Value::Int(step))),
                }
                assert!(map.keys().map(Str::as_str).eq(model.keys()));
                assert!((0..keys).map(name).all(|key| map.get(&key) == model.get(&key)));
            }
        }
    }
}
