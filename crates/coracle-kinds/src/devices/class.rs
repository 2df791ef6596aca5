//! DeviceClass.

use coracle_object::names;

use super::{BETA_2, syntax, v1beta1};
use crate::Kind;
use crate::check::resources::is_extended;
use crate::check::{At, metadata};
use crate::table::{AGE, NAME};

pub(super) static KIND: Kind = Kind {
    name: "DeviceClass",
    generation: &["spec"],
    aliases: &[BETA_2, v1beta1::CLASS],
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
    let resource = spec.field("extendedResourceName").if_set();
    resource.ensure(is_extended(resource.str()), "must be a valid extended resource name");
}
