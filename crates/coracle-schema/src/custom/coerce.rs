//! Pruning and defaulting, in one walk that copies only what it changes.

use coracle_object::{FieldError, List, Map, Str, Value};

use super::to_shape::object_meta;
use super::{Others, Schema, is_resource_field};
use crate::normalize::MOST_UNKNOWN;
use crate::normalize::rewrite::Rewrite;
use crate::normalize::trail::{Step, Trail};
use crate::{DecodeError, normalize};

/// Defaults within defaults multiply. An object with more than this would be too large to store.
const MOST_DEFAULTS: usize = 500_000;

/// Where a value comes from, which decides what is done to it beyond pruning.
#[derive(Clone, Copy, PartialEq)]
pub enum Coercion {
    /// Nulls that the schema does not allow are dropped, and defaults are filled in.
    Sent,
    /// What apply or a webhook has made only gets its defaults. Such nulls stay, for validation to refuse, and so do
    /// unknown fields and metadata as it was written, until the object is read from storage.
    Edited,
    /// As `Sent`, but embedded metadata that a newer schema finds malformed is dropped and is no error.
    Stored,
    /// As `Stored`, but without defaults.
    Converted,
    /// A default in a schema, which is only pruned.
    Default,
}

impl Schema {
    /// Returns the paths of the unknown fields that it dropped. What `value` shares with `trusted` is not looked at.
    pub fn coerce(&self, value: &mut Value, trusted: &Value, coercion: Coercion) -> Result<Vec<String>, DecodeError> {
        let mut walk = Walk { coercion, unknown: Vec::new(), defaults: 0 };
        if let Some(changed) = walk.visit(Some(self), false, value, trusted, &Trail::ROOT)? {
            *value = changed;
        }
        Ok(walk.unknown)
    }
}

/// A replacement, or `None` for a value that stays as it is.
type Outcome = Result<Option<Value>, DecodeError>;

struct Walk {
    coercion: Coercion,
    unknown: Vec<String>,
    defaults: usize,
}

