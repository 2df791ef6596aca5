//! An object seen as a Scale, and a Scale written back to its object.

use coracle_kinds::check::{Report, metadata};
use coracle_object::selector::{Operator, Selector};
use coracle_object::{Map, Status, Str, Value, names, value};
use coracle_patch::{owners_from_scale, owners_to_scale};

use crate::write::Form;
use crate::{Request, Resource};

/// Stands for replicas that a custom resource lacks, so that a write which does not set them is seen not to.
const UNSET: i64 = i32::MIN as i64;

fn build(request: &Request, object: &Value, scale: coracle_kinds::Scale) -> Value {
    let (api_version, kind) = request.body_type();
    let shown = ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"];
    let mut metadata = object["metadata"].map().clone();
    metadata.retain(|key, _| shown.contains(&key.as_str()));
    let mut status = value!({ "replicas": scale.current });
    let selector = Some(&scale.selector).filter(|text| !text.is_empty());
    if api_version == "autoscaling/v1" {
        status.set("selector", selector);
    } else {
        status.set("targetSelector", selector);
        status.set("selector", as_plain_map(&scale.selector));
    }
    let spec = value!({ "replicas": scale.wanted.filter(|replicas| *replicas != 0) });
    value!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status })
}

/// The legacy Scales show a selector as a map too, if it is one.
fn as_plain_map(selector: &str) -> Option<Map> {
    let selector: Selector = selector.parse().ok()?;
    let entry = |each: &coracle_object::selector::Requirement| {
        (each.operator == Operator::Equals).then(|| (each.key.clone(), each.values.first().cloned()))
    };
    selector.requirements().iter().map(entry).collect::<Option<Map>>().filter(|map| !map.is_empty())
}

pub(crate) fn of(request: &Request, object: &Value) -> Result<Value, Status> {
    let rules = &request.resource.rules;
    let scale = rules.scale(object)?;
    if scale.wanted.is_none() {
        return Err(Status::internal(format!("the spec replicas field \".{}\" does not exist", rules.replicas_path())));
    }
    Ok(build(request, object, scale))
}

/// Validating admission is shown the Scale of the object as it will be stored, and not the one that was sent.
pub(crate) fn for_validating(request: &Request, object: &Value) -> Result<Value, Status> {
    Ok(build(request, object, request.resource.rules.scale(object)?))
}

fn replicas_path(resource: &Resource, api_version: &str) -> Option<Str> {
    resource.scheme.version(api_version).map(|(_, rules)| rules.replicas_path().into())
}

/// The Scale that a write starts from, with the owners of the replicas.
pub(crate) fn for_editing(form: &Form, object: &Value) -> Result<Value, Status> {
    let rules = &form.request.resource.rules;
    let read = rules.scale(object)?;
    let mut scale = build(form.request, object, coracle_kinds::Scale { wanted: read.wanted.or(Some(UNSET)), ..read });
    owners_to_scale(object, &mut scale, &|version| replicas_path(&form.request.resource, version));
    Ok(scale)
}

pub(crate) fn write_back(form: &Form, scale: &Value, old: &Value) -> Result<Value, Status> {
    let resource = &form.request.resource;
    let report = Report::new(form.shape, resource.info.namespaced);
    let root = report.root(scale, Value::null());
    metadata::standard(root, names::dns_subdomain);
    root.down("spec.replicas").non_negative();
    let errors = report.finish().errors;
    if !errors.is_empty() && resource.scheme.quirks().validates_scale {
        let group = if form.api_version == "autoscaling/v1" { "autoscaling" } else { "extensions" };
        return Err(Status::invalid(group, "Scale", &form.request.name, &errors));
    }
    let (mut object, path) = (old.clone(), resource.rules.replicas_path());
    if scale.at("spec.replicas").int() == UNSET {
        return Err(Status::bad_request(format!("the spec replicas field \".{path}\" cannot be empty")));
    }
    object.set_at(path, scale.at("spec.replicas").int());
    if !scale.meta().resource_version().is_empty() {
        object.set_at("metadata.resourceVersion", scale.meta().resource_version());
    }
    owners_from_scale(scale, &mut object, &resource.api_version, &|version| replicas_path(resource, version));
    Ok(object)
}
