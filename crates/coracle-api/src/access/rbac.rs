//! Role-based access: from a user, through bindings, to rules.

use std::sync::Arc;

use coracle_object::text::quote;
use coracle_object::{GroupResource, Key, Status, Str, User, Value};
use coracle_store::{Collection, Object, Store};
use rustc_hash::FxHashMap;

use crate::derived::Derived;

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";

/// A binding, and the index of one of its subjects.
type Mention = (Arc<Object>, usize);

/// For each namespace (empty for the cluster), the mentions of each user and of each group.
type Index = FxHashMap<Str, [FxHashMap<Str, Vec<Mention>>; 2]>;

pub(crate) struct Rbac {
    roles: Arc<Collection>,
    cluster_roles: Arc<Collection>,
    bindings: Derived<Index>,
}

/// A role that a user holds, or the reason that its binding leads nowhere.
pub(super) struct Grant {
    mention: Mention,
    pub role: Result<Arc<Object>, Status>,
}

impl Rbac {
    pub fn new(store: &Store) -> Rbac {
        let collection = |plural| store.collection(&GroupResource::of(GROUP, plural));
        let bindings = Derived::new(vec![collection("clusterrolebindings"), collection("rolebindings")]);
        Rbac { roles: collection("roles"), cluster_roles: collection("clusterroles"), bindings }
    }

    /// The cluster's grants first, and then the namespace's.
    pub(super) fn grants(&self, user: &User, namespace: &str) -> impl Iterator<Item = Grant> {
        let index = self.bindings.get(|sources, _| index(sources));
        let mut mentions: Vec<Mention> = Vec::new();
        for scope in [Some(""), Some(namespace).filter(|name| !name.is_empty())].into_iter().flatten() {
            let Some([users, groups]) = index.get(scope) else { continue };
            let of_groups = user.groups.iter().filter_map(|group| groups.get(group));
            let mut found: Vec<_> = users.get(&user.name).into_iter().chain(of_groups).flatten().cloned().collect();
            found.sort_by_key(|(binding, subject)| (binding.revision, *subject));
            found.dedup_by_key(|(binding, _)| binding.revision);
            mentions.extend(found);
        }
        mentions.into_iter().map(|mention| Grant { role: self.role_of(&mention.0.value), mention })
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

fn subject_namespace<'a>(subject: &'a Value, binding: &'a Object) -> &'a str {
    Some(subject["namespace"].str()).filter(|own| !own.is_empty()).unwrap_or(binding.meta().namespace())
}

fn index(sources: &[Arc<Collection>]) -> Index {
    let mut index = Index::default();
    for binding in sources.iter().flat_map(|source| source.all("")) {
        let [users, groups] = index.entry(binding.meta().namespace().into()).or_default();
        for (place, subject) in binding.value["subjects"].items().iter().enumerate() {
            let name = subject["name"].to_str();
            let mentions = match subject["kind"].str() {
                "User" => users.entry(name),
                "Group" => groups.entry(name),
                _ => {
                    users.entry(format!("system:serviceaccount:{}:{name}", subject_namespace(subject, &binding)).into())
                }
            };
            mentions.or_default().push((binding.clone(), place));
        }
    }
    index
}

impl Grant {
    pub fn describe(&self) -> String {
        let (binding, subject) = (&self.mention.0, &self.mention.0.value["subjects"][self.mention.1]);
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
