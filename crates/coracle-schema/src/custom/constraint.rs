//! The keywords that limit a value, and what each says of one that breaks it.

use std::sync::Arc;

use coracle_object::text::go_value;
use coracle_object::{ErrorKind, FieldError, Str, Value};

use super::Schema;
use super::formats::{Format, format_named};
use super::pattern::{Pattern, Patterns};

#[derive(Debug)]
pub(super) enum Constraint {
    Junctor(Junctor, Vec<Schema>),
    /// Only the first of these that fails is reported.
    Text {
        most: Option<i64>,
        least: i64,
        pattern: Option<Arc<Pattern>>,
    },
    Format(Str, Format),
    /// The largest magnitude that a number's format holds, and the format.
    Fits(f64, Str),
    MultipleOf(f64),
    Minimum {
        bound: f64,
        exclusive: bool,
    },
    Maximum {
        bound: f64,
        exclusive: bool,
    },
    Items {
        most: Option<i64>,
        least: i64,
    },
    Enum(Value),
    Properties {
        most: Option<i64>,
        least: i64,
    },
    Required(Value),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Junctor {
    AnyOf,
    OneOf,
    AllOf,
    Not,
}

/// A broken constraint, before its path is known.
pub(super) enum Breach {
    /// The value to show, and what follows `PATH in body`.
    Invalid(Value, String),
    /// The type or format that was wanted, and what was found.
    Type(Str, Str),
    Other(FieldError),
}

impl Constraint {
    /// In the order in which upstream reports them.
    pub(super) fn all_of(source: &Value, patterns: &mut Patterns) -> Vec<Constraint> {
        let mut all = Vec::new();
        for (key, junctor) in
            [("anyOf", Junctor::AnyOf), ("oneOf", Junctor::OneOf), ("allOf", Junctor::AllOf), ("not", Junctor::Not)]
        {
            let Some(given) = source.get(key) else { continue };
            let parts = if junctor == Junctor::Not { std::slice::from_ref(given) } else { given.items() };
            all.push(Constraint::Junctor(junctor, parts.iter().map(|part| Schema::compile(part, patterns)).collect()));
        }
        let range = |least: &str, most: &str| {
            let (least, most) = (source[least].int(), source[most].as_int());
            (least > 0 || most.is_some()).then_some((least, most))
        };
        let (lengths, pattern) =
            (range("minLength", "maxLength"), source["pattern"].as_str().map(|text| patterns.get(text)));
        if lengths.is_some() || pattern.is_some() {
            let (least, most) = lengths.unwrap_or_default();
            all.push(Constraint::Text { most, least, pattern });
        }
        let format = &source["format"];
        all.extend(format_named(format.str()).map(|check| Constraint::Format(format.to_str(), check)));
        match (source["type"].str(), format.str()) {
            ("integer", "int32") => all.push(Constraint::Fits(i32::MAX.into(), format.to_str())),
            ("number", "float") => all.push(Constraint::Fits(f32::MAX.into(), format.to_str())),
            _ => {}
        }
        all.extend(source["multipleOf"].as_float().map(Constraint::MultipleOf));
        let bound = |key: &str, flag: &str| source[key].as_float().map(|bound| (bound, source[flag].bool()));
        all.extend(
            bound("minimum", "exclusiveMinimum").map(|(bound, exclusive)| Constraint::Minimum { bound, exclusive }),
        );
        all.extend(
            bound("maximum", "exclusiveMaximum").map(|(bound, exclusive)| Constraint::Maximum { bound, exclusive }),
        );
        all.extend(range("minItems", "maxItems").map(|(least, most)| Constraint::Items { most, least }));
        all.extend(source.get("enum").cloned().map(Constraint::Enum));
        all.extend(range("minProperties", "maxProperties").map(|(least, most)| Constraint::Properties { most, least }));
        all.extend(source.get("required").cloned().map(Constraint::Required));
        all
    }

    /// Whether it is reported after the value's children.
    pub(super) fn comes_last(&self) -> bool {
        matches!(self, Constraint::Items { .. } | Constraint::Required(_))
    }

