//! The built-in types and resources of every release. `tools/typegen` writes the table of types.
//!
//! A row that is not in every release says `since=` and `until=`. [`Types`] is the table as one release has it, so
//! whatever is handed one of its shapes is right for that release. First use only finds where each struct starts; a
//! struct is parsed when something first looks inside it.

mod resources;
mod row;
mod structs;

use std::sync::{LazyLock, OnceLock};

use coracle_release::Version;
use rustc_hash::FxHashMap;

pub use resources::built_in_resources;
pub use structs::{FieldFacts, StructFacts};

use crate::{Shape, Struct, StructRef};
use row::Row;

const META: &str = "meta.k8s.io/v1";

#[derive(Default)]
struct Table {
    /// Each struct's name and lines, sorted by name.
    blocks: Vec<(&'static str, &'static str)>,
    kinds: FxHashMap<&'static str, FxHashMap<&'static str, usize>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for (index, text) in row::blocks(include_str!("../tables/types.txt")).enumerate() {
        let head = Row::new(text.lines().next().unwrap_or_default());
        let name = head.word(0);
        if let (Some(api_version), Some((_, kind))) = (head.get("apiVersion"), name.rsplit_once('.')) {
            table.kinds.entry(api_version).or_default().insert(kind, index);
        }
        table.blocks.push((name, text));
    }
    table
});

struct Entry {
    shape: Shape,
    parsed: OnceLock<Box<Struct>>,
}

/// For each release, and last for their union.
static ENTRIES: [OnceLock<Vec<Entry>>; Version::COUNT + 1] = [const { OnceLock::new() }; Version::COUNT + 1];

/// The built-in types as one release has them.
///
/// A struct that the release lacks is there as in the nearest one that has it, since a kind is stored in the same
/// version whatever the release serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(Option<Version>);

impl Types {
    /// Every field that any release has, in its newest form. For code that only reads, or knows of no cluster.
    pub const ALL: Types = Types(None);

    pub fn of(version: Version) -> Types {
        Types(Some(version))
    }

    #[inline]
    fn entries(self) -> &'static [Entry] {
        ENTRIES[self.0.map_or(Version::COUNT, Version::index)].get_or_init(|| {
            let entry =
                |index| Entry { shape: Shape::Struct(StructRef::BuiltIn(self, index)), parsed: OnceLock::new() };
            (0..built_in_count() as u32).map(entry).collect()
        })
    }

    #[inline]
    pub(crate) fn struct_at(self, index: usize) -> &'static Struct {
        self.entries()[index].parsed.get_or_init(|| Box::new(structs::parse(TABLE.blocks[index].1, self)))
    }

    /// The struct with a name such as `core.v1.PodSpec`: its Go package's folder, its version and its type.
    pub fn named(self, name: &str) -> Option<&'static Shape> {
        struct_index(name).map(|index| &self.entries()[index].shape)
    }

    /// The struct of a built-in kind. Those of `meta.k8s.io/v1`, such as Status, belong to every built-in version.
    pub fn kind(self, api_version: &str, kind: &str) -> Option<&'static Shape> {
        let index = TABLE.kinds.get(api_version)?.get(kind).or_else(|| TABLE.kinds.get(META)?.get(kind))?;
        Some(&self.entries()[*index].shape)
    }

    /// Every built-in struct, in the order of [`StructRef::index`].
    pub fn shapes(self) -> impl Iterator<Item = &'static Shape> {
        self.entries().iter().map(|entry| &entry.shape)
    }

    /// The apiVersions that the release has kinds in.
    pub fn api_versions(self) -> Vec<&'static str> {
        let exists = |index: &usize| self.0.is_none_or(|version| structs::exists_in(TABLE.blocks[*index].1, version));
        let versions = TABLE.kinds.iter().filter(|(name, kinds)| **name != META && kinds.values().any(exists));
        let mut versions: Vec<_> = versions.map(|(name, _)| *name).collect();
        versions.sort_by_key(|name| coracle_object::split_api_version(name));
        versions
    }
}

/// The place of a struct in the table, which is the same in every release.
pub fn struct_index(name: &str) -> Option<usize> {
    TABLE.blocks.binary_search_by(|(own, _)| own.cmp(&name)).ok()
}

/// [`Types::named`] in [`Types::ALL`].
pub fn built_in(name: &str) -> Option<&'static Shape> {
    Types::ALL.named(name)
}

