//! The normal form of a built-in value: what is left after Go decodes it, stores it as protobuf and prints it.
//!
//! Start at `normalize` below. `zero` decides which zero values are dropped.
//!
//! Two values that Kubernetes cannot tell apart have one normal form, so a write that changes nothing is seen to.
//! Before it is stored, a value has the normal form of an earlier [`Stage`], which differs only in empty lists and maps.

mod bytes;
mod error;
mod quantity;
pub(crate) mod rewrite;
mod scalars;
pub(crate) mod time;
pub(crate) mod trail;
mod zero;

use coracle_object::text::order;
use coracle_object::{List, Map, Str, Value};

pub use error::DecodeError;
pub use zero::{Stage, zero};
pub(crate) use zero::{absent, is_omitted, unset};

use crate::table::schema_props;
use crate::{Field, Opaque, Shape, Struct};
use error::Problem;
use rewrite::Rewrite;
use trail::{Step, Trail};

/// Upstream reports no more unknown fields than this.
pub(crate) const MOST_UNKNOWN: usize = 100;

/// Brings `value` to its normal form, and returns the paths of the unknown fields that it dropped.
///
/// `trusted` is a normal value, or null: whatever `value` shares with it is not looked at. Parts that are normal
/// already stay shared with their other holders. After an error, `value` is as it was.
pub fn normalize(shape: &Shape, value: &mut Value, trusted: &Value) -> Result<Vec<String>, DecodeError> {
    normalize_at(Stage::Stored, shape, value, trusted).map(|found| found.unknown)
}

/// What normalising came across.
#[derive(Debug, Default)]
pub struct Normalized {
    /// The paths of the unknown fields that were dropped.
    pub unknown: Vec<String>,
    /// Whether an empty list or map was kept, so that a later stage has more to drop.
    pub has_empties: bool,
}

/// As [`normalize`], for any stage. `trusted` is normal at this stage or a later one.
/// For [`Stage::Compared`], `value` must have been decoded.
pub fn normalize_at(
    stage: Stage,
    shape: &Shape,
    value: &mut Value,
    trusted: &Value,
) -> Result<Normalized, DecodeError> {
    let mut walk = Walk { stage, ..Walk::default() };
    let changed = walk.visit(shape, value, trusted, &Trail::ROOT)?;
    if let Some(error) = walk.deferred {
        return Err(error);
    }
    if let Some(normal) = changed {
        *value = normal;
    }
    Ok(walk.found)
}

/// Most values are of a type that has only one spelling.
fn is_plain(shape: &Shape, value: &Value) -> bool {
    matches!(
        (shape, value),
        (Shape::String, Value::String(_)) | (Shape::Bool, Value::Bool(_)) | (Shape::Int64, Value::Int(_))
    )
}

/// A replacement, or `None` for a value that is normal as it is.
type Outcome = Result<Option<Value>, DecodeError>;

#[derive(Default)]
struct Walk {
    stage: Stage,
    found: Normalized,
    /// Go reads on after a mismatch, and reports it only if no quantity, time or the like fails later.
    deferred: Option<DecodeError>,
}

impl Walk {
    fn visit(&mut self, shape: &Shape, value: &Value, trusted: &Value, trail: &Trail) -> Outcome {
        match (shape, value) {
            _ if is_plain(shape, value) => Ok(None),
            (_, Value::Null) => Ok(Some(zero(shape)).filter(Value::is_set)),
            _ if value.is_same(trusted) => Ok(None),
            (Shape::List(_), _) if self.stage == Stage::Compared && shape.is_atomic() => Ok(None),
            (Shape::Struct(found), Value::Map(map)) => self.fields(found, map, trusted, trail),
            (Shape::List(list), Value::List(items)) => self.items(&list.item, items, trusted, trail),
            (Shape::Map(shape), Value::Map(map)) => self.entries(&shape.value, map, trusted, trail),
            (Shape::Opaque(opaque), _) => self.opaque(*opaque, value, trusted, trail),
            _ => scalars::normal(shape, value).or_else(|problem| self.fail(problem, shape, trail)),
        }
    }

