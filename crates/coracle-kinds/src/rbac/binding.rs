//! RoleBinding and ClusterRoleBinding.

use coracle_object::{Value, names};

use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, joined};
use crate::{Kind, Write};

const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("rbac.v1.RoleRef", |role| {
        if role["apiGroup"].is_zero() {
            role.set("apiGroup", RBAC);
        }
    }),
    ("rbac.v1.Subject", |subject| {
        if matches!(subject["kind"].str(), "User" | "Group") {
            subject.set_default("apiGroup", RBAC);
        }
    }),
];

pub(super) static ROLE_BINDING: Kind = Kind { name: "RoleBinding", ..EITHER };
pub(super) static CLUSTER_ROLE_BINDING: Kind = Kind { name: "ClusterRoleBinding", ..EITHER };

const EITHER: Kind = Kind {
    validate_create: validate,
    validate_update: |binding, write| {
        validate(binding, write);
        validate(binding, write);
        metadata::standard_update(binding);
        binding.field("roleRef").if_changed().invalid("cannot change roleRef");
    },
    columns: &[
        NAME,
        Column::string("Role", "The role that is granted.", |binding, _| {
            format!("{}/{}", binding.at("roleRef.kind").str(), binding.at("roleRef.name").str()).into()
        }),
        AGE,
        Column::string("Users", "The users who get it.", |binding, _| subjects(binding, "User")).wide(),
        Column::string("Groups", "The groups that get it.", |binding, _| subjects(binding, "Group")).wide(),
        Column::string("ServiceAccounts", "The accounts that get it.", |binding, _| {
            subjects(binding, "ServiceAccount")
        })
        .wide(),
    ],
    ..super::BASE
};

fn subjects(binding: &Value, kind: &str) -> Value {
    let name = |subject: &Value| match kind {
        "ServiceAccount" => format!("{}/{}", subject["namespace"].str(), subject["name"].str()),
        _ => subject["name"].str().to_owned(),
    };
    joined(binding["subjects"].items().iter().filter(|subject| subject["kind"] == kind).map(name), ", ").into()
}

fn validate(binding: At, write: &Write) {
    metadata::standard(binding, names::path_segment);
    let role = binding.field("roleRef");
    role.field("apiGroup").one_of(&[RBAC]);
    role.field("kind").one_of(if write.namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    role.field("name").required().is(names::path_segment);
    for subject in binding.field("subjects").items() {
        let name = subject.field("name").required();
        match subject.field("kind").one_of(&["ServiceAccount", "User", "Group"]).str() {
            "ServiceAccount" => {
                name.is(names::dns_subdomain);
                subject.field("apiGroup").one_of(&[""]);
                subject.field("namespace").when(!write.namespaced).required();
            }
            "User" | "Group" => _ = subject.field("apiGroup").one_of(&[RBAC]),
            _ => {}
        }
    }
}
