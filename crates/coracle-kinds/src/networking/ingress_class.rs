//! IngressClass.

use coracle_object::{Value, names};

use super::{API_VERSION, typed_reference};
use crate::Kind;
use crate::check::{At, metadata, syntax};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};

pub(super) static KIND: Kind = Kind {
    api_version: API_VERSION,
    name: "IngressClass",
    generation: &["spec"],
    validate_create: |class, _| validate(class),
    validate_update: |class, _| {
        metadata::standard_update(class);
        class.down("spec.controller").immutable();
        validate(class);
    },
    columns: &[
        NAME,
        Column::string("Controller", "What serves the class.", |class, _| class.at("spec.controller").clone()),
        Column::string("Parameters", "The object that configures it.", |class, _| {
            parameters_cell(class.at("spec.parameters"))
        }),
        AGE,
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] =
    &[("networking.v1.IngressClassParametersReference", |parameters| parameters.set_default("scope", "Cluster"))];

fn parameters_cell(parameters: &Value) -> Value {
    let (kind, name) = (parameters["kind"].str(), parameters["name"].str());
    match parameters["apiGroup"].as_str() {
        _ if parameters.is_null() => "<none>".into(),
        Some(group) => format!("{kind}.{group}/{name}").into(),
        None => format!("{kind}/{name}").into(),
    }
}

fn validate(class: At) {
    metadata::standard(class, names::dns_subdomain);
    class.down("spec.controller").at_most_bytes(250).with(syntax::domain_prefixed_path);
    let parameters = class.down("spec.parameters").if_set().with(typed_reference);
    let namespace = parameters.field("namespace");
    match parameters.field("scope").one_of(&["Cluster", "Namespace"]).str() {
        "Namespace" => _ = namespace.required_pointer("`parameters.scope` is set to 'Namespace'").is(names::dns_label),
        "Cluster" => namespace.if_set().forbidden("`parameters.scope` is set to 'Cluster'"),
        _ => {}
    }
}
