//! The built-in types and resources, read from the tables that `tools/typegen` writes.
//!
//! First use only finds where each struct starts; a struct is parsed when something first looks inside it.

mod resources;
mod row;
mod structs;

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

pub use resources::built_in_resources;
pub use structs::{FieldFacts, StructFacts};

use crate::{Shape, Struct, StructRef};
use row::Row;

const META: &str = "meta.k8s.io/v1";

struct Entry {
    name: &'static str,
    text: &'static str,
    shape: Shape,
    parsed: OnceLock<Box<Struct>>,
}

#[derive(Default)]
struct Table {
    /// Sorted by name.
    entries: Vec<Entry>,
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
        let shape = Shape::Struct(StructRef::BuiltIn(index));
        table.entries.push(Entry { name, text, shape, parsed: OnceLock::new() });
    }
    table
});

#[inline]
pub(crate) fn struct_at(index: usize) -> &'static Struct {
    let entry = &TABLE.entries[index];
    entry.parsed.get_or_init(|| Box::new(structs::parse(entry.text)))
}

/// The struct with a name such as `core.v1.PodSpec`: its Go package's folder, its version and its type.
pub fn built_in(name: &str) -> Option<&'static Shape> {
    let entries = &TABLE.entries;
    entries.binary_search_by(|entry| entry.name.cmp(name)).ok().map(|index| &entries[index].shape)
}

/// The struct of a built-in kind. Those of `meta.k8s.io/v1`, such as Status, belong to every built-in version.
pub fn kind_shape(api_version: &str, kind: &str) -> Option<&'static Shape> {
    let index = TABLE.kinds.get(api_version)?.get(kind).or_else(|| TABLE.kinds.get(META)?.get(kind))?;
    Some(&TABLE.entries[*index].shape)
}

/// A CRD's schema, which the opaque unions hold.
pub(crate) fn schema_props() -> &'static Shape {
    built_in("apiextensions.v1.JSONSchemaProps").expect("the table has CRDs")
}

pub fn built_in_count() -> usize {
    TABLE.entries.len()
}

/// Every built-in struct, in the order of [`StructRef::index`].
pub fn built_in_shapes() -> impl Iterator<Item = &'static Shape> {
    TABLE.entries.iter().map(|entry| &entry.shape)
}

#[cfg(test)]
mod tests {
    use coracle_object::join_api_version;

    use super::*;
    use crate::ListKind;

    #[test]
    fn every_struct_parses_and_is_found_by_its_name() {
        for shape in built_in_shapes() {
            let name = &shape.as_struct().unwrap().name;
            assert!(std::ptr::eq(built_in(name).unwrap(), shape), "{name}");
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
