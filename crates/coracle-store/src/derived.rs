//! State that is worked out from stored objects, and is never out of date.

use std::sync::Arc;

use parking_lot::RwLock;

use crate::Collection;

/// Checked at each use, so that a write is in force as soon as it is acknowledged, on any server.
pub struct Derived<T> {
    sources: Vec<Arc<Collection>>,
    built: RwLock<Option<(u64, Arc<T>)>>,
}

impl<T> Derived<T> {
    pub fn new(sources: Vec<Arc<Collection>>) -> Derived<T> {
        Derived { sources, built: RwLock::new(None) }
    }

    /// `build` gets the sources and the previous result, whose parts it may reuse.
    pub fn get(&self, build: impl FnOnce(&[Arc<Collection>], Option<&T>) -> T) -> Arc<T> {
        let version = self.sources.iter().map(|source| source.last_change()).max().unwrap_or_default();
        let current =
            |built: &Option<(u64, Arc<T>)>| built.clone().filter(|(at, _)| *at >= version).map(|(_, value)| value);
        if let Some(value) = current(&self.built.read()) {
            return value;
        }
        let mut built = self.built.write();
        current(&built).unwrap_or_else(|| {
            let value = Arc::new(build(&self.sources, built.as_ref().map(|(_, previous)| &**previous)));
            *built = Some((version, value.clone()));
            value
        })
    }
}
