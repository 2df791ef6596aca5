//! Whether a Pod may be on a node, as far as selectors, affinity and taints go.

use coracle_object::selector::{Operator, Requirement, Selector};
use coracle_object::{Str, Value};

use crate::cluster::Item;

pub const NO_SCHEDULE: &str = "NoSchedule";
pub const NO_EXECUTE: &str = "NoExecute";

/// Within a Pod's spec.
pub const REQUIRED_TERMS: &str =
    "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
const PREFERRED_TERMS: &str = "affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution";

/// A Pod's `nodeSelector` and node affinity, read once for all nodes.
pub struct Affinity<'a> {
    selector: Selector,
    /// One must match, if there are any.
    required: Vec<Term<'a>>,
    preferred: Vec<(i64, Term<'a>)>,
}

impl<'a> Affinity<'a> {
    pub fn of(spec: &'a Value) -> Affinity<'a> {
        let weighted = |term: &'a Value| (term["weight"].int(), Term::of(&term["preference"]));
        Affinity {
            selector: Selector::from_map(spec["nodeSelector"].map()),
            required: spec.at(REQUIRED_TERMS).items().iter().map(Term::of).collect(),
            preferred: spec.at(PREFERRED_TERMS).items().iter().map(weighted).collect(),
        }
    }

    pub fn admits(&self, node: &Item) -> bool {
        self.selector.matches(node.meta().labels())
            && (self.required.is_empty() || self.required.iter().any(|term| term.matches(node)))
    }

    pub fn has_preferences(&self) -> bool {
        !self.preferred.is_empty()
    }

    pub fn preference_for(&self, node: &Item) -> i64 {
        self.preferred.iter().filter(|(_, term)| term.matches(node)).map(|(weight, _)| weight).sum()
    }
}

struct Term<'a> {
    labels: Selector,
    /// Validation allows only `metadata.name`, with `In` or `NotIn`.
    names: &'a [Value],
}

impl<'a> Term<'a> {
    /// An empty or malformed term matches nothing.
    fn of(term: &'a Value) -> Term<'a> {
        let requirement = |expression: &Value| {
            let values = expression["values"].items().iter().map(Value::to_str).collect();
            Requirement::new(expression["key"].str(), Operator::named(expression["operator"].str())?, values).ok()
        };
        let requirements: Option<Vec<_>> = term["matchExpressions"].items().iter().map(requirement).collect();
        let labels = requirements.filter(|_| !term.is_zero()).map_or(Selector::nothing(), Selector::all_of);
        Term { labels, names: term["matchFields"].items() }
    }

    fn matches(&self, node: &Item) -> bool {
        let holds =
            |field: &Value| field["values"].strings().any(|name| name == node.name()) == (field["operator"] == "In");
        self.names.iter().all(holds) && self.labels.matches(node.meta().labels())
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
        label("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    )
}

pub fn taints<'a>(node: &'a Item, effect: &'a str) -> impl Iterator<Item = &'a Value> {
    node["spec"]["taints"].items().iter().filter(move |taint| taint["effect"] == effect)
}

/// The first of a Pod's tolerations that covers a taint.
pub fn toleration_of<'a>(spec: &'a Value, taint: &Value) -> Option<&'a Value> {
    spec["tolerations"].items().iter().find(|toleration| {
        let covers = |field: &str| ["", taint[field].str()].contains(&toleration[field].str());
        covers("effect")
            && covers("key")
            && (toleration["operator"] == "Exists" || toleration["value"].str() == taint["value"].str())
    })
}

pub fn tolerates_all(spec: &Value, node: &Item, effect: &str) -> bool {
    taints(node, effect).all(|taint| toleration_of(spec, taint).is_some())
}
