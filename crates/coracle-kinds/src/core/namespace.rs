//! Namespace.

use coracle_object::{Value, names};

use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Part, Selectable, Traits, Write};

/// Stays until the namespace has been emptied.
const EMPTYING: &str = "kubernetes";

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.Namespace", label_with_name),
    ("core.v1.NamespaceStatus", |status| status.set_default("phase", "Active")),
];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "Namespace",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    prepare,
    validate_create: |namespace, _| validate(namespace),
    validate_update: |namespace, _| _ = namespace.with(validate).with(metadata::standard_update),
    canonicalize: label_with_name,
    parts: &[
        Part { validate: |namespace, _| _ = namespace.with(metadata::standard_update).with(phase), ..Part::STATUS },
        Part {
            name: "finalize",
            ignored_fields: &["status"],
            prepare: |namespace, write| namespace.set("status", &write.old["status"]),
            validate: |namespace, _| {
                _ = namespace.with(metadata::standard_update).down("spec.finalizers").each(finalizer)
            },
            ..Part::STATUS
        },
    ],
    selectable: &[Selectable::Path("status.phase")],
    columns: &[
        NAME,
        Column::string("Status", "Active, or Terminating.", |namespace, _| namespace["status"]["phase"].str().into()),
        AGE,
    ],
    ..Kind::BASE
};

/// Lets a label selector pick a namespace by name.
fn label_with_name(namespace: &mut Value) {
    const LABEL: &str = "kubernetes.io/metadata.name";
    let name = namespace["metadata"]["name"].clone();
    if name.is_set() && namespace["metadata"]["labels"][LABEL] != name {
        namespace.at_mut("metadata.labels").set(LABEL, name);
    }
}

fn prepare(namespace: &mut Value, write: &Write) {
    if !write.is_create() {
        return namespace.set_at("spec.finalizers", write.old.at("spec.finalizers"));
    }
    namespace.set_at("status.phase", "Active");
    if !namespace.at("spec.finalizers").strings().any(|finalizer| finalizer == EMPTYING) {
        namespace.at_mut("spec.finalizers").items_mut().push(EMPTYING.into());
    }
}

fn validate(namespace: At) {
    metadata::standard(namespace, names::dns_label);
    namespace.down("spec.finalizers").each(|name| finalizer(name.unnamed()));
}

fn finalizer(name: At) {
    name.is(names::qualified_name).with(metadata::standard_finalizer);
}

fn phase(namespace: At) {
    let (wanted, state) =
        if namespace.meta().is_terminating() { ("Terminating", "not empty") } else { ("Active", "empty") };
    let phase = namespace.down("status.phase").named("Phase");
    phase.ensure(phase.str() == wanted, format_args!("may only be '{wanted}' if `deletionTimestamp` is {state}"));
}
