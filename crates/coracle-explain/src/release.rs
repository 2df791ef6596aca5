//! A Helm release, as its own record describes it.

mod record;
mod uninstall;

use std::sync::Arc;

use coracle_object::resources::{PVCS, STATEFUL_SETS};
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Str, Value, value};

pub use self::uninstall::{LeftBehind, Uninstall, uninstall};
use crate::dependents::{dependents_of, flatten};
use crate::references::templates_for_claim;
use crate::words::{listed, sampled};
use crate::{Id, Model, Node, Object, Readiness, Resource, Tree};

/// It holds names only: the values and manifests in the record are dropped as it is read.
#[derive(Clone, Debug)]
pub struct Release {
    /// The Secret or ConfigMap of the latest revision.
    pub record: Object,
    /// Those of all revisions.
    records: Vec<Object>,
    name: Str,
    revision: i64,
    status: Str,
    chart: String,
    installed: Option<Timestamp>,
    has_subcharts: bool,
    parts: Vec<Part>,
}

/// An object that the record names.
#[derive(Clone, Debug)]
struct Part {
    api_version: Str,
    kind: Str,
    /// The release's, if the manifest gives none.
    namespace: Str,
    name: Str,
    role: Role,
}

#[derive(Clone, Debug, PartialEq)]
enum Role {
    Template,
    /// A template with `helm.sh/resource-policy`. Helm leaves it whatever the value is.
    Kept(Str),
    /// From the chart's `crds/`.
    Crd,
    Hook {
        events: Vec<Str>,
        is_deleted_on_success: bool,
    },
}

impl Part {
    /// In whichever version the cluster serves now.
    fn id(&self, model: &Model) -> Option<Id> {
        let resource = model.catalog.of_kind_in_any_version(&self.api_version, &self.kind)?.clone();
        let namespace = if resource.namespaced { self.namespace.clone() } else { Str::new() };
        Some(Id { resource, namespace, name: self.name.clone(), uid: Str::new() })
    }

    fn find<'a>(&self, model: &'a Model) -> Option<&'a Object> {
        let id = self.id(model)?;
        model.named(&id.resource.name, &id.namespace, &id.name)
    }

    /// Not merely of a kind that could not be listed.
    fn is_missing(&self, model: &Model) -> bool {
        let is_covered = |id: Id| model.covers(&id.resource.name, &id.namespace);
        self.find(model).is_none() && self.id(model).is_none_or(is_covered)
    }
}

impl Role {
    fn note(&self) -> Option<String> {
        match self {
            Role::Template => None,
            Role::Kept(policy) => Some(format!("has helm.sh/resource-policy: {policy}")),
            Role::Crd => Some("from the chart's crds/".into()),
            Role::Hook { events, .. } => Some(format!("{} hook", listed(events))),
        }
    }
}

impl Release {
    /// No API serves a release, so this has no UID, and the type of Helm's Secrets for its `apiVersion`.
    pub fn id(&self) -> Id {
        let resource = Resource {
            name: GroupResource::new("helm.sh", "releases"),
            api_version: "helm.sh/release.v1".into(),
            kind: "Release".into(),
            singular: "release".into(),
            short_names: Vec::new(),
            namespaced: true,
            verbs: Vec::new(),
        };
        let namespace = self.record.namespace().into();
        Id { resource: Arc::new(resource), namespace, name: self.name.clone(), uid: Str::new() }
    }

    pub fn to_value(&self) -> Value {
        value!({ "name": &self.name, "revision": self.revision, "status": &self.status, "chart": &self.chart })
    }

    /// The parts that exist.
    fn present<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = (&'a Object, &'a Role)> {
        self.parts.iter().filter_map(|part| Some((part.find(model)?, &part.role)))
    }

    /// The claims that its StatefulSets have made and do not own, each with its StatefulSet.
    fn claims<'a>(&'a self, model: &'a Model) -> Vec<(&'a Object, &'a Object)> {
        let mut sets = Vec::new();
        for (object, _) in self.present(model) {
            let (members, mut all) = (dependents_of(model, object), Vec::new());
            flatten(&members, &mut all);
            sets.extend(all.iter().map(|it| it.object).chain([object]).filter(|it| it.is(&STATEFUL_SETS)));
        }
        let claims_of = |set: &'a Object| {
            let unowned = model.list(&PVCS, set.namespace()).filter(|it| it.meta().owners().next().is_none());
            unowned.filter(move |claim| templates_for_claim(set, claim).next().is_some()).map(move |claim| (claim, set))
        };
        sets.into_iter().flat_map(claims_of).collect()
    }

    /// Where the cluster and the record disagree.
    pub fn warnings(&self, model: &Model) -> Vec<String> {
        let mut warnings = Vec::new();
        let templates = self.parts.iter().filter(|part| matches!(part.role, Role::Template | Role::Kept(_)));
        let missing = templates.clone().filter(|part| part.is_missing(model));
        let missing: Vec<_> = missing.map(|part| format!("{}/{}", part.kind, part.name)).collect();
        if !missing.is_empty() && !self.is_uninstalled() {
            warnings.push(format!("the release's manifest has {}, which the cluster lacks", sampled(missing)));
        }
        for object in templates.filter_map(|part| part.find(model)) {
            let said = |key| object.meta().annotation(key);
            let name = said("meta.helm.sh/release-name").unwrap_or(&self.name);
            let namespace = said("meta.helm.sh/release-namespace").unwrap_or(self.record.namespace());
            if name != self.name.as_str() || namespace != self.record.namespace() {
                warnings.push(format!("{} is now marked as part of release {name} in {namespace}", object.id()));
            }
        }
        warnings
    }

    /// `helm uninstall --keep-history` leaves such a record.
    fn is_uninstalled(&self) -> bool {
        self.status == "uninstalled"
    }

    pub fn tree(&self, model: &Model) -> Tree {
        let noted = |object: &Object, note| Node { note, ..Node::with_dependents(model, object) };
        let mut contents: Vec<_> = self.present(model).map(|(object, role)| noted(object, role.note())).collect();
        let claims = self.claims(model).into_iter();
        contents.extend(claims.map(|(claim, set)| noted(claim, Some(format!("made by {}", set.id())))));
        contents
            .sort_by(|a, b| (&a.object.resource.kind, &a.object.name).cmp(&(&b.object.resource.kind, &b.object.name)));
        let is_ready = match self.status.as_str() {
            "deployed" => Some(true),
            "failed" => Some(false),
            _ => None,
        };
        let object = Node {
            object: self.id(),
            readiness: Some(Readiness { is_ready, summary: self.status.to_string() }),
            revision: Some(self.revision),
            created: self.installed,
            finalizers: Vec::new(),
            terminating_since: None,
            note: Some(format!("chart {}", self.chart)),
            ..Node::of(&self.record)
        };
        Tree { object, contents, owners: Vec::new(), broken: Vec::new(), warnings: self.warnings(model) }
    }
}
