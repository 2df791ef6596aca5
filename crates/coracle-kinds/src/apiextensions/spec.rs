//! A definition's group, names and list of versions.

use coracle_object::names::{self as syntax, Problems};
use coracle_object::{ErrorKind, Value};
use coracle_schema::go_json;
use rustc_hash::FxHashSet;

use super::{conversion, schema, version};
use crate::check::At;

/// The settings that upstream lifts out of the versions, and reports on once, when all versions agree on them.
const SHARED: [(&str, &str); 4] = [
    ("schema", "validation"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
    ("selectableFields", "selectableFields"),
];

pub(super) fn validate(spec: At, established: bool) {
    let group = spec.field("group").required();
    group.is(|group| match syntax::dns_subdomain(group) {
        problems if !problems.is_empty() => joined(problems),
        _ if !group.contains('.') => vec!["should be a domain with at least one dot".to_owned()],
        _ => Vec::new(),
    });
    spec.field("scope").required().one_of(&["Cluster", "Namespaced"]);
    versions(spec);
    for name in ["plural", "singular", "kind", "listKind"] {
        spec.field("names").field(name).required();
    }
    names(spec.field("names"));
    conversion::validate(spec, established);
    if spec.old().is_set() {
        for path in ["scope", "names.kind"] {
            spec.when(established).down(path).immutable();
        }
        for path in ["group", "names.plural"] {
            spec.down(path).immutable();
        }
    }
}

fn joined(problems: Problems) -> Problems {
    if problems.is_empty() { problems } else { vec![problems.join(",")] }
}

fn label(text: &str) -> Problems {
    joined(syntax::dns_1035_label(text))
}

pub(crate) fn kind_name(text: &str) -> Problems {
    let explain = |problem| format!("may have mixed case, but should otherwise match: {problem}");
    label(&text.to_lowercase()).into_iter().map(explain).collect()
}

pub(super) fn names(names: At) {
    names.field("plural").optional().is(label);
    names.field("singular").optional().is(label);
    names.field("kind").optional().is(kind_name);
    names.field("listKind").optional().is(kind_name);
    names.field("shortNames").each(|name| _ = name.is(label));
    names
        .field("listKind")
        .optional()
        .ensure(names["kind"] != names["listKind"], "kind and listKind may not be the same");
    names.field("categories").each(|name| _ = name.is(label));
}

fn versions(spec: At) {
    let list = spec.field("versions");
    let all = list.value().items();
    let is_shared = SHARED.map(|(key, _)| all.iter().all(|version| version[key] == all[0][key]));
    let has_status = |version: &Value| version.at("subresources.status").is_set();
    for version in list.items() {
        version.down("schema.openAPIV3Schema").required_pointer("");
    }
    let has_defaults =
        |version: &Value| schema::nodes(version.at("schema.openAPIV3Schema")).any(|node| node["default"].is_set());
    let keeps_unknown = spec.field("preserveUnknownFields").optional();
    keeps_unknown.with(|at| {
        _ = at.ensure(!all.iter().any(has_defaults), "must be false in order to use defaults in the schema")
    });

    // The schemas are most of the work, and those that were stored have passed.
    let changed = list.value() != list.old();
    for version in list.items() {
        version.field("name").is(label);
        version::deprecation(version);
        let own = std::array::from_fn(|index| version.field(SHARED[index].0).when(!is_shared[index]));
        version::settings(own, changed, has_status(&version), false);
    }
    let refuse = |detail: &str| {
        let mut shown = list.value().clone();
        for ((key, _), _) in SHARED.iter().zip(is_shared).filter(|(_, shared)| *shared) {
            shown.edit_items(|version| drop(version.remove(key)));
        }
        list.error(ErrorKind::Invalid, Some(go_json(list.shape(), &shown)), detail);
    };
    if all.iter().map(|version| version["name"].str()).collect::<FxHashSet<_>>().len() < all.len() {
        refuse("must contain unique version names");
    }
    if all.iter().filter(|version| version["storage"].bool()).count() != 1 {
        refuse("must have exactly one version marked as storage version");
    }
    let first = list.index(0).unnamed().unnamed();
    first.field("name").named("version").optional().is(label);
    let shared =
        std::array::from_fn(|index| first.field(SHARED[index].0).named(SHARED[index].1).when(is_shared[index]));
    version::settings(shared, changed, all.iter().any(has_status), true);
}

pub(super) fn stored_versions(stored: At, versions: &[Value]) {
    if stored.is_zero() {
        return stored.invalid("must have at least one stored version");
    }
    let names: FxHashSet<_> = stored.value().strings().collect();
    // Each error shows the whole list, so only the first few are reported.
    for version in
        versions.iter().filter(|version| version["storage"].bool() && !names.contains(version["name"].str())).take(8)
    {
        stored.invalid(format_args!("must have the storage version {}", version["name"].str()));
    }
    let defined: FxHashSet<_> = versions.iter().map(|version| version["name"].str()).collect();
    for entry in stored.items().filter(|entry| !defined.contains(entry.str())) {
        let name = entry.str();
        entry.invalid(format_args!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until a \
             storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"
        ));
    }
}
