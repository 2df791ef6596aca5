//! Defaults and validation of CustomResourceDefinitions.
//!
//! Start at `GROUP` below. `spec` checks the names and versions, and `schema` and `structural` each version's schema.

mod approval;
mod conversion;
mod defaults;
mod keywords;
mod list_types;
mod schema;
mod spec;
mod structural;
mod version;

use std::collections::BTreeSet;

use coracle_object::text::quote;
use coracle_object::{Value, conditions, names, value};
use coracle_release::Gate;
use coracle_schema::custom::is_known_format;

pub use self::approval::{APPROVAL_ANNOTATION, Approval};
pub(crate) use self::spec::kind_name;
use crate::check::{At, metadata};
use crate::group::Group;
use crate::{Kind, Part, Traits, Write};

pub(crate) static GROUP: Group = Group {
    kinds: &[&KIND],
    defaults: &[&[
        ("apiextensions.v1.CustomResourceDefinition", default_definition),
        ("apiextensions.v1.ServiceReference", |service| service.set_default("port", 443)),
    ]],
};

/// What a write to `/status` leaves alone, beside the spec.
const KEPT_METADATA: [&str; 3] = ["metadata.labels", "metadata.annotations", "metadata.ownerReferences"];

static KIND: Kind = Kind {
    api_version: "apiextensions.k8s.io/v1",
    name: "CustomResourceDefinition",
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    generation: &["spec"],
    prepare: |definition, _| note_storage_version(definition),
    validate_create: |definition, _| {
        let wanted = format!("{}.{}", definition.at("spec.names.plural").str(), definition.at("spec.group").str());
        metadata::with_any_finalizers(definition, names::dns_subdomain);
        for name in ["generateName", "name"].map(|key| definition.field("metadata").field(key)) {
            name.optional().ensure(name.str() == wanted, r#"must be spec.names.plural+"."+spec.group"#);
        }
        validate(definition);
    },
    validate_update: |definition, _| {
        metadata::update(definition);
        validate(definition);
    },
    warn: warn_of_formats,
    parts: &[Part {
        ignored_fields: &["metadata", "spec"],
        prepare: |definition, write| KEPT_METADATA.iter().for_each(|path| definition.set_at(path, write.old.at(path))),
        validate: |definition, _| {
            metadata::update(definition);
            definition.down("status.acceptedNames").with(spec::names);
        },
        ..Part::STATUS
    }],
    ..Kind::BASE
};

/// The entry of `spec.versions` in which objects are stored.
pub fn storage_version(definition: &Value) -> &Value {
    let versions = definition.at("spec.versions").items();
    versions.iter().find(|version| version["storage"].bool()).unwrap_or(Value::null())
}

pub fn is_established(definition: &Value) -> bool {
    conditions::any_is_true(&definition["status"], "Established")
}

fn default_definition(definition: &mut Value) {
    definition.edit("spec", |spec| {
        spec.set_default("conversion", value!({ "strategy": "None" }));
        spec.edit("names", |names| {
            if let Some(kind) = names["kind"].as_str().filter(|kind| !kind.is_empty()).map(str::to_owned) {
                names.set_default("singular", kind.to_lowercase());
                names.set_default("listKind", format!("{kind}List"));
            }
        });
    });
    if definition.at("status.storedVersions").is_zero() {
        note_storage_version(definition);
    }
}

fn note_storage_version(definition: &mut Value) {
    let name = storage_version(definition)["name"].clone();
    if name.is_set() && !definition.at("status.storedVersions").items().contains(&name) {
        definition.at_mut("status.storedVersions").items_mut().push(name);
    }
}

fn validate(definition: At) {
    spec::validate(definition.field("spec"), is_established(definition.old()));
    definition.down("status.acceptedNames").with(spec::names);
    spec::stored_versions(definition.down("status.storedVersions"), definition.at("spec.versions").items());
    approval::validate(definition);
    let keeps_unknown = definition.down("spec.preserveUnknownFields");
    keeps_unknown.ensure(
        !keeps_unknown.bool(),
        "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
    );
}

fn warn_of_formats(definition: At, write: &Write) {
    fn unknown_formats(definition: &Value) -> BTreeSet<&str> {
        let versions = definition.at("spec.versions").items().iter();
        let nodes = versions.flat_map(|version| schema::nodes(version.at("schema.openAPIV3Schema")));
        let formats = nodes.filter(|node| node["type"] == "string").filter_map(|node| node["format"].as_str());
        formats.filter(|format| !is_known_format(format)).collect()
    }
    let definition = definition.when(definition.has(Gate::UnrecognizedFormatWarning));
    for format in unknown_formats(&definition).difference(&unknown_formats(write.old)) {
        definition.warn_plainly(format_args!("unrecognized format {}", quote(format)));
    }
}