/// [`Types::kind`] in [`Types::ALL`].
pub fn kind_shape(api_version: &str, kind: &str) -> Option<&'static Shape> {
    Types::ALL.kind(api_version, kind)
}

/// A CRD's schema, which the opaque unions hold.
pub(crate) fn schema_props() -> &'static Shape {
    built_in("apiextensions.v1.JSONSchemaProps").expect("the table has CRDs")
}

pub fn built_in_count() -> usize {
    TABLE.blocks.len()
}

#[cfg(test)]
mod tests {
    use coracle_object::join_api_version;

    use super::*;
    use crate::ListKind;

    #[test]
    fn every_struct_parses_and_is_found_by_its_name() {
        for types in Version::all().map(Types::of).chain([Types::ALL]) {
            for shape in types.shapes() {
                let found = shape.as_struct().unwrap();
                assert!(std::ptr::eq(types.named(&found.name).unwrap(), shape), "{}", found.name);
                assert!(found.fields.is_sorted_by(|a, b| a.name < b.name), "{} has a field twice", found.name);
            }
        }
    }

    #[test]
    fn a_release_has_only_its_own_fields() {
        let has = |types: Types, field| types.named("core.v1.PodSpec").unwrap().child(field).is_some();
        let having =
            |field| Version::all().filter(|it| has(Types::of(*it), field)).map(Version::minor).collect::<Vec<_>>();
        assert_eq!(having("workloadRef"), [35]);
        assert_eq!(having("hostnameOverride").first(), Some(&34));
        assert!(has(Types::ALL, "workloadRef"));
    }

    /// Replies are encoded by the union, whatever the release.
    #[test]
    fn no_release_gives_a_protobuf_number_another_meaning() {
        fn check(own: &'static Shape, seen: &mut Vec<&'static str>) {
            let Some(own) = own.innermost().as_struct().filter(|own| !seen.contains(&own.name.as_str())) else {
                return;
            };
            seen.push(&own.name);
            let all = built_in(&own.name).unwrap().as_struct().unwrap();
            for field in own.fields.iter().filter(|field| !field.facts.numbers.is_empty()) {
                let numbered = all.fields.iter().filter(|other| other.facts.numbers == field.facts.numbers);
                assert_eq!(Vec::from_iter(numbered.map(|other| &other.name)), [&field.name], "in {}", own.name);
                check(&field.shape, seen);
            }
        }
        for version in Version::all() {
            let mut seen = Vec::new();
            for info in built_in_resources().iter().filter(|info| info.is_in(version)) {
                check(
                    Types::of(version).kind(&join_api_version(&info.group, &info.version), &info.kind).unwrap(),
                    &mut seen,
                );
            }
        }
    }

    #[test]
    fn every_resource_and_subresource_has_a_shape() {
        for resource in built_in_resources() {
            let api_version = join_api_version(&resource.group, &resource.version);
            assert!(kind_shape(&api_version, &resource.kind).is_some(), "{resource:?}");
            if resource.verbs.iter().any(|verb| verb == "list") {
                assert!(kind_shape(&api_version, &resource.list_kind).is_some(), "{resource:?}");
            }
            for body in &resource.subresources {
                assert!(kind_shape(&join_api_version(&body.group, &body.version), &body.kind).is_some(), "{body:?}");
            }
        }
    }

    #[test]
    fn a_pointer_is_told_from_a_plain_field() {
        let spec = built_in("core.v1.PodSpec").unwrap().as_struct().unwrap();
        assert!(spec.field("automountServiceAccountToken").unwrap().pointer);
        assert!(!spec.field("hostNetwork").unwrap().pointer);
    }

    #[test]
    fn a_legacy_type_merges_as_its_successor() {
        let conditions = built_in("extensions.v1beta1.DeploymentStatus").unwrap().child("conditions");
        let Some(Shape::List(list)) = conditions else { panic!("{conditions:?}") };
        assert_eq!(list.kind, ListKind::Keyed(vec!["type".into()]));
    }

    #[test]
    fn a_field_may_make_an_atomic_struct_granular() {
        let atomic = |shape: Option<&Shape>| shape.unwrap().as_struct().unwrap().atomic;
        assert!(atomic(built_in("core.v1.ObjectReference")));
        assert!(!atomic(built_in("core.v1.PersistentVolumeSpec").unwrap().child("claimRef")));
    }
}
