//! StorageVersionMigration.
//!
//! The alpha version is a kind of its own. Its fields differ, and no release serves it beside a later one.

use coracle_object::text::{parse_int, quote};
use coracle_object::{GroupResource, Value, conditions, names};

use crate::check::{self, At, metadata};
use crate::group::Group;
use crate::table::{Column, NAME};
use crate::{Alias, Kind, Part, Traits};

pub(crate) static GROUP: Group = Group { kinds: &[&KIND, &ALPHA], defaults: &[] };

const EITHER: Kind = Kind {
    name: "StorageVersionMigration",
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    ..Kind::BASE
};

static KIND: Kind = Kind {
    api_version: "storagemigration.k8s.io/v1",
    aliases: &[Alias::same_fields("storagemigration.k8s.io/v1beta1")],
    validate_create: |migration, _| validate(migration),
    validate_update: |migration, _| {
        _ = migration.with(validate).with(metadata::standard_update).field("spec").immutable()
    },
    parts: &[Part {
        validate: |migration, _| status(migration, migration.at("status.conditions")),
        ..Part::STATUS_ONLY
    }],
    columns: &[
        Column { format: "", ..NAME },
        Column::string("Resource", "What is migrated.", |migration, _| {
            let resource = migration.at("spec.resource");
            GroupResource::new(resource["group"].str(), resource["resource"].str()).to_string().into()
        }),
    ],
    ..EITHER
};

static ALPHA: Kind = Kind {
    api_version: "storagemigration.k8s.io/v1alpha1",
    validate_create: |migration, _| validate_alpha(migration),
    validate_update: |migration, _| {
        let resource = migration.with(validate_alpha).with(metadata::standard_update).down("spec.resource");
        for name in ["group", "version", "resource"] {
            resource.unnamed().unnamed().field(name).immutable();
        }
    },
    parts: &[Part { validate: |migration, _| alpha_status(migration), ..Part::STATUS_ONLY }],
    columns: &[
        Column { format: "", ..NAME },
        Column::string("Resource", "What is migrated.", |migration, _| {
            ["resource", "version", "group"].map(|part| migration.at("spec.resource")[part].str()).join(".").into()
        }),
    ],
    ..EITHER
};

fn validate(migration: At) {
    metadata::standard(migration, names::dns_subdomain);
    let resource = migration.down("spec.resource");
    resource.field("resource").required_because("resource is required to be set").is(names::dns_1035_label);
    resource.field("group").optional().is(names::dns_subdomain);
}

fn validate_alpha(migration: At) {
    metadata::standard(migration, names::dns_subdomain);
    migration.down("spec.resource.resource").required_because("resource is required");
    migration.down("spec.resource.version").required_because("version is required");
}

/// Its conditions have a `lastUpdateTime`, which errors call by the usual name.
fn alpha_status(migration: At) {
    let mut usual = migration.at("status.conditions").clone();
    usual.edit_items(|condition| {
        let time = condition.remove("lastUpdateTime");
        condition.set("lastTransitionTime", time);
    });
    status(migration, &usual);
}

fn status(migration: At, usual_conditions: &Value) {
    let status = migration.with(metadata::standard_update).field("status");
    let version = status.field("resourceVersion");
    match parse_int("ParseInt", version.str()) {
        Ok(number) => version.when(number < 0).invalid_as(number, "must be greater than or equal to 0"),
        Err(why) => {
            version.optional().invalid(format_args!("failed to parse resource version {}: {why}", quote(version.str())))
        }
    }
    version.when(!version.old().is_zero()).immutable();

    let list = status.field("conditions");
    list.holding(usual_conditions).with(check::conditions::conditions);
    let holds = |kind| conditions::any_is_true(&status, kind);
    list.ensure(
        !(holds("Succeeded") && holds("Failed")),
        "Both success and failed conditions cannot be true at the same time",
    );
    for (kind, word) in [("Succeeded", "Success"), ("Failed", "Failed")] {
        let lower = word.to_lowercase();
        list.when(holds(kind) && holds("Running"))
            .invalid(format_args!("Running condition cannot be true when {lower} condition is true"));
        list.when(conditions::any_is_true(status.old(), kind) && !holds(kind))
            .invalid(format_args!("{word} condition cannot be set to false once it is true"));
    }
}