impl Walk {
    /// `open` tells whether the holder of the value keeps what the schema does not name.
    fn visit(&mut self, schema: Option<&Schema>, open: bool, value: &Value, trusted: &Value, trail: &Trail) -> Outcome {
        let open = open || schema.is_some_and(|schema| schema.keeps_unknown);
        match value {
            Value::Null => match schema {
                Some(schema) if !schema.nullable => self.default(schema, trail),
                _ => Ok(None),
            },
            // JSON prints it as an integer, so that is what the next reader sees.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 2f64.powi(53) => {
                Ok(Some(Value::Int(*number as i64)))
            }
            _ if value.is_same(trusted) && !value.is_zero() => Ok(None),
            Value::Map(map) => self.entries(schema, open, map, trusted, trail),
            Value::List(items) => {
                let (schema, mut out) = (schema.and_then(Schema::items), Rewrite::of(items));
                for (index, item) in items.iter().enumerate() {
                    out.update(self.visit(schema, open, item, &trusted[index], &trail.then(Step::Index(index)))?);
                }
                Ok(out.finish().map(|items| List::from(items).into()))
            }
            _ => Ok(None),
        }
    }

    /// A default has defaults of its own.
    fn default(&mut self, schema: &Schema, trail: &Trail) -> Outcome {
        if schema.default.is_null() || matches!(self.coercion, Coercion::Converted | Coercion::Default) {
            return Ok(None);
        }
        self.defaults += 1;
        if self.defaults > MOST_DEFAULTS {
            return Err(DecodeError::new(format!("the schema gives this object more than {MOST_DEFAULTS} defaults")));
        }
        let known = self.unknown.len();
        let filled = self.visit(Some(schema), false, &schema.default, Value::null(), trail)?;
        self.unknown.truncate(known);
        Ok(Some(filled.unwrap_or_else(|| schema.default.clone())))
    }

    fn entries(&mut self, schema: Option<&Schema>, open: bool, map: &Map, trusted: &Value, trail: &Trail) -> Outcome {
        let mut out = Rewrite::<(Str, Value)>::of(map.entries());
        let mut ahead = schema.map_or(&[][..], |schema| &schema.properties);
        for (key, value) in map.iter() {
            let absent;
            (absent, ahead) = ahead.split_at(ahead.partition_point(|(name, _)| name < key));
            self.add_defaults(absent, &mut out, trail)?;
            ahead = ahead.split_first().filter(|(first, _)| first.0 == *key).map_or(ahead, |(_, rest)| rest);

            let trusted = &trusted[key];
            let changed = match (schema, schema.and_then(|schema| schema.entry(key))) {
                (Some(parent), _) if parent.is_resource && is_resource_field(key) => {
                    self.resource_field(parent, key, value, trusted, trail)?
                }
                (_, Some((own, _))) if value.is_null() && self.drops_null(own) => Some(Value::Null),
                (_, Some((own, step))) => self.visit(Some(own), false, value, trusted, &trail.then(step))?,
                _ if open || schema.is_some_and(|parent| matches!(parent.others, Others::Allowed(_))) => {
                    self.visit(None, open, value, trusted, &trail.then(Step::Entry(key)))?
                }
                _ if self.coercion == Coercion::Edited => None,
                _ => {
                    self.note_unknown(|| trail.then(Step::Key(key)).path());
                    Some(Value::Null)
                }
            };
            match changed {
                Some(Value::Null) => out.skip(),
                changed => out.update(changed.map(|value| (key.clone(), value))),
            }
        }
        self.add_defaults(ahead, &mut out, trail)?;
        Ok(out.finish().map(|entries| Map::from_sorted(entries).into()))
    }

    fn drops_null(&self, schema: &Schema) -> bool {
        !schema.nullable && schema.default.is_null() && !matches!(self.coercion, Coercion::Edited | Coercion::Default)
    }

    fn add_defaults(
        &mut self,
        absent: &[(Str, Schema)],
        out: &mut Rewrite<(Str, Value)>,
        trail: &Trail,
    ) -> Result<(), DecodeError> {
        for (name, schema) in absent {
            if let Some(default) = self.default(schema, &trail.then(Step::Key(name)))? {
                out.add((name.clone(), default));
            }
        }
        Ok(())
    }

    fn note_unknown(&mut self, path: impl FnOnce() -> String) {
        if self.unknown.len() < MOST_UNKNOWN {
            self.unknown.push(path());
        }
    }

    /// Metadata is normalised as a built-in's is. A null outcome drops the field.
    fn resource_field(
        &mut self,
        parent: &Schema,
        key: &str,
        value: &Value,
        trusted: &Value,
        holder: &Trail,
    ) -> Outcome {
        let trail = holder.then(Step::Key(key));
        let problem = if key == "metadata" {
            let mut meta = value.clone();
            match normalize(object_meta(), &mut meta, trusted) {
                Ok(_) if self.coercion == Coercion::Edited => {
                    return self.visit_metadata(parent.property(key), value, &trail);
                }
                Ok(unknown) => {
                    unknown.iter().for_each(|path| self.note_unknown(|| format!("{}.{path}", trail.field_path())));
                    let defaulted = self.visit_metadata(parent.property(key), &meta, &trail)?;
                    return Ok(defaulted.or(Some(meta)).filter(|meta| !meta.is_same(value)));
                }
                Err(error) if holder.steps().is_empty() && self.coercion != Coercion::Default => return Err(error),
                Err(error) => error.to_string(),
            }
        } else if value.as_str().is_none() {
            "must be a string".to_owned()
        } else {
            return Ok(None);
        };
        if matches!(self.coercion, Coercion::Stored | Coercion::Converted) {
            return Ok(Some(Value::Null));
        }
        Err(DecodeError::new(FieldError::invalid(trail.field_path(), value, problem).to_string()))
    }

    /// A schema can default metadata, and cannot prune it.
    fn visit_metadata(&mut self, schema: Option<&Schema>, meta: &Value, trail: &Trail) -> Outcome {
        let mut filled = meta.clone();
        for (name, own) in schema.iter().flat_map(|schema| &schema.properties) {
            let child = match meta.get(name) {
                None => self.default(own, trail)?,
                Some(child @ Value::Map(_)) => self.visit_metadata(Some(own), child, trail)?,
                Some(_) => None,
            };
            child.into_iter().for_each(|child| filled.set(name, child));
        }
        Ok((!filled.is_same(meta)).then_some(filled))
    }
}
