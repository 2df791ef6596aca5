//! ServiceAccount.

use coracle_object::{names, value};

use crate::check::metadata;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Traits};

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "ServiceAccount",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    prepare: |account, _| {
        account.edit("secrets", |secrets| {
            secrets.edit_items(|secret| *secret = value!({ "name": secret["name"].as_str() }))
        });
    },
    validate_create: |account, _| metadata::standard(account, names::dns_subdomain),
    validate_update: |account, _| metadata::standard(account.with(metadata::standard_update), names::dns_subdomain),
    warn: |account, _| {
        let annotation = account.down("metadata.annotations").key("kubernetes.io/enforce-mountable-secrets").if_set();
        annotation
            .when(annotation.old().is_null())
            .warn("deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets");
    },
    columns: &[
        NAME,
        Column::string("Secrets", "The number of Secrets that it lists.", |account, _| {
            account["secrets"].items().len().into()
        }),
        AGE,
    ],
    ..Kind::BASE
};
