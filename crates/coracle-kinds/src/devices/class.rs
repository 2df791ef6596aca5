//! DeviceClass.

use coracle_object::{Value, names};

use super::syntax;
use crate::Kind;
use crate::check::{At, metadata};
use crate::table::{AGE, NAME};

pub(super) static KIND: Kind = Kind {
    name: "DeviceClass",
    generation: &["spec"],
    prepare: |class, _| class.set_at("spec.extendedResourceName", Value::Null),
    validate_create: |class, _| validate(class),
    validate_update: |class, _| spec(class.with(validate).with(metadata::standard_update).field("spec")),
    columns: &[NAME, AGE],
    ..super::BASE
};

fn validate(class: At) {
    metadata::standard(class, names::dns_subdomain);
    spec(class.field("spec"));
}

fn spec(spec: At) {
    spec.field("selectors").with(syntax::selectors);
    spec.field("config").each(|configuration| syntax::configuration(configuration, false)).at_most_items(32);
}
