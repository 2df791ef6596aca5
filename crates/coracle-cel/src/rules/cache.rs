//! Compiled rules, remembered: a CRD repeats parts of its schema, across versions too, and is compiled
//! both when it is written and when it is served.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::{Str, Value};
use coracle_release::Release;
use parking_lot::Mutex;

use super::RULES;
use super::compile::Site;

/// In bytes of schema, which the cache mostly shares with stored CRDs.
const CAPACITY: usize = 16 << 20;
/// Keeps a look-up quick when many schemas start with the same rule.
const MOST_PER_RULE: usize = 4;

struct Cache {
    by_first_rule: BTreeMap<Str, Vec<Entry>>,
    weight: usize,
}

struct Entry {
    schema: Value,
    resource: bool,
    release: Release,
    site: Arc<Site>,
}

static CACHE: Mutex<Cache> = Mutex::new(Cache { by_first_rule: BTreeMap::new(), weight: 0 });

pub(super) fn site(schema: &Value, resource: bool, release: &Release) -> Arc<Site> {
    let first_rule = schema[RULES][0]["rule"].to_str();
    let known = |entry: &&Entry| entry.resource == resource && entry.release == *release && entry.schema == *schema;
    if let Some(entry) = CACHE.lock().by_first_rule.get(&first_rule).and_then(|entries| entries.iter().find(known)) {
        return entry.site.clone();
    }
    let (site, weight) = (Arc::new(Site::compile(schema, resource, release)), schema.extent().weight);
    let mut cache = CACHE.lock();
    cache.weight += weight;
    if cache.weight > CAPACITY {
        *cache = Cache { by_first_rule: BTreeMap::new(), weight };
    }
    let entries = cache.by_first_rule.entry(first_rule).or_default();
    entries.truncate(MOST_PER_RULE - 1);
    entries.insert(0, Entry { schema: schema.clone(), resource, release: *release, site: site.clone() });
    site
}
