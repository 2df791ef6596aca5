//! The analyses on models that are built by hand, for what a test cluster does not easily show.

mod deletions;
mod families;
mod faults;
mod other_servers;
mod reading;

use std::sync::Arc;

use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Value, join_api_version, split_api_version, value};
use coracle_schema::built_in_resources;

use crate::{Catalog, Model, Object, Resource};

const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

fn resource(api_version: &str, kind: &str, plural: &str, namespaced: bool, short_names: &[&str]) -> Resource {
    Resource {
        name: GroupResource::new(split_api_version(api_version).0, plural),
        api_version: api_version.into(),
        kind: kind.into(),
        singular: "".into(),
        short_names: short_names.iter().map(|&name| name.into()).collect(),
        namespaced,
        verbs: vec!["list".into(), "delete".into()],
    }
}

/// Every stable built-in kind, each listed and empty.
fn model() -> Model {
    model_with(Vec::new())
}

fn model_with(more: Vec<Resource>) -> Model {
    let stable = built_in_resources().iter().filter(|it| it.version == "v1");
    let version = |group: &str| join_api_version(group, "v1");
    let resources = stable.map(|it| resource(&version(&it.group), &it.kind, &it.plural, it.namespaced, &[]));
    let mut model = Model::new(Arc::new(Catalog::new(resources.chain(more).collect())));
    model.catalog.clone().stored().for_each(|it| model.replace(&it.name, "", Vec::new()));
    model
}

/// Adds `Kind/name` to the namespace `shop`, with its name as its UID. The keys of `fields` are dotted paths.
fn add(model: &mut Model, id: &str, fields: Value) -> Object {
    let (kind, name) = id.split_once('/').unwrap();
    let resource = model.catalog.resolve(kind).unwrap().clone();
    let mut value =
        value!({ "metadata": { "name": name, "uid": name, "namespace": resource.namespaced.then_some("shop") } });
    fields.map().iter().for_each(|(path, field)| value.set_at(path, field));
    let object = Object::new(&resource, value);
    model.insert(object.clone());
    object
}

/// A blocking reference.
fn to(owner: &Object) -> Value {
    let (version, kind) = (&owner["apiVersion"], &owner["kind"]);
    value!({ "apiVersion": version, "kind": kind, "name": owner.name(), "uid": owner.uid(), "blockOwnerDeletion": true })
}
