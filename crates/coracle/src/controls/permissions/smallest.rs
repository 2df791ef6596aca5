//! The smallest roles that allow all that a ServiceAccount has asked for, and their bindings.

use std::collections::{BTreeMap, BTreeSet};

use coracle_api::{BoundRole, Count, Decided, Decisions};
use coracle_object::text::unless_empty;
use coracle_object::{Str, Value, value};

use super::{rules_of, serves};

const GROUP: &str = "rbac.authorization.k8s.io";

/// What one rule is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Subject {
    path: Str,
    group: Str,
    resource: Str,
    /// Empty for all.
    names: BTreeSet<Str>,
}

/// The verbs for each subject.
type Rules = BTreeMap<Subject, BTreeSet<Str>>;

/// `None` if everyone may do it. Names come from the test at hand, so they are kept only where the roles have them now.
fn subject_of(roles: &[BoundRole], decided: &Decided, count: &Count) -> Option<Subject> {
    let rules = roles.iter().flat_map(|bound| rules_of(bound).iter().map(move |rule| (bound, rule)));
    let serving: Vec<_> = rules.filter(|(bound, rule)| serves(bound, rule, decided, count)).collect();
    let is_for_any_name = |rule: &Value| rule["resourceNames"].is_zero();
    if serving.iter().any(|(bound, rule)| bound.is_everyones && is_for_any_name(rule)) {
        return None;
    }
    let is_named = !serving.is_empty() && !serving.iter().any(|(_, rule)| is_for_any_name(rule));
    let names = if is_named && !count.has_other_names { count.names.clone() } else { BTreeSet::new() };
    Some(Subject {
        path: decided.path.clone(),
        group: decided.group.clone(),
        resource: decided.resource.clone(),
        names,
    })
}

/// A ClusterRole for the requests at the cluster scope, and a Role for what is left in each namespace.
pub fn roles(namespace: &str, account: &str, roles: &[BoundRole], decisions: &Decisions) -> Vec<Value> {
    let mut scopes = BTreeMap::<&str, Rules>::new();
    // The cluster scope comes first.
    for (decided, count) in &decisions.counts {
        let Some(subject) = subject_of(roles, decided, count) else { continue };
        let for_any_name = Subject { names: BTreeSet::new(), ..subject.clone() };
        let everywhere = scopes.get("").and_then(|rules| rules.get(&for_any_name));
        if !everywhere.is_some_and(|verbs| verbs.contains(&decided.verb)) {
            scopes.entry(&decided.namespace).or_default().entry(subject).or_default().insert(decided.verb.clone());
        }
    }
    let name = format!("{namespace}-{account}-smallest");
    let role_and_binding = |(scope, rules): (&str, Rules)| {
        let (api_version, kind) = (format!("{GROUP}/v1"), if scope.is_empty() { "ClusterRole" } else { "Role" });
        let metadata = value!({ "name": &name, "namespace": unless_empty(scope) });
        let rules: Value = rules.into_iter().map(rule).collect();
        let binding = value!({
            "apiVersion": &api_version,
            "kind": format!("{kind}Binding"),
            "metadata": &metadata,
            "roleRef": { "apiGroup": GROUP, "kind": kind, "name": &name },
            "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": account }],
        });
        [value!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules }), binding]
    };
    scopes.into_iter().flat_map(role_and_binding).collect()
}

fn rule((subject, verbs): (Subject, BTreeSet<Str>)) -> Value {
    let (Subject { path, group, resource, names }, verbs) = (subject, Value::from_iter(verbs));
    if !path.is_empty() {
        return value!({ "nonResourceURLs": [path], "verbs": verbs });
    }
    let names = (!names.is_empty()).then(|| Value::from_iter(names));
    value!({ "apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": verbs })
}