    /// Judges the value alone: junctors and `required` are the walk's to judge.
    pub(super) fn breach(&self, value: &Value, path: impl Fn() -> String) -> Option<Breach> {
        let invalid = |text: String| Some(Breach::Invalid(value.clone(), text));
        match (self, value) {
            (Constraint::Text { most, least, pattern }, Value::String(text)) => {
                let length = text.chars().count() as i64;
                if let Some(most) = most.filter(|most| length > *most) {
                    let detail = format!("may not be more than {most} {}", if most == 1 { "byte" } else { "bytes" });
                    return Some(Breach::Other(FieldError::new(ErrorKind::TooLong, "", detail)));
                }
                if length < *least {
                    return invalid(format!("should be at least {least} chars long"));
                }
                invalid(format!(
                    "should match '{}'",
                    pattern.as_ref().filter(|pattern| !pattern.is_match(text))?.source
                ))
            }
            (Constraint::Format(name, is_valid), Value::String(text)) if !is_valid(text) => {
                Some(Breach::Type(name.clone(), text.clone()))
            }
            (Constraint::Fits(most, format), _) => {
                value.as_float().filter(|number| !(-most - 1.0..=*most).contains(number))?;
                invalid(format!("must be within the range of the format {format}"))
            }
            (Constraint::MultipleOf(factor), Value::Int(_) | Value::Float(_)) => multiple_of(value, *factor, path),
            (&Constraint::Minimum { bound, exclusive }, _) => beyond(value, bound, exclusive, "greater"),
            (&Constraint::Maximum { bound, exclusive }, _) => beyond(value, bound, exclusive, "less"),
            (&Constraint::Items { most, least }, Value::List(list)) => count(list.len(), least, most, "items"),
            (&Constraint::Properties { most, least }, Value::Map(map)) => count(map.len(), least, most, "properties"),
            (Constraint::Enum(allowed), _) if !allowed.items().iter().any(|one| is_member(value, one)) => {
                let text = |one: &Value| one.as_str().map_or_else(|| one.to_string(), str::to_owned);
                let allowed: Vec<_> = allowed.items().iter().map(text).collect();
                let allowed: Vec<_> = allowed.iter().map(String::as_str).collect();
                Some(Breach::Other(FieldError::not_supported("", value, &allowed)))
            }
            _ => None,
        }
    }
}

fn is_member(value: &Value, allowed: &Value) -> bool {
    value.is_set() && (value == allowed || value.as_float().is_some_and(|number| allowed.as_float() == Some(number)))
}

/// An integer is compared with the whole part of a bound.
fn like(value: &Value, bound: f64) -> Value {
    if value.as_int().is_some() { Value::Int(bound as i64) } else { Value::Float(bound) }
}

fn beyond(value: &Value, bound: f64, exclusive: bool, side: &str) -> Option<Breach> {
    let bound = like(value, bound);
    let order = match (value, &bound) {
        (Value::Int(number), Value::Int(bound)) => number.cmp(bound),
        (Value::Float(number), Value::Float(bound)) => number.partial_cmp(bound)?,
        _ => return None,
    };
    let inside = if order.is_eq() { !exclusive } else { order.is_gt() == (side == "greater") };
    let or_equal = if exclusive { "" } else { " or equal to" };
    (!inside).then(|| Breach::Invalid(value.clone(), format!("should be {side} than{or_equal} {}", go_value(&bound))))
}

fn multiple_of(value: &Value, factor: f64, path: impl Fn() -> String) -> Option<Breach> {
    let shown = like(value, factor);
    if shown.as_float()? <= 0.0 {
        let detail = format!("factor MultipleOf declared for {} must be positive: {}", path(), go_value(&shown));
        return Some(Breach::Other(FieldError::invalid("", shown, detail)));
    }
    let divides = match value {
        Value::Int(number) => number % shown.int() == 0,
        _ => is_nearly_whole(if factor < 1.0 { 1.0 / factor * value.as_float()? } else { value.as_float()? / factor }),
    };
    (!divides).then(|| Breach::Invalid(value.clone(), format!("should be a multiple of {}", go_value(&shown))))
}

/// Forgives the rounding of a division, as long as it fell on the side away from zero.
fn is_nearly_whole(number: f64) -> bool {
    let (size, whole) = (number.abs(), number.abs().trunc());
    size < 2f64.powi(53) && (size == whole || (whole > 0.0 && (size - whole) / (size + whole) < 1e-9))
}

fn count(length: usize, least: i64, most: Option<i64>, what: &str) -> Option<Breach> {
    let length = length as i64;
    if length < least {
        return Some(Breach::Invalid(length.into(), format!("should have at least {least} {what}")));
    }
    let most = most.filter(|most| length > *most)?;
    let detail = format!("must have at most {most} {}", if most == 1 { "item" } else { "items" });
    Some(Breach::Other(FieldError::new(ErrorKind::TooMany, "", detail).showing(&length.into())))
}
