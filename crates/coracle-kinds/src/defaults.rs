//! The walk that gives each value the defaults of its type.

use std::sync::LazyLock;

use coracle_object::Value;
use coracle_release::Release;
use coracle_schema::{Shape, built_in_count, struct_index};

use crate::group::{Fill, GatedFill, TypeDefault};
use crate::registry::{GATED_DEFAULTS, GROUPS};

fn index_of(shape: &Shape) -> Option<usize> {
    if let Shape::Struct(found) = shape { found.index() } else { None }
}

fn declared() -> impl Iterator<Item = &'static TypeDefault> {
    GROUPS.iter().flat_map(|group| group.defaults).copied().flatten()
}

/// By the place of a struct in the type table.
static FILLS: LazyLock<Vec<Fills>> = LazyLock::new(|| {
    let mut fills = vec![Fills::default(); built_in_count()];
    for (name, fill) in declared() {
        struct_index(name).inspect(|index| fills[*index].always = Some(*fill));
    }
    for (name, fill) in GATED_DEFAULTS.iter().copied().flatten() {
        struct_index(name).inspect(|index| fills[*index].gated = Some(*fill));
    }
    fills
});

#[derive(Clone, Copy, Default)]
struct Fills {
    always: Option<Fill>,
    gated: Option<GatedFill>,
}

/// All empty maps are the same, whether defaulted or not.
fn is_trusted(value: &Value, trusted: &Value) -> bool {
    value.is_same(trusted) && !value.is_zero()
}

/// Defaults a normalised value, skipping the parts that it shares with `trusted`.
pub fn apply_defaults(release: &Release, shape: &Shape, value: &mut Value, trusted: &Value) {
    if value.is_null() || is_trusted(value, trusted) {
        return;
    }
    if let Some(fills) = index_of(shape).map(|index| FILLS[index]) {
        fills.always.inspect(|fill| fill(value));
        fills.gated.inspect(|fill| fill(value, release));
    }
    match shape {
        Shape::List(list) if matches!(list.item, Shape::Struct(_)) => {
            let mut trusted = trusted.items().iter();
            value.edit_items(|item| apply_defaults(release, &list.item, item, trusted.next().unwrap_or(Value::null())));
        }
        Shape::Map(map) if !matches!(map.value, Shape::Struct(_)) => {}
        Shape::Struct(_) | Shape::Map(_) => {
            for index in 0..value.map().len() {
                let (key, child) = &value.map().entries()[index];
                if !matches!(child, Value::Map(_) | Value::List(_)) {
                    continue;
                }
                let trusted = &trusted[key];
                if is_trusted(child, trusted) {
                    continue;
                }
                let Some(child_shape) = shape.child(key) else { continue };
                value.map_mut().edit_entry(index, |child| apply_defaults(release, child_shape, child, trusted));
            }
        }
        _ => {}
    }
}

/// Keeps a field and the list that succeeded it in step. The field wins, because old clients know only it.
/// `key` is where an item holds the value, if it is not the value itself.
pub(crate) fn first_of_list(parent: &mut Value, field: &str, list: &str, key: Option<&str>) {
    let first = key.map_or(&parent[list][0], |key| &parent[list][0][key]).clone();
    if parent[field].is_zero() {
        parent.set(field, Some(first).filter(|first| !first.is_zero()));
    } else if parent[field] != first {
        let only = parent[field].clone();
        parent.set(list, vec![key.map_or(only.clone(), |key| Value::Map([(key, only)].into_iter().collect()))]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_hangs_on_its_own_known_type() {
        let mut seen = std::collections::BTreeSet::new();
        let gated = GATED_DEFAULTS.iter().copied().flatten().map(|(name, _)| (name, true));
        for (name, is_gated) in declared().map(|(name, _)| (name, false)).chain(gated) {
            assert!(struct_index(name).is_some(), "{name} is not in the type table");
            assert!(seen.insert((name, is_gated)), "{name} has two sets of defaults");
        }
    }
}
