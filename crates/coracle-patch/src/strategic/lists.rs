//! What a strategic patch does to the items of a list.

use std::collections::HashSet;
use std::mem::discriminant;

use coracle_object::text::{go_type, go_value};
use coracle_object::{Status, Value};
use coracle_schema::Shape;

use super::order::{Identity, Ranks, arrange};
use super::{DIRECTIVE, field, merge_maps, unknown_directive, without_directives};
use crate::rejected;
use crate::zip::{relist, replacing};

pub(super) struct ListRule<'a> {
    item: &'a Shape,
    merges: bool,
    identity: Identity<'a>,
}

/// A list's items after a merge and before ordering.
struct Merged {
    /// The survivors in their old order, then the new ones.
    items: Vec<Value>,
    survivors: usize,
    mentioned: Vec<Value>,
}

impl<'a> ListRule<'a> {
    pub(super) fn of(parent: &'a Shape, key: &str) -> Result<ListRule<'a>, Status> {
        let (shape, strategy) = field(parent, key)?;
        Ok(ListRule {
            item: shape.item().unwrap_or(&Shape::Any),
            merges: strategy.is_some_and(|strategy| strategy.merge),
            identity: Identity(strategy.and_then(|strategy| strategy.merge_key.as_deref())),
        })
    }

    pub(super) fn merge(&self, live: &Value, patch: &Value) -> Result<Value, Status> {
        if !self.merges {
            return Ok(replacing(live, patch.clone()));
        }
        let merged = self.merge_items(live, patch)?;
        Ok(relist(live, self.in_patch_order(&merged)?))
    }

    /// Merges under `$setElementOrder`.
    pub(super) fn merge_in_order(
        &self,
        live: Option<&Value>,
        patch: Option<&Value>,
        order: &Value,
    ) -> Result<Option<Value>, Status> {
        if let Some(other) = [Some(order), live, patch].into_iter().flatten().find(|list| list.as_list().is_none()) {
            let found = if other.is_null() { "nil" } else { go_type(other) };
            return Err(Status::unexplained(format!("expected a []interface {{}}, but received a {found}")));
        }
        if let Some(patch) = patch {
            self.check_order(patch, order)?;
        }
        let mut before = live.map_or(&[][..], Value::items).to_vec();
        let items = match (live, patch) {
            (None, None) => return Ok(None),
            (Some(_), None) => before.clone(),
            (None, Some(patch)) => without_directives(patch).unwrap_or_default().items().to_vec(),
            (Some(_), Some(patch)) if !self.merges => patch.items().to_vec(),
            (Some(live), Some(patch)) => {
                let merged = self.merge_items(live, patch)?;
                if !merged.mentioned.is_empty() {
                    // Upstream ranks new items as the list's last old ones, one for each that the patch deleted.
                    before = merged.items.iter().take(before.len()).cloned().collect();
                }
                self.in_patch_order(&merged)?
            }
        };
        if before.is_empty() && patch.is_none_or(Value::is_zero) {
            return Err(Status::unexplained("no elements in any of the given slices"));
        }
        Ok(Some(relist(live.unwrap_or(Value::null()), arrange(self.identity, &items, order.items(), &before)?)))
    }

    fn in_patch_order(&self, merged: &Merged) -> Result<Vec<Value>, Status> {
        arrange(self.identity, &merged.items, &merged.mentioned, &merged.items[..merged.survivors])
    }

    fn merge_items(&self, live: &Value, patch: &Value) -> Result<Merged, Status> {
        check_alike(live, patch)?;
        let (mut mentioned, mut deleted, mut replace) = (Vec::new(), HashSet::new(), false);
        for item in patch.items() {
            match item.get(DIRECTIVE).map(Value::str) {
                None => mentioned.push(item.clone()),
                Some("delete") => drop(deleted.insert(self.identity.of(item)?)),
                Some("replace") => replace = true,
                Some("merge") => return Err(Status::unexplained("merging lists cannot yet be specified in the patch")),
                Some(_) => return Err(unknown_directive(item)),
            }
        }
        if replace {
            return Ok(Merged { survivors: mentioned.len(), items: mentioned, mentioned: Vec::new() });
        }
        let (mut items, mut places) = (Vec::new(), Ranks::new());
        for item in live.items() {
            let identity = self.identity.of(item)?;
            let repeated_scalar = self.identity.0.is_none() && places.contains_key(&identity);
            if !deleted.contains(&identity) && !repeated_scalar {
                places.entry(identity).or_insert(items.len());
                items.push(item.clone());
            }
        }
        let survivors = items.len();
        for item in &mentioned {
            let place = *places.entry(self.identity.of(item)?).or_insert(items.len());
            match items.get_mut(place) {
                Some(old @ Value::Map(_)) => *old = merge_maps(self.item, old, item)?,
                Some(_) => {}
                None => items.push(item.clone()),
            }
        }
        Ok(Merged { items, survivors, mentioned })
    }

    /// The patch must give its items in the order that the directive does.
    fn check_order(&self, patch: &Value, order: &Value) -> Result<(), Status> {
        let mut remaining = order.items().iter();
        'items: for item in patch.items().iter().filter(|item| !order.is_zero() && item[DIRECTIVE] != "delete") {
            if item.get(DIRECTIVE).is_some() && remaining.len() > 0 {
                continue;
            }
            let identity = self.identity.of(item);
            for candidate in remaining.by_ref() {
                if *identity.as_ref().map_err(Status::clone)? == self.identity.of(candidate)? {
                    continue 'items;
                }
            }
            let (patch, order) = (go_value(patch), go_value(order));
            return Err(Status::unexplained(format!(
                "The order in patch list:\n{patch}\n doesn't match $setElementOrder list:\n{order}\n"
            )));
        }
        Ok(())
    }
}

fn check_alike(live: &Value, patch: &Value) -> Result<(), Status> {
    let mut items = live.items().iter().chain(patch.items());
    match items.next() {
        Some(Value::List(_)) => Err(rejected()),
        Some(first) if items.any(|item| discriminant(item) != discriminant(first)) => Err(Status::unexplained(
            format!("list element types are not identical: [{} {}]", go_value(live), go_value(patch)),
        )),
        _ => Ok(()),
    }
}

/// `$deleteFromPrimitiveList`.
pub(super) fn without(list: &Value, unwanted: &[Value]) -> Value {
    let unwanted: HashSet<String> = unwanted.iter().map(Value::to_string).collect();
    relist(list, list.items().iter().filter(|item| !unwanted.contains(&item.to_string())).cloned().collect())
}
