//! Which writes a webhook, a policy or a binding applies to.

use std::sync::Arc;

use coracle_object::selector::Selector;
use coracle_object::{Status, Value};

use super::subject::Subject;
use crate::Resource;

pub(super) struct Scope {
    /// None for a binding that names no resources, and so takes all.
    rules: Option<Value>,
    excluded: Value,
    /// Whether a rule also takes requests made through the resource's other versions.
    equivalent: bool,
    namespaces: Selector,
    objects: Selector,
}

impl Scope {
    pub fn of_webhook(webhook: &Value) -> Scope {
        Scope { rules: Some(webhook["rules"].clone()), ..Scope::of(webhook) }
    }

    /// Reads a `MatchResources`.
    pub fn of(source: &Value) -> Scope {
        let selector = |key: &str| match &source[key] {
            Value::Null => Selector::all_of(Vec::new()),
            selector => Selector::from_label_selector(selector).unwrap_or_else(|_| Selector::nothing()),
        };
        Scope {
            rules: Some(source["resourceRules"].clone()).filter(|rules| !rules.is_zero()),
            excluded: source["excludeResourceRules"].clone(),
            equivalent: source["matchPolicy"] == "Equivalent",
            namespaces: selector("namespaceSelector"),
            objects: selector("objectSelector"),
        }
    }

    /// Whether a rule has its plural, in whatever group, or takes every resource.
    pub fn may_name(&self, resource: &Resource) -> bool {
        let rules = self.rules.iter().flat_map(Value::items);
        let mut plurals = rules.flat_map(|rule| rule["resources"].strings()).filter_map(|name| name.split('/').next());
        plurals.any(|plural| plural == "*" || resource.info.plural == plural)
    }

    /// The version in which the write is to be shown, if it is in scope.
    pub fn select(&self, subject: Subject) -> Result<Option<Arc<Resource>>, Status> {
        let version = match &self.rules {
            Some(rules) => self.version_named(rules, subject),
            None => Some(subject.attempt.request.resource.clone()),
        };
        let selects = |object: &Value| object.is_set() && self.objects.matches(object.at("metadata.labels").map());
        let selected = version.is_some()
            && self.version_named(&self.excluded, subject).is_none()
            && (self.objects.selects_everything() || selects(subject.object) || selects(subject.attempt.old))
            && self.selects_namespace(subject)?;
        Ok(version.filter(|_| selected))
    }

    fn selects_namespace(&self, subject: Subject) -> Result<bool, Status> {
        let selects = |namespace: &Value| self.namespaces.matches(namespace.at("metadata.labels").map());
        if subject.attempt.writes("namespaces") {
            return Ok(selects(subject.object));
        }
        Ok(subject.namespace().is_empty()
            || self.namespaces.selects_everything()
            || selects(&subject.stored_namespace()?.value))
    }

    /// The request's own version if any rule names it; otherwise the first equivalent one that a rule names.
    fn version_named(&self, rules: &Value, subject: Subject) -> Option<Arc<Resource>> {
        let request = subject.attempt.request;
        let names = |rule: &Value, version: &Resource| {
            lists(&rule["apiGroups"], &version.info.group) && lists(&rule["apiVersions"], &version.info.version)
        };
        let rules: Vec<_> = rules.items().iter().filter(|rule| covers(rule, subject)).collect();
        if rules.iter().any(|rule| names(rule, &request.resource)) {
            return Some(request.resource.clone());
        }
        let catalog = (self.equivalent && !rules.is_empty()).then(|| subject.attempt.api.catalog())?;
        let equivalents = catalog.resources().iter().filter(|other| {
            Arc::ptr_eq(&other.collection, &request.resource.collection)
                && (request.subresource.is_empty() || other.subresource(&request.subresource).is_some())
        });
        rules.iter().find_map(|rule| equivalents.clone().find(|version| names(rule, version))).cloned()
    }
}

fn lists(list: &Value, wanted: &str) -> bool {
    list.strings().any(|listed| listed == "*" || listed == wanted)
}

/// Whether a rule fits in all but its groups and versions.
fn covers(rule: &Value, subject: Subject) -> bool {
    let request = subject.attempt.request;
    let names_resource = rule["resources"].strings().any(|listed| {
        let (resource, part) = listed.split_once('/').unwrap_or((listed, ""));
        (resource == "*" || request.resource.info.plural == resource) && (part == "*" || request.subresource == part)
    });
    let other_scope = if request.namespace.is_empty() { "Namespaced" } else { "Cluster" };
    names_resource
        && lists(&rule["operations"], subject.operation())
        && rule["scope"] != other_scope
        && (rule["resourceNames"].is_zero() || rule["resourceNames"].strings().any(|name| name == subject.name()))
}
