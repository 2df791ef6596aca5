//! An object's own metadata. Each function takes the cursor at the object's root.
//!
//! The write path runs [`universal`] and [`update`] on every resource. A kind repeats what upstream's does,
//! because clients see each repetition as a cause of its own.

use coracle_object::names::{self, Problems};
use coracle_object::{OwnerReference, Value, split_api_version};

use coracle_patch::validate_managed_fields;

use super::{At, labels, syntax};

const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

pub type NameRule = fn(&str) -> Problems;

/// What holds for every resource.
pub fn universal(object: At) {
    generic(object, names::path_segment, names::path_segment);
}

/// As [`standard`], for the kinds that allow any finalizer name.
pub(crate) fn with_any_finalizers(object: At, name_rule: NameRule) {
    generic(object, name_rule, |prefix| syntax::as_prefix(prefix, name_rule));
}

/// The metadata of most built-in kinds.
pub fn standard(object: At, name_rule: NameRule) {
    with_any_finalizers(object, name_rule);
    object.down("metadata.finalizers").each(standard_finalizer);
}

pub(crate) fn is_standard_finalizer(name: &str) -> bool {
    name.contains('/') || STANDARD_FINALIZERS.contains(&name)
}

pub(crate) fn standard_finalizer(finalizer: At) {
    let known = is_standard_finalizer(finalizer.str());
    finalizer.ensure(known, "name is neither a standard finalizer name nor is it fully qualified");
}

/// As [`update`], for the kinds whose metadata is [`standard`].
pub(crate) fn standard_update(object: At) {
    update(object);
    object.down("metadata.finalizers").each(standard_finalizer);
}

/// The `metadata` of a template for claims, which may hold only labels and annotations.
pub fn template(metadata: At) {
    const SERVER_SIDE: [&str; 13] = [
        "name",
        "generateName",
        "namespace",
        "selfLink",
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
        "ownerReferences",
        "finalizers",
        "managedFields",
    ];
    metadata.field("annotations").with(labels::annotations);
    metadata.field("labels").with(labels::labels);
    for field in SERVER_SIDE {
        metadata.field(field).if_set().named(if field == "uid" { "uID" } else { field }).forbidden("cannot be set");
    }
}

/// What an update may not change.
pub fn update(object: At) {
    let meta = object.field("metadata");
    if meta.old()["deletionTimestamp"].is_set() {
        no_new_finalizers(meta.field("finalizers"));
    }
    let version = meta.field("resourceVersion");
    version.ensure(!version.is_zero(), "must be specified for an update");
    let generation = meta.field("generation");
    generation.ensure(generation.int() >= generation.old().int(), "must not be decremented");
    for name in ["name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        meta.field(name).immutable();
    }
    meta.field("labels").with(labels::labels);
    meta.field("annotations").with(labels::annotations);
    meta.field("ownerReferences").with(owner_references);
    meta.field("managedFields").with(managed_fields);
}

/// For a kind whose rule for names depends on the object.
pub(crate) fn generic(
    object: At,
    name_rule: impl FnOnce(&str) -> Problems,
    prefix_rule: impl FnOnce(&str) -> Problems,
) {
    let meta = object.field("metadata");
    meta.field("generateName").optional().is(prefix_rule);
    meta.field("name").required_because("name or generateName is required").is(name_rule);
    if object.report.namespaced {
        meta.field("namespace").required().is(names::dns_label);
    } else {
        meta.field("namespace").optional().forbidden("not allowed on this type");
    }
    meta.field("generation").non_negative();
    meta.field("labels").with(labels::labels);
    meta.field("annotations").with(labels::annotations);
    meta.field("ownerReferences").with(owner_references);
    meta.field("finalizers").with(finalizers);
    meta.field("managedFields").with(managed_fields);
}

fn managed_fields(entries: At) {
    validate_managed_fields(&entries, || entries.path()).into_iter().for_each(|error| entries.add(error));
}

fn owner_references(references: At) {
    let mut controller = None;
    for reference in references.items().map(At::unnamed) {
        let owner = OwnerReference(reference.value());
        let (group, version) = split_api_version(owner.api_version());
        let parses = !version.contains('/');
        reference.field("apiVersion").ensure(parses && !version.is_empty(), "version must not be empty");
        for name in ["kind", "name", "uid"] {
            reference.field(name).ensure(!reference[name].is_zero(), "must not be empty");
        }
        let is_event = (group, version, owner.kind()) == ("", "v1", "Event");
        reference.ensure(!is_event, "/v1, Kind=Event is disallowed from being an owner");
        if owner.is_controller() {
            let name = std::fmt::from_fn(move |f| write!(f, "{}/{}", owner.kind(), owner.name()));
            match &controller {
                None => controller = Some(name),
                Some(first) => references.invalid(format_args!(
                    "Only one reference can have Controller set to true. Found \"true\" in references for {first} and {name}"
                )),
            }
        }
    }
}

fn finalizers(list: At) {
    list.each(|finalizer| _ = finalizer.unnamed().is(names::qualified_name));
    let has = |name: &str| list.strings().any(|finalizer| finalizer == name);
    list.ensure(
        !(has("orphan") && has("foregroundDeletion")),
        "finalizer orphan and foregroundDeletion cannot be both set",
    );
}

fn no_new_finalizers(list: At) {
    let set = |list: &Value| list.strings().map(coracle_object::text::quote).collect::<std::collections::BTreeSet<_>>();
    let added: Vec<_> = set(&list).difference(&set(list.old())).cloned().collect();
    list.when(!added.is_empty()).forbidden(format_args!(
        "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
        added.join(", ")
    ));
}
