//! Role-based access: from a user, through bindings, to rules.

mod bindings;

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_auth::{Access, rules};
use coracle_object::text::quote;
use coracle_object::{GroupResource, Key, Status, Str, User, Value};
use coracle_store::{Collection, Object, Store};

use self::bindings::{Bindings, Bound};
use crate::Authorizer;

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";

pub(crate) struct Rbac {
    roles: Arc<Collection>,
    cluster_roles: Arc<Collection>,
    bindings: Bindings,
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
        let bindings = Bindings::new(["clusterrolebindings", "rolebindings"].map(collection));
        Rbac { roles: collection("roles"), cluster_roles: collection("clusterroles"), bindings }
    }

    /// The cluster's grants first, and then the namespace's.
    pub(super) fn grants(&self, user: &User, namespace: &str) -> impl Iterator<Item = Grant> {
        let grant = |bound: &Bound| Grant {
            binding: bound.binding.clone(),
            subject: bound.subject,
            role: self.role_of(&bound.binding.value),
        };
        let mut grants: Vec<Grant> = self.bindings.index().held(user, namespace).map(grant).collect();
        grants.sort_by_key(|Grant { binding, subject, .. }| {
            (!binding.meta().namespace().is_empty(), binding.revision, *subject)
        });
        grants.dedup_by_key(|grant| grant.binding.revision);
        grants.into_iter()
    }

    /// Every request asks this, so it orders and copies nothing.
    pub(super) fn allows(&self, access: &Access) -> bool {
        let role = |bound: &Bound| self.roles_of_kind(&bound.role_kind)?.get(&bound.role);
        let index = self.bindings.index();
        index.held(access.user, access.target.namespace).filter_map(role).any(|role| role_allows(&role, access))
    }

    fn roles_of_kind(&self, kind: &str) -> Option<&Collection> {
        match kind {
            "Role" => Some(&self.roles),
            "ClusterRole" => Some(&self.cluster_roles),
            _ => None,
        }
    }

    /// The error names the role as upstream's authorizer does.
    pub(super) fn role_of(&self, binding: &Value) -> Result<Arc<Object>, Status> {
        let (kind, key) = role_reference(binding);
        let unsupported = || Status::unexplained(format!("unsupported role reference kind: {}", quote(kind)));
        let found = self.roles_of_kind(kind).ok_or_else(unsupported)?.get(&key);
        let name = binding.at("roleRef.name").str();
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
        let namespaces = self.rbac.bindings.index().namespaces();
        for namespace in &namespaces {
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
        let index = self.rbac.bindings.index();
        [namespace, ""].into_iter().flat_map(|scope| index.users_in(scope)).cloned().collect()
    }
}

fn subject_namespace<'a>(subject: &'a Value, binding: &'a Object) -> &'a str {
    Some(subject["namespace"].str()).filter(|own| !own.is_empty()).unwrap_or(binding.meta().namespace())
}

/// The kind and the key of a binding's role.
fn role_reference(binding: &Value) -> (&str, Key) {
    let kind = binding.at("roleRef.kind").str();
    let namespace = if kind == "Role" { binding.meta().namespace() } else { "" };
    (kind, Key::new(namespace, binding.at("roleRef.name").str()))
}

fn role_allows(role: &Object, access: &Access) -> bool {
    role.value["rules"].items().iter().any(|rule| rules::allows(rule, access))
}

impl Grant {
    pub fn allows(&self, access: &Access) -> bool {
        self.role.as_ref().is_ok_and(|role| role_allows(role, access))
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
