//! Whether a node selector allows a node.

use coracle_object::Value;
use coracle_object::selector::{Operator, Requirement};

/// A `NodeSelectorTerm`. An empty one matches no node.
fn node_term_matches(term: &Value, node: &Value) -> bool {
    let label_fits = |rule: &Value| {
        let (key, values) = (rule["key"].to_str(), rule["values"].items().iter().map(Value::to_str).collect());
        let operator = Operator::named(rule["operator"].str());
        operator.is_some_and(|operator| Requirement { key, operator, values }.matches(node["metadata"]["labels"].map()))
    };
    let name_fits = |rule: &Value| (rule["values"][0] == node.meta().name()) == (rule["operator"] == "In");
    let (labels, fields) = (term["matchExpressions"].items(), term["matchFields"].items());
    labels.len() + fields.len() > 0 && labels.iter().all(label_fits) && fields.iter().all(name_fits)
}

/// A `NodeSelector`.
pub fn node_selector_matches(selector: &Value, node: &Value) -> bool {
    selector["nodeSelectorTerms"].items().iter().any(|term| node_term_matches(term, node))
}
