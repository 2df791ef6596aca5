//! The parts of a ServiceAccount's roles that no request has needed.

use coracle_api::{BoundRole, Decisions};
use coracle_object::text::unless_empty;
use coracle_object::{Value, value};

use super::{rules_of, serves, spelt};

/// A rule stands for every combination of its lists.
const MOST_PARTS: usize = 10_000;

/// The rule cut into one for each resource or path, with that as it is spelt.
fn parts(rule: &Value) -> impl Iterator<Item = (String, Value)> {
    let of_group = move |group| {
        rule["resources"].strings().map(move |resource| {
            let part =
                value!({ "apiGroups": [group], "resources": [resource], "resourceNames": &rule["resourceNames"] });
            (spelt(group, resource), part)
        })
    };
    let paths = rule["nonResourceURLs"].strings().map(|path| (path.to_owned(), value!({ "nonResourceURLs": [path] })));
    rule["apiGroups"].strings().flat_map(of_group).chain(paths).take(MOST_PARTS)
}

/// A wildcard that has been used is listed too, as `partlyUsed`, since it grants more than anyone uses.
pub fn in_roles(roles: &[BoundRole], decisions: &Decisions) -> Vec<Value> {
    let mut unused = Vec::new();
    for bound in roles.iter().filter(|bound| !bound.is_everyones) {
        let role = format!("{}/{}", bound.role.value["kind"].str(), bound.role.meta().name());
        for (rule, (resource, mut part)) in rules_of(bound).iter().flat_map(|it| parts(it).map(move |part| (it, part)))
        {
            let mut is_used = |verb: &&str| {
                part.set("verbs", value!([*verb]));
                decisions
                    .counts
                    .iter()
                    .any(|(decided, count)| decided.is_allowed && serves(bound, &part, decided, count))
            };
            let (mut used, never): (Vec<_>, Vec<_>) = rule["verbs"].strings().partition(&mut is_used);
            used.retain(|verb| *verb == "*" || resource.contains('*'));
            for (verbs, is_partly_used) in [(never, false), (used, true)].into_iter().filter(|(it, _)| !it.is_empty()) {
                unused.push(value!({
                    "verbs": verbs,
                    "resource": &resource,
                    "names": &rule["resourceNames"],
                    "namespace": unless_empty(&bound.namespace),
                    "role": &role,
                    "partlyUsed": is_partly_used.then_some(true),
                }));
            }
        }
    }
    unused
}
