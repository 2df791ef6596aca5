//! The fields of a kind, and the ways down to each.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::{Str, Value};
use coracle_schema::{Shape, Struct};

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

/// Whether every kind has this field.
pub fn is_metadata((owner, _): &FieldId) -> bool {
    matches!(owner.as_str(), "meta.v1.ObjectMeta" | "meta.v1.OwnerReference" | "meta.v1.ManagedFieldsEntry")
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
