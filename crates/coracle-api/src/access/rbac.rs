//! Role-based access: from a user, through bindings, to rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_auth::{Access, rules};
use coracle_object::text::quote;
use coracle_object::{GroupResource, Key, Status, Str, User, Value};
use coracle_store::{Collection, Derived, Object, Store};
use rustc_hash::FxHashMap;

use crate::Authorizer;

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";

/// For each namespace (empty for the cluster), the grants to each user and to each group.
type Index = FxHashMap<Str, [FxHashMap<Str, Vec<Grant>>; 2]>;

pub(crate) struct Rbac {
    roles: Arc<Collection>,
    cluster_roles: Arc<Collection>,
    bindings: Derived<Index>,
}

/// A role that a user holds, or the reason that its binding leads nowhere.
#[derive(Clone)]
pub(super) struct Grant {
    binding: Arc<Object>,
    /// The place of the subject in the binding.
    subject: usize,
    pub role: Result<Arc<Object>, Status>,
}

impl Rbac {
    pub fn new(store: &Store) -> Rbac {
        let collection = |plural| store.collection(&GroupResource::of(GROUP, plural));
        let bindings =
            Derived::new(["clusterrolebindings", "rolebindings", "clusterroles", "roles"].map(collection).into());
        Rbac { roles: collection("roles"), cluster_roles: collection("clusterroles"), bindings }
    }

    /// The cluster's grants first, and then the namespace's.
    pub(super) fn grants(&self, user: &User, namespace: &str) -> impl Iterator<Item = Grant> {
        let index = self.index();
        let mut grants: Vec<Grant> = held(&index, user, namespace).cloned().collect();
        grants.sort_by_key(|Grant { binding, subject, .. }| {
            (!binding.meta().namespace().is_empty(), binding.revision, *subject)
        });
        grants.dedup_by_key(|grant| grant.binding.revision);
        grants.into_iter()
    }

    /// Every request asks this, so it orders and copies nothing.
    pub(super) fn allows(&self, access: &Access) -> bool {
        held(&self.index(), access.user, access.target.namespace).any(|grant| grant.allows(access))
    }

    fn index(&self) -> Arc<Index> {
        self.bindings.get(|sources, _| index(self, &sources[..2]))
    }

    /// The error names the role as upstream's authorizer does.
    pub(super) fn role_of(&self, binding: &Value) -> Result<Arc<Object>, Status> {
        let (kind, name) = (binding.at("roleRef.kind").str(), binding.at("roleRef.name").str());
        let found = match kind {
            "Role" => self.roles.get(&Key::new(binding.meta().namespace(), name)),
            "ClusterRole" => self.cluster_roles.get(&Key::new("", name)),
            _ => return Err(Status::unexplained(format!("unsupported role reference kind: {}", quote(kind)))),
        };
        found.ok_or_else(|| Status::not_found(&GroupResource::new(GROUP, kind.to_lowercase()), name))
    }

    /// Every rule that the user holds, and what is wrong with their other bindings.
    pub(super) fn rules(&self, user: &User, namespace: &str) -> (Vec<Value>, Vec<Status>) {
        let (mut rules, mut problems) = (Vec::new(), Vec::new());
        for grant in self.grants(user, namespace) {
            match grant.role {
                Ok(role) => rules.extend_from_slice(role.value["rules"].items()),
                Err(problem) => problems.push(problem),
            }
        }
        (rules, problems)
    }
}

/// One of a user's rules.
pub struct HeldRule {
    pub rule: Value,
    /// Whether a RoleBinding gives it, so that it holds in one namespace only.
    pub is_local: bool,
}

/// A role that a user holds.
pub struct BoundRole {
    pub role: Arc<Object>,
    /// Where it holds. Empty for everywhere.
    pub namespace: Str,
    /// Whether every ServiceAccount holds it.
    pub is_everyones: bool,
}

