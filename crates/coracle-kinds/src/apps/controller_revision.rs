//! ControllerRevision.

use coracle_object::{Value, names, split_api_version};

use super::legacy::{BETA_1, BETA_2};
use crate::check::metadata;
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind};

pub(super) static KIND: Kind = Kind {
    api_version: "apps/v1",
    name: "ControllerRevision",
    aliases: &[Alias::same_fields(BETA_1), Alias::same_fields(BETA_2)],
    validate_create: |revision, _| {
        metadata::standard(revision, names::dns_subdomain);
        revision.field("revision").non_negative();
        let data = revision.field("data").required_pointer("data is mandatory");
        data.when(data.as_map().is_none()).missing("data must be a valid JSON object");
    },
    validate_update: |revision, _| {
        metadata::standard_update(revision);
        metadata::standard(revision, names::dns_subdomain);
        revision.field("revision").non_negative();
        revision.field("data").immutable();
    },
    columns: &[
        NAME,
        Column::string("Controller", "The object whose history this is.", |revision, _| controller_cell(revision)),
        Column::string("Revision", "Its place in that history.", |revision, _| revision["revision"].int().into()),
        AGE,
    ],
    ..Kind::BASE
};

fn controller_cell(revision: &Value) -> Value {
    let Some(owner) = revision.meta().controller() else { return "<none>".into() };
    let (group, _) = split_api_version(owner.api_version());
    let kind = format!("{}.{group}", owner.kind()).to_lowercase();
    format!("{}/{}", kind.trim_end_matches('.'), owner.name()).into()
}
