//! Which objects a list or watch is about.

use coracle_kinds::FieldReader;
use coracle_object::selector::{FieldTerm, Selector};
use coracle_object::{Status, Str, Value};
use coracle_release::Gate;
use coracle_store::Interest;

use super::shard::Shard;
use crate::{ListOptions, Request};

pub(super) struct Selection {
    /// From the URL, or else from the field selector.
    pub namespace: Str,
    labels: Selector,
    pub shard: Option<Shard>,
    fields: Vec<(FieldReader, FieldTerm)>,
    /// A custom resource's own fields, which mean something only in the request's version.
    served_fields: Vec<(FieldReader, FieldTerm)>,
}

fn all_hold(terms: &[(FieldReader, FieldTerm)], object: &Value) -> bool {
    terms.iter().all(|(read, term)| (read(object) == term.value) == term.equal)
}

impl Selection {
    pub fn new(request: &Request, options: &ListOptions) -> Result<Selection, Status> {
        let resource = &request.resource;
        let (mut fields, mut served_fields) = (Vec::new(), Vec::new());
        for term in &options.fields.0 {
            let read = resource.rules.selectable(&resource.api_version, &term.field).map_err(Status::bad_request)?;
            let is_own = resource.scheme.quirks().selects_in_served_version && !term.field.starts_with("metadata.");
            if is_own { &mut served_fields } else { &mut fields }.push((read, term.clone()));
        }
        let pinned = options
            .fields
            .pinned("metadata.namespace")
            .filter(|_| resource.info.namespaced && request.namespace.is_empty());
        let namespace = pinned.map_or_else(|| request.namespace.clone(), Str::from);
        let is_sharded = !options.shard_selector.is_empty() && resource.release.has(Gate::ShardedListAndWatch);
        let shard = is_sharded.then(|| options.shard_selector.parse()).transpose().map_err(Status::bad_request)?;
        Ok(Selection { namespace, shard, labels: options.labels.clone(), fields, served_fields })
    }

    pub fn is_everything(&self) -> bool {
        self.labels.selects_everything()
            && self.fields.is_empty()
            && self.served_fields.is_empty()
            && self.shard.is_none()
    }

    pub fn goes_by_name(&self) -> bool {
        let is_name = |(_, term): &(_, FieldTerm)| term.field == "metadata.name" || term.field == "metadata.namespace";
        self.labels.selects_everything() && self.served_fields.is_empty() && self.fields.iter().all(is_name)
    }

    /// The narrowest index that holds every change which could matter.
    pub fn interest(&self, options: &ListOptions) -> Interest {
        let selects_on_node = self.fields.iter().any(|(_, term)| term.field == "spec.nodeName");
        match options.fields.pinned("spec.nodeName").filter(|_| selects_on_node) {
            Some(node) => Interest::Node(node.into()),
            None if self.namespace.is_empty() => Interest::All,
            None => Interest::Namespace(self.namespace.clone()),
        }
    }

    pub fn matches_stored(&self, object: &Value) -> bool {
        (self.namespace.is_empty() || object.meta().namespace() == self.namespace)
            && (self.labels.selects_everything() || self.labels.matches(object.meta().labels()))
            && all_hold(&self.fields, object)
            && self.shard.as_ref().is_none_or(|shard| shard.holds(object))
    }

    pub fn needs_served(&self) -> bool {
        !self.served_fields.is_empty()
    }

    pub fn matches_served(&self, object: &Value) -> bool {
        all_hold(&self.served_fields, object)
    }
}
