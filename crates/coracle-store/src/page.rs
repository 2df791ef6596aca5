//! Listing, now or at an earlier revision: the ring's changes are undone on the way.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use coracle_object::Key;

use crate::{Collection, Expired, Object};

#[derive(Clone, Default)]
pub struct Scan<'a> {
    /// Empty for all.
    pub namespace: &'a str,
    /// Start after this key.
    pub after: Option<&'a Key>,
    /// `None` for the latest.
    pub revision: Option<u64>,
    pub limit: Option<usize>,
    /// Count the keys beyond the page, which takes a walk over them.
    pub count_remaining: bool,
}

#[derive(Default)]
pub struct Page {
    pub objects: Vec<Arc<Object>>,
    pub revision: u64,
    /// How many keys follow the page, whether they match or not; at most 1 unless they were counted.
    pub remaining: usize,
}

impl Collection {
    /// Every object of a namespace, or of the cluster if `namespace` is empty.
    pub fn all(&self, namespace: &str) -> Vec<Arc<Object>> {
        let (objects, prefix) = (&self.state.read().objects, Key::new(namespace, ""));
        let inside = objects.range(&prefix..).take_while(|(key, _)| key.as_str().starts_with(prefix.as_str()));
        inside.map(|(_, object)| object.clone()).collect()
    }

    pub fn page(&self, scan: &Scan, mut matches: impl FnMut(&Object) -> bool) -> Result<Page, Expired> {
        let state = self.state.read();
        let revision = scan.revision.unwrap_or_else(|| self.store_revision.load(Ordering::Acquire));
        let prefix = Key::new(scan.namespace, "");
        let start = scan.after.filter(|after| **after >= prefix).map_or(Bound::Included(&prefix), Bound::Excluded);
        // '0' follows '/'. With an end to the range, counting the keys need not read them.
        let end = (!scan.namespace.is_empty()).then(|| Key::parse(&format!("{}0", scan.namespace)));
        let changes = state.ring.after(revision)?;
        if scan.after.zip(end.as_ref()).is_some_and(|(after, end)| after >= end) {
            return Ok(Page { revision, ..Page::default() });
        }
        let range = (start, end.as_ref().map_or(Bound::Unbounded, Bound::Excluded));

        // Going backwards leaves, for each key, what its first later change replaced.
        let mut undone = BTreeMap::new();
        undone.extend(changes.rev().map(|change| (&change.key, change.previous.as_ref())));
        let mut undone = undone.range::<&Key, _>(range).map(|(key, then)| (*key, *then)).peekable();
        let mut current = state.objects.range(range).map(|(key, now)| (key, Some(now))).peekable();
        let merged = std::iter::from_fn(|| match (undone.peek(), current.peek()) {
            (Some((then, _)), Some((now, _))) if now < then => current.next(),
            (Some(&(then, _)), _) => {
                current.next_if(|(now, _)| *now == then);
                undone.next()
            }
            (None, _) => current.next(),
        });
        let mut objects = merged.filter_map(|(_, object)| object);

        let found = objects.by_ref().filter(|object| matches(object)).take(scan.limit.unwrap_or(usize::MAX));
        let found = found.cloned().collect();
        let remaining = objects.take(if scan.count_remaining { usize::MAX } else { 1 }).count();
        Ok(Page { objects: found, revision, remaining })
    }
}
