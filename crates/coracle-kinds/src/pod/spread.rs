//! Topology spread constraints.

use coracle_object::{Value, names};
use coracle_release::Gate;
use rustc_hash::FxHashMap;

use super::affinity::{NEEDS_SELECTOR, selected_only_once};
use crate::check::{At, labels};

const POSITIVE: &str = "must be greater than zero";

fn identity(constraint: &Value) -> (&str, &str) {
    (constraint["topologyKey"].str(), constraint["whenUnsatisfiable"].str())
}

fn selects_by(selector: &Value, key: &str) -> bool {
    selector["matchLabels"][key].is_set() || selector["matchExpressions"].items().iter().any(|rule| rule["key"] == key)
}

pub(super) fn validate(constraints: At) {
    let last: FxHashMap<_, _> = constraints.value().items().iter().map(identity).zip(0..).collect();
    for (index, constraint) in constraints.items().enumerate() {
        let (key, action) = identity(&constraint);
        constraint.field("maxSkew").ensure(constraint["maxSkew"].int() > 0, POSITIVE);
        constraint.field("topologyKey").required_because("can not be empty");
        constraint.field("whenUnsatisfiable").one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if last[&(key, action)] != index {
            constraint.under("{topologyKey, whenUnsatisfiable}").duplicate_as(&format!("{{{key}, {action}}}"));
        }
        constraint.field("minDomains").if_set().ensure(constraint["minDomains"].int() > 0, POSITIVE).ensure(
            action == "DoNotSchedule",
            format_args!("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"),
        );
        constraint.field("nodeAffinityPolicy").if_set().one_of(&["Honor", "Ignore"]);
        constraint.field("nodeTaintsPolicy").if_set().one_of(&["Honor", "Ignore"]);
        let (keys, selector) = (constraint.field("matchLabelKeys").optional(), constraint.field("labelSelector"));
        keys.when(selector.is_null()).forbidden(NEEDS_SELECTOR);
        keys.when(selector.is_set()).each(|key| key.is(names::qualified_name));
        if keys.has(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge) {
            keys.unnamed().with(|keys| selected_only_once(keys, &selector));
        } else {
            keys.each(|key| {
                key.ensure(!selects_by(&selector, key.str()), "exists in both matchLabelKeys and labelSelector")
            });
        }
        selector.with(labels::selector);
    }
}
