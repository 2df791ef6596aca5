//! The store, as the kubelet's pure functions read it.

use std::cell::RefCell;

use coracle_kubelet::Objects;
use coracle_object::resources::CONFIG_MAPS;
use coracle_object::well_known::ROOT_CA;
use coracle_object::{GroupResource, Key, Value, value};
use rustc_hash::FxHashMap;

use crate::node::Node;

type Name = (GroupResource, Key);

#[derive(Default)]
struct Fetched {
    objects: FxHashMap<Name, Option<Value>>,
    wanted: RefCell<Vec<Name>>,
}

impl Objects for Fetched {
    fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Value> {
        let name = (resource.clone(), Key::new(namespace, name));
        let known = self.objects.get(&name);
        if known.is_none() {
            self.wanted.borrow_mut().push(name);
        }
        known?.as_ref()
    }
}

impl Node {
    /// The store lends out nothing, so `question` is asked again until it has every object that it wants.
    pub fn ask<T>(&self, question: impl Fn(&dyn Objects) -> T) -> T {
        let mut fetched = Fetched::default();
        loop {
            let answer = question(&fetched);
            let wanted = fetched.wanted.take();
            if wanted.is_empty() {
                return answer;
            }
            for name in wanted {
                let object = self.fetch(&name);
                fetched.objects.insert(name, object);
            }
        }
    }

    fn fetch(&self, (resource, key): &Name) -> Option<Value> {
        let stored = self.api.stored(resource, key.namespace(), key.name());
        // Its publisher may be a moment behind, or switched off.
        let is_root_ca = *resource == CONFIG_MAPS && key.name() == ROOT_CA;
        let root_ca = || is_root_ca.then(|| value!({ "data": { "ca.crt": &self.root_ca_pem } }));
        // In a copy of another cluster it holds the original's authority.
        let stored = stored.filter(|_| !is_root_ca || self.api.settings().original.is_none());
        stored.map(|stored| stored.value.clone()).or_else(root_ca)
    }
}
