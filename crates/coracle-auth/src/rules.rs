//! RBAC's policy rules: what one allows, and what a set of them does not cover.

use std::collections::BTreeMap;

use coracle_object::text::quote;
use coracle_object::{User, Value};

use crate::{Access, Target};

/// A rule stands for every combination of its lists, so a small one can ask for a great deal of checking.
const MOST_COMBINATIONS: usize = 1_000_000;

fn has(rule: &Value, list: &str, wanted: &str) -> bool {
    rule[list].strings().any(|own| own == "*" || own == wanted)
}

pub fn allows(rule: &Value, access: &Access) -> bool {
    let Target { group, resource, subresource, name, .. } = access.target;
    let is_resource = |own: &str| match own.split_once('/') {
        _ if own == "*" => true,
        None => own == resource && subresource.is_empty(),
        Some((parent, part)) => (parent == resource || parent == "*") && part == subresource && !part.is_empty(),
    };
    let is_path =
        |own: &str, path: &str| own == path || own.ends_with('*') && path.starts_with(own.trim_end_matches('*'));
    has(rule, "verbs", access.verb)
        && match access.path {
            Some(path) => rule["nonResourceURLs"].strings().any(|own| is_path(own, path)),
            None => {
                has(rule, "apiGroups", group)
                    && rule["resources"].strings().any(is_resource)
                    && (rule["resourceNames"].is_zero() || rule["resourceNames"].strings().any(|own| own == name))
            }
        }
}

/// Describes each permission in `wanted` that no rule in `held` gives.
pub fn uncovered(user: &User, held: &[Value], wanted: &[Value]) -> Vec<String> {
    let count = |rule: &Value| {
        let lists = ["verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs"];
        lists.iter().map(|list| rule[*list].items().len().max(1)).fold(1, usize::saturating_mul)
    };
    if wanted.iter().map(count).fold(0, usize::saturating_add) > MOST_COMBINATIONS {
        return vec![format!("more than {MOST_COMBINATIONS} permissions at once, which takes the verb \"escalate\"")];
    }
    // The verbs that are missing for each thing, in the order asked.
    let mut missing: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for rule in wanted {
        for verb in rule["verbs"].strings() {
            let mut lacks = |thing: String| {
                let verbs = missing.entry(thing).or_default();
                verbs.extend((!verbs.contains(&verb)).then_some(verb));
            };
            for path in rule["nonResourceURLs"].strings() {
                let access = Access { user, verb, path: Some(path), target: Target::default() };
                if !held.iter().any(|own| allows(own, &access)) {
                    lacks(format!("NonResourceURLs:[{}]", quote(path)));
                }
            }
            for (group, full, name) in objects(rule) {
                let (resource, subresource) = full.split_once('/').unwrap_or((full, ""));
                let target =
                    Target { group, resource, subresource, name: name.unwrap_or_default(), ..Target::default() };
                let covers = |own: &Value| {
                    allows(own, &Access { user, verb, path: None, target })
                        && (name.is_some() || own["resourceNames"].is_zero())
                };
                if !held.iter().any(covers) {
                    let names = name.map(|name| format!(", ResourceNames:[{}]", quote(name))).unwrap_or_default();
                    lacks(format!("APIGroups:[{}], Resources:[{}]{names}", quote(group), quote(full)));
                }
            }
        }
    }
    let describe = |(thing, verbs): (String, Vec<&str>)| {
        format!("{{{thing}, Verbs:[{}]}}", verbs.into_iter().map(quote).collect::<Vec<_>>().join(" "))
    };
    missing.into_iter().map(describe).collect()
}

/// Each group, resource and name that a rule is about.
pub fn objects(rule: &Value) -> impl Iterator<Item = (&str, &str, Option<&str>)> {
    let names = || rule["resourceNames"].strings().map(Some).chain(rule["resourceNames"].is_zero().then_some(None));
    let of_group = move |group| {
        rule["resources"].strings().flat_map(move |resource| names().map(move |name| (group, resource, name)))
    };
    rule["apiGroups"].strings().flat_map(of_group)
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn a_wildcard_is_covered_only_by_a_wildcard() {
        let rule =
            |verbs: Value, resources: Value| value!({ "apiGroups": [""], "verbs": verbs, "resources": resources });
        let held = [rule(value!(["get"]), value!(["pods", "*/scale"]))];
        let missing = |wanted: Value| uncovered(&User::default(), &held, &[wanted]);
        assert!(missing(rule(value!(["get"]), value!(["pods", "things/scale"]))).is_empty());
        assert_eq!(
            missing(rule(value!(["get", "*", "list"]), value!(["pods"]))),
            [r#"{APIGroups:[""], Resources:["pods"], Verbs:["*" "list"]}"#]
        );
        assert_eq!(missing(rule(value!(["get"]), value!(["*", "pods/log"]))).len(), 2);
    }
}
