//! The fields of a kind, and the ways down to each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use coracle_object::{Str, Value};
use coracle_schema::{Shape, Struct, built_in};

/// A struct's name, and the name of a field in it.
pub type FieldId = (Str, Str);
/// The names of the fields from an object's root down to one of them. Lists and maps on the way have no part in it.
pub type Route = Vec<Str>;
pub type Routes = BTreeMap<FieldId, Vec<Route>>;

/// How often a struct may occur in one route. Schemas contain themselves.
const MAX_NESTING: usize = 2;

pub fn routes(shape: &Shape) -> Routes {
    let mut found = Routes::new();
    explore(shape, &mut Vec::new(), &mut found);
    found
}

fn explore(shape: &Shape, above: &mut Vec<FieldId>, found: &mut Routes) {
    let Some(owner) = inner_struct(shape) else { return };
    if above.iter().filter(|(name, _)| *name == owner.name).count() == MAX_NESTING {
        return;
    }
    for field in &owner.fields {
        // The path already says what these are.
        if above.is_empty() && matches!(field.name.as_str(), "apiVersion" | "kind") {
            continue;
        }
        let id = (owner.name.clone(), field.name.clone());
        above.push(id.clone());
        found.entry(id).or_default().push(above.iter().map(|(_, name)| name.clone()).collect());
        explore(&field.shape, above, found);
        above.pop();
    }
}

/// The struct that a shape is, or holds in its lists and maps.
pub fn inner_struct(shape: &Shape) -> Option<&Struct> {
    match shape {
        Shape::List(list) => inner_struct(&list.item),
        Shape::Map(map) => inner_struct(&map.value),
        _ => shape.as_struct(),
    }
}

/// How widely a field is shared. Each group is walked on its own, so that the large ones do not crowd out the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Metadata,
    PodSpec,
    Own,
}

pub fn group(field: &FieldId) -> Group {
    static UNDER: LazyLock<[Routes; 2]> = LazyLock::new(|| {
        ["meta.v1.ObjectMeta", "core.v1.PodSpec"].map(|name| built_in(name).map(routes).unwrap_or_default())
    });
    match UNDER.each_ref().map(|routes| routes.contains_key(field)) {
        [true, _] => Group::Metadata,
        [_, true] => Group::PodSpec,
        _ => Group::Own,
    }
}

/// Takes each field that `value` sets out of `unset`.
pub fn cross_off(shape: &Shape, value: &Value, unset: &mut BTreeSet<FieldId>) {
    if let Some(item) = shape.item() {
        value.items().iter().for_each(|child| cross_off(item, child, unset));
    }
    for (key, child) in value.map().iter().filter(|(_, child)| child.is_set()) {
        if let Some(owner) = shape.as_struct() {
            unset.remove(&(owner.name.clone(), key.clone()));
        }
        if let Some(shape) = shape.child(key) {
            cross_off(shape, child, unset);
        }
    }
}