impl Authorizer {
    /// In order of namespace.
    pub fn roles_of(&self, user: &User) -> Vec<BoundRole> {
        let mut roles = Vec::new();
        for namespace in self.rbac.index().keys().collect::<BTreeSet<_>>() {
            for grant in self.rbac.grants(user, namespace).filter(|it| it.binding.meta().namespace() == *namespace) {
                let subject = &grant.binding.value["subjects"][grant.subject];
                let is_everyones = subject["kind"] == "Group"
                    && matches!(subject["name"].str(), "system:authenticated" | "system:serviceaccounts");
                roles.extend(grant.role.map(|role| BoundRole { role, namespace: namespace.clone(), is_everyones }));
            }
        }
        roles
    }

    /// The rules that hold for a user in a namespace.
    pub fn rules_in(&self, user: &User, namespace: &str) -> Vec<HeldRule> {
        let mut held = Vec::new();
        for grant in self.rbac.grants(user, namespace) {
            let is_local = !grant.binding.meta().namespace().is_empty();
            let rules = grant.role.iter().flat_map(|role| role.value["rules"].items());
            held.extend(rules.map(|rule| HeldRule { rule: rule.clone(), is_local }));
        }
        held
    }

    /// The users that a binding which holds in this namespace names, in order.
    pub fn users_bound_in(&self, namespace: &str) -> BTreeSet<Str> {
        let index = self.rbac.index();
        let scopes = [namespace, ""].into_iter().filter_map(|scope| index.get(scope));
        scopes.flat_map(|[users, _]| users.keys().cloned()).collect()
    }
}

fn subject_namespace<'a>(subject: &'a Value, binding: &'a Object) -> &'a str {
    Some(subject["namespace"].str()).filter(|own| !own.is_empty()).unwrap_or(binding.meta().namespace())
}

/// In no order, and a binding may come twice.
fn held<'a>(index: &'a Index, user: &'a User, namespace: &'a str) -> impl Iterator<Item = &'a Grant> {
    let scopes = [Some(namespace).filter(|name| !name.is_empty()), Some("")].into_iter();
    scopes.filter_map(|scope| index.get(scope?)).flat_map(|[users, groups]| {
        users.get(&user.name).into_iter().chain(user.groups.iter().filter_map(|group| groups.get(group))).flatten()
    })
}

fn index(rbac: &Rbac, bindings: &[Arc<Collection>]) -> Index {
    let mut index = Index::default();
    for binding in bindings.iter().flat_map(|source| source.all("")) {
        let role = rbac.role_of(&binding.value);
        let [users, groups] = index.entry(binding.meta().namespace().into()).or_default();
        for (place, subject) in binding.value["subjects"].items().iter().enumerate() {
            let name = subject["name"].to_str();
            let grants = match subject["kind"].str() {
                "User" => users.entry(name),
                "Group" => groups.entry(name),
                _ => {
                    users.entry(format!("system:serviceaccount:{}:{name}", subject_namespace(subject, &binding)).into())
                }
            };
            grants.or_default().push(Grant { binding: binding.clone(), subject: place, role: role.clone() });
        }
    }
    index
}

impl Grant {
    pub fn allows(&self, access: &Access) -> bool {
        self.role.as_ref().is_ok_and(|role| role.value["rules"].items().iter().any(|rule| rules::allows(rule, access)))
    }

    pub fn describe(&self) -> String {
        let (binding, subject) = (&self.binding, &self.binding.value["subjects"][self.subject]);
        let qualified = |name: &str, namespace: &str| {
            quote(&if namespace.is_empty() { name.to_owned() } else { format!("{name}/{namespace}") })
        };
        let home = if subject["kind"] == "ServiceAccount" { subject_namespace(subject, binding) } else { "" };
        format!(
            "RBAC: allowed by {} {} of {} {} to {} {}",
            binding.value["kind"].str(),
            qualified(binding.meta().name(), binding.meta().namespace()),
            binding.value.at("roleRef.kind").str(),
            quote(binding.value.at("roleRef.name").str()),
            subject["kind"].str(),
            qualified(subject["name"].str(), home),
        )
    }
}
