//! Label selectors and how they match.

use std::fmt;

use super::SelectorError;
use crate::text::{aggregate, quote};
use crate::{FieldError, Map, Str, Value, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equals,
    NotEquals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    GreaterThan,
    LessThan,
}

impl Operator {
    /// An operator as `matchExpressions` spells it; only node selectors may use `Gt` and `Lt`.
    pub fn named(name: &str) -> Option<Operator> {
        Some(match name {
            "In" => Operator::In,
            "NotIn" => Operator::NotIn,
            "Exists" => Operator::Exists,
            "DoesNotExist" => Operator::DoesNotExist,
            "Gt" => Operator::GreaterThan,
            "Lt" => Operator::LessThan,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub key: Str,
    pub operator: Operator,
    pub values: Vec<Str>,
}

impl Requirement {
    /// Checks the key's syntax, and that the values suit the operator.
    pub fn new(key: &str, operator: Operator, values: Vec<Str>) -> Result<Requirement, SelectorError> {
        use Operator::*;
        let mut errors = Vec::new();
        let syntax = |path: String, text: &str, problems: names::Problems| {
            (!problems.is_empty()).then(|| FieldError::invalid(path, text, problems.join("; ")))
        };
        errors.extend(syntax("key".into(), key, names::qualified_name(key)));
        let wrong_count = match (operator, values.len()) {
            (In | NotIn, 0) => Some("for 'in', 'notin' operators, values set can't be empty"),
            (Equals | NotEquals, 0 | 2..) => Some("exact-match compatibility requires one single value"),
            (Exists | DoesNotExist, 1..) => Some("values set must be empty for exists and does not exist"),
            (GreaterThan | LessThan, 0 | 2..) => Some("for 'Gt', 'Lt' operators, exactly one value is required"),
            _ => None,
        };
        let shown = || (!values.is_empty()).then(|| values.clone());
        errors.extend(wrong_count.map(|detail| FieldError::invalid("values", shown(), detail)));
        for (index, value) in values.iter().enumerate() {
            if matches!(operator, GreaterThan | LessThan) && value.parse::<i64>().is_err() {
                let detail = "for 'Gt', 'Lt' operators, the value must be an integer";
                errors.push(FieldError::invalid(format!("values[{index}]"), value, detail));
            }
        }
        for (index, value) in values.iter().enumerate() {
            let problems = names::label_value(value);
            if !problems.is_empty() {
                errors.extend(syntax(format!("values[{index}][{key}]"), value, problems));
            }
        }
        if errors.is_empty() {
            Ok(Requirement { key: key.into(), operator, values })
        } else {
            Err(SelectorError(aggregate(errors)))
        }
    }

    pub fn matches(&self, labels: &Map) -> bool {
        let label = labels.get(&self.key).map(Value::str);
        let listed = || label.is_some_and(|label| self.values.iter().any(|value| value == label));
        let order = || Some(label?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator {
            Operator::Equals | Operator::In => listed(),
            Operator::NotEquals | Operator::NotIn => !listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::GreaterThan => order().is_some_and(|order| order.is_gt()),
            Operator::LessThan => order().is_some_and(|order| order.is_lt()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut values: Vec<_> = self.values.iter().map(Str::as_str).collect();
        values.sort_unstable();
        let (key, values) = (&self.key, values.join(","));
        match self.operator {
            Operator::Equals => write!(f, "{key}={values}"),
            Operator::NotEquals => write!(f, "{key}!={values}"),
            Operator::In => write!(f, "{key} in ({values})"),
            Operator::NotIn => write!(f, "{key} notin ({values})"),
            Operator::Exists => write!(f, "{key}"),
            Operator::DoesNotExist => write!(f, "!{key}"),
            Operator::GreaterThan => write!(f, "{key}>{values}"),
            Operator::LessThan => write!(f, "{key}<{values}"),
        }
    }
}

/// Requirements that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    requirements: Vec<Requirement>,
    nothing: bool,
}

impl Selector {
    pub fn nothing() -> Selector {
        Selector { requirements: Vec::new(), nothing: true }
    }

    pub fn all_of(mut requirements: Vec<Requirement>) -> Selector {
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        Selector { requirements, nothing: false }
    }

    /// The plain maps of Services, ReplicationControllers and `nodeSelector`.
    pub fn from_map(labels: &Map) -> Selector {
        let equals = |(key, value): (&Str, &Value)| Requirement {
            key: key.clone(),
            operator: Operator::Equals,
            values: vec![value.to_str()],
        };
        Selector::all_of(labels.iter().map(equals).collect())
    }

    /// A `metav1.LabelSelector`: null selects nothing, and an empty one everything.
    pub fn from_label_selector(selector: &Value) -> Result<Selector, SelectorError> {
        if selector.is_null() {
            return Ok(Selector::nothing());
        }
        let labels = selector["matchLabels"].map().iter();
        let labels = labels.map(|(key, value)| Requirement::new(key, Operator::Equals, vec![value.to_str()]));
        let expressions = selector["matchExpressions"].items().iter().map(|expression| {
            let name = expression["operator"].str();
            let operator = Operator::named(name)
                .filter(|operator| !matches!(operator, Operator::GreaterThan | Operator::LessThan))
                .ok_or_else(|| SelectorError(format!("{} is not a valid label selector operator", quote(name))))?;
            let values = expression["values"].items().iter().map(Value::to_str).collect();
            Requirement::new(expression["key"].str(), operator, values)
        });
        labels.chain(expressions).collect::<Result<_, _>>().map(Selector::all_of)
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    pub fn selects_everything(&self) -> bool {
        !self.nothing && self.requirements.is_empty()
    }

    pub fn matches(&self, labels: &Map) -> bool {
        !self.nothing && self.requirements.iter().all(|requirement| requirement.matches(labels))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.requirements.iter().map(Requirement::to_string).collect::<Vec<_>>().join(","))
    }
}
