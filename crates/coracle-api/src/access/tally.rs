//! What each ServiceAccount has asked for since the server started, and whether it was allowed.

use std::collections::{BTreeMap, BTreeSet};

use coracle_auth::{Access, Target, rules};
use coracle_object::{Str, User, Value};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const MOST_FOR_ONE: usize = 10_000;
const MOST_FOR_ALL: usize = 50_000;
const MOST_NAMES: usize = 16;
/// Of all of a request's names together. Only a made-up one is longer.
const LONGEST: usize = 1024;

#[derive(Default)]
pub struct Tally(Mutex<State>);

#[derive(Default)]
struct State {
    accounts: FxHashMap<Str, Decisions>,
    total: usize,
}

/// One account's.
#[derive(Clone, Default)]
pub struct Decisions {
    pub counts: BTreeMap<Decided, Count>,
    /// Whether a limit has left some out.
    pub is_incomplete: bool,
}

/// A kind of request, and the answer to it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Decided {
    pub namespace: Str,
    pub group: Str,
    /// With its subresource, as in a rule. Empty for a path.
    pub resource: Str,
    pub path: Str,
    pub verb: Str,
    pub is_allowed: bool,
}

#[derive(Clone, Default)]
pub struct Count {
    pub requests: usize,
    /// The first few. The empty one stands for the whole collection.
    pub names: BTreeSet<Str>,
    pub has_other_names: bool,
}

impl Decided {
    /// Whether the rule allows this for the object with that name, if it holds in the namespace.
    pub fn is_allowed_by(&self, rule: &Value, name: &str) -> bool {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        let target = Target { group: &self.group, resource, subresource, name, ..Target::default() };
        let path = Some(self.path.as_str()).filter(|path| !path.is_empty());
        rules::allows(rule, &Access { user: &User::default(), verb: &self.verb, path, target })
    }
}

impl Tally {
    pub(crate) fn add(&self, access: &Access, is_allowed: bool) {
        if !access.user.name.starts_with("system:serviceaccount:") {
            return;
        }
        let Target { group, resource, subresource, namespace, name, .. } = access.target;
        let path = access.path.unwrap_or_default();
        if [group, resource, subresource, namespace, name, path, access.verb].map(str::len).iter().sum::<usize>()
            > LONGEST
        {
            return;
        }
        let resource =
            if subresource.is_empty() { resource.into() } else { format!("{resource}/{subresource}").into() };
        let [namespace, group, path, verb] = [namespace, group, path, access.verb].map(Str::from);
        let decided = Decided { namespace, group, resource, path, verb, is_allowed };

        let State { accounts, total } = &mut *self.0.lock();
        if *total >= MOST_FOR_ALL && !accounts.contains_key(&access.user.name) {
            return;
        }
        let account = accounts.entry(access.user.name.clone()).or_default();
        if !account.counts.contains_key(&decided) {
            if *total >= MOST_FOR_ALL || account.counts.len() >= MOST_FOR_ONE {
                account.is_incomplete = true;
                return;
            }
            *total += 1;
        }
        let count = account.counts.entry(decided).or_default();
        count.requests += 1;
        if !count.names.contains(name) {
            count.has_other_names |= count.names.len() >= MOST_NAMES;
            count.names.extend((!count.has_other_names).then(|| name.into()));
        }
    }

    /// Whoever grants a rule without `escalate` or `bind` needs all of it.
    pub(crate) fn add_granting(&self, user: &User, namespace: &str, wanted: &[Value], held: &[Value]) {
        if !user.name.starts_with("system:serviceaccount:") {
            return;
        }
        let add = |verb, path, target| {
            let access = Access { user, verb, path, target };
            self.add(&access, held.iter().any(|rule| rules::allows(rule, &access)));
        };
        let objects = wanted.iter().flat_map(|rule| {
            rule["verbs"].strings().flat_map(move |verb| rules::objects(rule).map(move |object| (verb, object)))
        });
        for (verb, (group, whole, name)) in objects.take(MOST_FOR_ONE) {
            let (resource, subresource) = whole.split_once('/').unwrap_or((whole, ""));
            add(verb, None, Target { group, resource, subresource, namespace, name: name.unwrap_or(""), version: "" });
        }
        let paths = wanted.iter().flat_map(|rule| {
            rule["verbs"]
                .strings()
                .flat_map(move |verb| rule["nonResourceURLs"].strings().map(move |path| (verb, path)))
        });
        paths.take(MOST_FOR_ONE).for_each(|(verb, path)| add(verb, Some(path), Target::default()));
    }

    pub fn of(&self, user: &str) -> Decisions {
        let state = self.0.lock();
        let unheard = || Decisions { is_incomplete: state.total >= MOST_FOR_ALL, ..Decisions::default() };
        state.accounts.get(user).cloned().unwrap_or_else(unheard)
    }

    /// In order.
    pub fn users(&self) -> BTreeSet<Str> {
        self.0.lock().accounts.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use coracle_auth::service_account_user;

    use super::*;

    #[test]
    fn names_and_kinds_of_request_are_bounded_and_the_report_knows_it() {
        let (tally, user) = (Tally::default(), service_account_user("shop", "operator"));
        let get = |user, namespace: &str, name: &str| {
            let target = Target { resource: "pods", namespace, name, ..Target::default() };
            tally.add(&Access { user, verb: "get", path: None, target }, true);
        };
        let person = User::new("someone", &[]);
        get(&person, "shop", "web");
        (0..100).for_each(|number| get(&user, "shop", &number.to_string()));
        let decisions = tally.of(&user.name);
        let count = decisions.counts.values().next().unwrap();
        assert_eq!((count.requests, count.names.len(), count.has_other_names), (100, MOST_NAMES, true));
        assert_eq!((decisions.is_incomplete, tally.users().len()), (false, 1));

        (0..MOST_FOR_ONE).for_each(|number| get(&user, &number.to_string(), "web"));
        let decisions = tally.of(&user.name);
        assert_eq!((decisions.counts.len(), decisions.is_incomplete), (MOST_FOR_ONE, true));
    }
}
