//! Whether a Pod may be on a node, as far as selectors, affinity and taints go.

use std::collections::BTreeSet;

use coracle_object::selector::{Operator, Requirement, Selector};
use coracle_object::{Str, Value};

use crate::cluster::{Item, demanded_labels};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const NO_SCHEDULE: &str = "NoSchedule";
pub const NO_EXECUTE: &str = "NoExecute";

/// Within a Pod's spec.
pub const REQUIRED_TERMS: &str =
    "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
const PREFERRED_TERMS: &str = "affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution";

/// A Pod's `nodeSelector` and node affinity, read once for all nodes.
pub struct Affinity {
    selector: Selector,
    /// One must match, if there are any.
    required: Vec<Term>,
    preferred: Vec<(i64, Term)>,
}

impl Affinity {
    pub fn of(spec: &Value) -> Affinity {
        let weighted = |term: &Value| (term["weight"].int(), Term::of(&term["preference"]));
        Affinity {
            selector: Selector::from_map(spec["nodeSelector"].map()),
            required: spec.at(REQUIRED_TERMS).items().iter().map(Term::of).collect(),
            preferred: spec.at(PREFERRED_TERMS).items().iter().map(weighted).collect(),
        }
    }

    pub fn admits(&self, node: &Value) -> bool {
        (self.selector.selects_everything() || self.selector.matches(node.meta().labels()))
            && (self.required.is_empty() || self.required.iter().any(|term| term.matches(node)))
    }

    /// Labels that every admitted node has.
    pub fn demanded_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        let sole_term = self.required.first().filter(|_| self.required.len() == 1);
        [&self.selector].into_iter().chain(sole_term.map(|term| &term.labels)).flat_map(demanded_labels)
    }

    /// The only nodes that may be admitted, if every term names its node.
    pub fn named_nodes(&self) -> Option<BTreeSet<&str>> {
        let mut named = BTreeSet::new();
        for term in &self.required {
            let mut names = term.names.iter().filter(|(_, is_in)| *is_in).map(|(name, _)| name.as_str());
            let first = names.next()?;
            named.extend(names.all(|name| name == first).then_some(first));
        }
        (!self.required.is_empty()).then_some(named)
    }

    pub fn has_preferences(&self) -> bool {
        !self.preferred.is_empty()
    }

    pub fn preference_for(&self, node: &Value) -> i64 {
        self.preferred.iter().filter(|(_, term)| term.matches(node)).map(|(weight, _)| weight).sum()
    }
}

struct Term {
    labels: Selector,
    /// Validation allows no field but the name, and one value for it, which it must be or must not be.
    names: Vec<(Str, bool)>,
}

impl Term {
    /// An empty or malformed term matches nothing.
    fn of(term: &Value) -> Term {
        let requirement = |expression: &Value| {
            let values = expression["values"].items().iter().map(Value::to_str).collect();
            Requirement::new(expression["key"].str(), Operator::named(expression["operator"].str())?, values).ok()
        };
        let requirements: Option<Vec<_>> = term["matchExpressions"].items().iter().map(requirement).collect();
        let labels = requirements.filter(|_| !term.is_zero()).map_or(Selector::nothing(), Selector::all_of);
        let name = |field: &Value| (field["values"][0].to_str(), field["operator"] == "In");
        Term { labels, names: term["matchFields"].items().iter().map(name).collect() }
    }

    fn matches(&self, node: &Value) -> bool {
        self.names.iter().all(|(name, is_in)| (name == node.meta().name()) == *is_in)
            && self.labels.matches(node.meta().labels())
    }
}

/// The only node that a Pod's affinity leaves, when it names one as a DaemonSet does.
pub fn pinned_node(spec: &Value) -> Option<&str> {
    let [term] = spec.at(REQUIRED_TERMS).items() else { return None };
    term["matchFields"].items().iter().find(|field| field["operator"] == "In")?["values"][0].as_str()
}

/// A node's region and zone, which are empty where it has none.
pub fn zone_of(node: &Item) -> (Str, Str) {
    let label = |old, new| node.meta().label(old).or(node.meta().label(new)).unwrap_or_default().into();
    (
        label("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
        label("failure-domain.beta.kubernetes.io/zone", ZONE),
    )
}

pub fn taints<'a>(node: &'a Item, effect: &'a str) -> impl Iterator<Item = &'a Value> {
    node["spec"]["taints"].items().iter().filter(move |taint| taint["effect"] == effect)
}

pub fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let covers = |field: &str| ["", taint[field].str()].contains(&toleration[field].str());
    covers("effect")
        && covers("key")
        && (toleration["operator"] == "Exists" || toleration["value"].str() == taint["value"].str())
}

/// The first of a Pod's or a device request's tolerations that covers a taint.
pub fn toleration_of<'a>(spec: &'a Value, taint: &Value) -> Option<&'a Value> {
    spec["tolerations"].items().iter().find(|toleration| tolerates(toleration, taint))
}

pub fn tolerates_all(spec: &Value, node: &Item, effect: &str) -> bool {
    taints(node, effect).all(|taint| toleration_of(spec, taint).is_some())
}

/// Whether a taint keeps a new Pod with this spec off its node.
pub fn bars(taint: &Value, spec: &Value) -> bool {
    [NO_SCHEDULE, NO_EXECUTE].contains(&taint["effect"].str()) && toleration_of(spec, taint).is_none()
}
