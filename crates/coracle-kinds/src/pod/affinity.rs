//! A Pod's affinity to nodes and to other Pods.

use coracle_object::{Value, names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{PREFERRED, REQUIRED};
use crate::check::{At, labels, placement};

pub(super) const BETWEEN_PODS: [&str; 2] = ["podAffinity", "podAntiAffinity"];
pub(super) const NEEDS_SELECTOR: &str = "must not be specified when labelSelector is not set";

pub(super) fn validate(affinity: At) {
    let nodes = affinity.field("nodeAffinity");
    nodes.field(REQUIRED).if_set().with(placement::node_selector);
    nodes.field(PREFERRED).each(|at| at.with(weight).field("preference").with(placement::lenient_node_selector_term));
    for pods in BETWEEN_PODS.map(|name| affinity.field(name)) {
        pods.field(REQUIRED).each(term);
        pods.field(PREFERRED).each(|at| at.with(weight).field("podAffinityTerm").with(term));
    }
}

fn weight(preference: At) {
    preference.field("weight").ensure((1..=100).contains(&preference["weight"].int()), "must be in the range 1-100");
}

fn term(term: At) {
    let selector = term.field("labelSelector").with(labels::selector);
    term.field("namespaceSelector").with(labels::selector);
    term.field("namespaces").each(|name| name.unnamed().named("namespace").is(names::dns_label));
    let [same, different] = ["matchLabelKeys", "mismatchLabelKeys"].map(|name| term.field(name).optional());
    for keys in [same, different] {
        keys.when(selector.is_null()).forbidden(NEEDS_SELECTOR);
        keys.when(selector.is_set()).each(|key| key.is(names::qualified_name));
    }
    same.unnamed().with(|keys| selected_only_once(keys, &selector));
    let excluded: FxHashSet<_> = different.strings().collect();
    same.each(|key| key.ensure(!excluded.contains(key.str()), "exists in both matchLabelKeys and mismatchLabelKeys"));
    term.field("topologyKey").with(placement::topology_key);
}

/// A Pod's creation adds each of `keys` to the selector, so a key is at fault only if it is there twice.
pub(super) fn selected_only_once(keys: At, selector: &Value) {
    let by_text: FxHashMap<_, _> = keys.items().map(|key| (key.str(), key)).collect();
    let mut selected: FxHashSet<_> = selector["matchLabels"].map().keys().map(|key| key.as_str()).collect();
    let repeated =
        selector["matchExpressions"].items().iter().map(|rule| rule["key"].str()).filter(|key| !selected.insert(key));
    repeated
        .filter_map(|key| by_text.get(key))
        .for_each(|key| key.invalid("exists in both matchLabelKeys and labelSelector"));
}