    fn fail(&mut self, problem: Problem, shape: &Shape, trail: &Trail) -> Outcome {
        let decodes_itself =
            matches!(shape, Shape::Quantity | Shape::IntOrString | Shape::Time | Shape::MicroTime | Shape::Opaque(_));
        if decodes_itself || trail.in_union {
            return Err(problem.at(shape, trail));
        }
        self.deferred.get_or_insert_with(|| problem.at(shape, trail));
        Ok(None)
    }

    fn fields(&mut self, parent: &Struct, map: &Map, trusted: &Value, trail: &Trail) -> Outcome {
        let mut out = Rewrite::of(map.entries());
        let add_absent = |out: &mut Rewrite<_>, skipped: &[Field]| {
            for field in skipped {
                if let Some(zero) = absent(field) {
                    out.add((field.name.clone(), zero));
                }
            }
        };
        let mut ahead = parent.fields.as_slice();
        for (key, child) in map.iter() {
            let Some(place) =
                ahead.iter().position(|field| field.name.len() == key.len() && order(&field.name, key).is_eq())
            else {
                if self.found.unknown.len() < MOST_UNKNOWN && !trail.in_union {
                    self.found.unknown.push(trail.then(Step::Key(key)).path());
                }
                out.skip();
                continue;
            };
            let field = &ahead[place];
            add_absent(&mut out, &ahead[..place]);
            ahead = &ahead[place + 1..];

            let changed = if child.is_null() || is_plain(&field.shape, child) {
                None
            } else {
                self.visit(&field.shape, child, &trusted[key], &trail.then(Step::Field(parent, field)))?
            };
            let normal = changed.as_ref().unwrap_or(child);
            let is_unstored = is_omitted(field, normal, Stage::Stored);
            if is_unstored && is_omitted(field, normal, self.stage) {
                out.replace(absent(field).map(|zero| (field.name.clone(), zero)));
            } else {
                self.found.has_empties |= is_unstored;
                out.update(changed.map(|normal| (field.name.clone(), normal)));
            }
        }
        add_absent(&mut out, ahead);
        Ok(out.finish().map(|entries| Map::from_sorted(entries).into()))
    }

    fn items(&mut self, shape: &Shape, items: &List, trusted: &Value, trail: &Trail) -> Outcome {
        let mut out = Rewrite::of(items);
        for (index, item) in items.iter().enumerate() {
            out.update(self.visit(shape, item, &trusted[index], &trail.then(Step::Index(index)))?);
        }
        Ok(out.finish().map(|items| List::from(items).into()))
    }

    fn entries(&mut self, shape: &Shape, map: &Map, trusted: &Value, trail: &Trail) -> Outcome {
        let mut out = Rewrite::<(Str, Value)>::of(map.entries());
        for (key, child) in map.iter() {
            // Bytes are a list to Go, which tells none from empty ones until they are stored.
            if child.is_null() && matches!(shape, Shape::Bytes) && self.stage != Stage::Stored {
                self.found.has_empties = true;
                out.update(None);
                continue;
            }
            let changed = self.visit(shape, child, &trusted[key], &trail.then(Step::Key(key)))?;
            out.update(changed.map(|normal| (key.clone(), normal)));
        }
        Ok(out.finish().map(|entries| Map::from_sorted(entries).into()))
    }

    fn opaque(&mut self, opaque: Opaque, value: &Value, trusted: &Value, trail: &Trail) -> Outcome {
        let inside = &trail.then(Step::Union);
        match (opaque, value) {
            (Opaque::RawExtension | Opaque::FieldsV1 | Opaque::Json, _) => Ok(None),
            (_, Value::Map(_)) => self.visit(schema_props(), value, trusted, inside),
            (Opaque::SchemaOrBool, Value::Bool(_)) => Ok(None),
            (Opaque::SchemaOrBool, _) => Err(DecodeError::new("boolean or JSON schema expected")),
            (_, Value::List(items)) if !items.is_empty() => {
                let item = if opaque == Opaque::SchemaOrArray { schema_props() } else { &Shape::String };
                self.items(item, items, trusted, inside)
            }
            _ => Ok(Some(Value::Null)),
        }
    }
}
