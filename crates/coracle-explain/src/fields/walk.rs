//! Writes an object as YAML while stepping through each manager's `FieldsV1` beside it.

use coracle_object::text::quote;
use coracle_object::{Value, json, yaml};
use coracle_schema::Shape;

use super::Line;

/// Where the walk is in the object.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub path: String,
    /// Known for built-in kinds.
    pub shape: Option<&'a Shape>,
    /// Each manager that owns something here or below, with its set from here on.
    pub sets: Vec<(usize, &'a Value)>,
    /// The managers of an atomic value that this is a part of.
    pub inherited: Vec<usize>,
}

impl<'a> Place<'a> {
    fn managers(&self) -> Vec<usize> {
        let owning = self.sets.iter().filter(|(_, set)| set.map().is_empty() || set.get(".").is_some());
        owning.map(|(manager, _)| *manager).chain(self.inherited.iter().copied()).collect()
    }

    /// An empty set may mean all of a value or only its presence. Without a schema, it is all if nobody owns a part.
    fn passed_down(&self) -> Vec<usize> {
        let has_parts = self.sets.iter().any(|(_, set)| !set.map().is_empty());
        if !has_parts && self.shape.is_none_or(Shape::is_atomic) { self.managers() } else { self.inherited.clone() }
    }

    fn field(&self, key: &str) -> Place<'a> {
        let step = format!("f:{key}");
        let sets = self.sets.iter().filter_map(|&(manager, set)| Some((manager, set.get(&step)?))).collect();
        let shape = self.shape.and_then(|shape| shape.child(key));
        Place { path: format!("{}.{key}", self.path), shape, sets, inherited: self.passed_down() }
    }

    fn items(&self, items: &[Value]) -> Vec<Place<'a>> {
        let steps = self.sets.iter().flat_map(|&(manager, set)| {
            set.map().iter().filter_map(move |(step, below)| {
                let (sort, payload) = step.split_once(':')?;
                Some((manager, sort, json::from_slice(payload.as_bytes()).ok()?, below))
            })
        });
        let (steps, inherited): (Vec<_>, _) = (steps.collect(), self.passed_down());
        let place = |(index, item): (usize, &Value)| {
            let taken = steps.iter().filter(|(_, sort, payload, _)| leads_to(sort, payload, index, item));
            let name = taken.clone().next().map_or(index.to_string(), |(_, sort, payload, _)| show(sort, payload));
            Place {
                path: format!("{}[{name}]", self.path),
                shape: self.shape.and_then(Shape::item),
                sets: taken.map(|&(manager, _, _, below)| (manager, below)).collect(),
                inherited: inherited.clone(),
            }
        };
        items.iter().enumerate().map(place).collect()
    }
}

fn leads_to(sort: &str, payload: &Value, index: usize, item: &Value) -> bool {
    match sort {
        // A key that the item lacks took its default.
        "k" => payload.map().iter().all(|(key, value)| item.get(key).is_none_or(|own| own == value)),
        "v" => payload == item,
        "i" => *payload == Value::from(index),
        _ => false,
    }
}

/// A step as the API server's conflict messages spell it.
fn show(sort: &str, payload: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), quote);
    match sort {
        "k" => payload.map().iter().map(|(key, value)| format!("{key}={}", plain(value))).collect::<Vec<_>>().join(","),
        "v" => format!("={}", plain(payload)),
        _ => payload.to_string(),
    }
}

fn one_line(value: &Value) -> String {
    yaml::to_string(value).trim_end().to_owned()
}

fn is_nested(value: &Value) -> bool {
    !value.map().is_empty() || !value.items().is_empty()
}

/// Writes the children of a collection. `lead` starts the first line, and as many spaces each of the others.
pub(super) fn write(lines: &mut Vec<Line>, value: &Value, place: &Place, lead: &str) {
    let indent = " ".repeat(lead.len());
    let lead_of = |index| if index == 0 { lead } else { &indent };
    let line = |place: &Place, text, value| Line { path: place.path.clone(), text, value, managers: place.managers() };
    for (index, (key, child)) in value.map().iter().enumerate() {
        let (place, head) = (place.field(key), format!("{}{}:", lead_of(index), one_line(&key.into())));
        if is_nested(child) {
            lines.push(line(&place, head, None));
            write(lines, child, &place, &format!("{indent}{}", if child.as_map().is_some() { "  " } else { "" }));
        } else {
            lines.push(line(&place, format!("{head} {}", one_line(child)), Some(child.clone())));
        }
    }
    for (index, (item, place)) in value.items().iter().zip(place.items(value.items())).enumerate() {
        let head = format!("{}- ", lead_of(index));
        if is_nested(item) {
            write(lines, item, &place, &head);
        } else {
            lines.push(line(&place, head + &one_line(item), Some(item.clone())));
        }
    }
}
