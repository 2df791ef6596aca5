//! Running a schema's rules on an object.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};

use coracle_object::text::quote;
use coracle_object::{ErrorKind, FieldError, Value};

use super::compile::{Rule, Site};
use super::{Branch, Verdict, is_map_list};
use crate::eval::{self, Error, Lookup, Outcome};
use crate::syntax::Node;
use crate::value::Val;
use crate::{BUDGET, usable_message};

const NO_FURTHER: &str = "no further validation rules will be run";

struct Validation {
    verdict: Verdict,
    budget: u64,
    path: String,
}

/// A value and what it replaces. A failure within a pair that is equal is only a warning.
struct Pair<'a> {
    schema: &'a Value,
    new: &'a Value,
    old: &'a Value,
    equal: OnceCell<bool>,
}

/// The innermost pair that a value is part of; none when nothing is excused.
type Within<'a> = Option<&'a Pair<'a>>;

pub(super) fn run(root: &Branch, path: &str, new: &Value, old: Option<&Value>, ratchet: bool) -> Verdict {
    let mut validation = Validation { verdict: Verdict::default(), budget: BUDGET, path: path.into() };
    let whole = old.filter(|_| ratchet).map(|old| Pair { schema: &root.schema, new, old, equal: OnceCell::new() });
    let _ = validation.visit(root, new, old.unwrap_or(Value::null()), whole.as_ref());
    validation.verdict
}

impl Validation {
    fn visit(&mut self, branch: &Branch, new: &Value, old: &Value, within: Within) -> ControlFlow<()> {
        if new.is_null() {
            return Continue(());
        }
        let pair = Pair { schema: &branch.schema, new, old, equal: OnceCell::new() };
        let within = within.map(|outer| if old.is_set() { &pair } else { outer });
        if let Some(site) = &branch.site {
            self.apply(site, &pair, within)?;
        }
        let length = self.path.len();
        let mut descend = |step: String, branch: &Branch, new: &Value, old: &Value, within: Within| {
            self.path += &step;
            let flow = self.visit(branch, new, old, within);
            self.path.truncate(length);
            flow
        };
        if let Some(items) = &branch.items {
            for (index, (item, old)) in paired(&branch.schema, new, old).enumerate() {
                descend(format!("[{index}]"), items, item, old, within)?;
            }
        }
        if let Some(values) = &branch.values {
            new.map()
                .iter()
                .try_for_each(|(key, value)| descend(format!("[{key}]"), values, value, &old[key], within))?;
        }
        for (key, property) in branch.properties.iter().filter(|(key, _)| new[key].is_set()) {
            // The old object was converted, so its type says nothing of what the client sent before.
            let within = within.filter(|_| length > 0 || (key != "apiVersion" && key != "kind"));
            descend(
                if length == 0 { key.to_string() } else { format!(".{key}") },
                property,
                &new[key],
                &old[key],
                within,
            )?;
        }
        Continue(())
    }

    fn apply(&mut self, site: &Site, pair: &Pair, within: Within) -> ControlFlow<()> {
        let new = Val::read(pair.new, site.decl.as_ref());
        let old = pair.old.is_set().then(|| Val::read(pair.old, site.decl.as_ref()));
        for rule in &site.rules {
            let optional = rule.written["optionalOldSelf"].bool();
            let variable = |name: &str, optional: bool| match name {
                "self" => Some(Ok(new.clone())),
                _ if optional => Some(Ok(old.clone().into())),
                _ => old.clone().map(Ok),
            };
            let condition = match &rule.condition {
                Ok(_) if rule.transition && old.is_none() && !optional => continue,
                Ok(condition) => condition,
                Err(problem) => {
                    self.refuse(pair, format!("rule compile error: {problem}"));
                    continue;
                }
            };
            let (detail, flow) = match self.spend(&condition.root, &|name| variable(name, optional)) {
                Some(Ok(Val::Bool(true))) => continue,
                Some(Ok(_)) => {
                    self.fail(rule, pair, within, &|name| variable(name, false))?;
                    continue;
                }
                None => (format!("validation failed due to running out of cost budget, {NO_FURTHER}"), Break(())),
                Some(Err(error @ Error::CostLimit)) => (
                    format!("'{error}': {NO_FURTHER} due to call cost exceeds limit for rule: {}", title(rule)),
                    Break(()),
                ),
                Some(Err(error)) if error.to_string().starts_with("no such overload") => {
                    let advice = "call arguments did not match a supported operator, function or macro signature";
                    (format!("'{error}': {advice} for rule: {}", title(rule)), Continue(()))
                }
                Some(Err(error)) => (format!("{error} evaluating rule: {}", title(rule)), Continue(())),
            };
            self.refuse(pair, detail);
            flow?;
        }
        Continue(())
    }

    /// None when the budget has run out.
    fn spend(&mut self, root: &Node, lookup: Lookup) -> Option<Outcome> {
        let (outcome, cost) = eval::run(root, lookup, None);
        self.budget = self.budget.checked_sub(cost)?;
        Some(outcome)
    }

    /// Reports a rule that came out false.
    fn fail(&mut self, rule: &Rule, pair: &Pair, within: Within, lookup: Lookup) -> ControlFlow<()> {
        let computed = rule.message.iter().flatten().next().map(|message| self.spend(&message.root, lookup));
        let (detail, flow) = match &computed {
            Some(None) => (
                format!("messageExpression evaluation failed due to running out of cost budget, {NO_FURTHER}"),
                Break(()),
            ),
            Some(Some(Err(Error::CostLimit))) => {
                let source = quote(rule.written["messageExpression"].str());
                (format!("{NO_FURTHER} due to call cost exceeds limit for messageExpression: {source}"), Break(()))
            }
            Some(Some(Ok(Val::Text(text)))) if let Some(text) = usable_message(text) => (text.into(), Continue(())),
            _ if rule.written["message"].is_zero() => (format!("failed rule: {}", title(rule)), Continue(())),
            _ => (title(rule).into(), Continue(())),
        };
        let (path, ty) = (self.path_to(rule.field_path.as_deref().unwrap_or_default()), pair.schema["type"].str());
        let error = match rule.written["reason"].as_str().filter(|_| flow.is_continue()) {
            Some("FieldValueForbidden") => FieldError::forbidden(path, detail),
            Some("FieldValueRequired") => FieldError::required(path, detail),
            Some("FieldValueDuplicate") => FieldError::new(ErrorKind::Duplicate, path, "").showing(&ty.into()),
            _ => FieldError::invalid(path, ty, detail),
        };
        match within.filter(|_| !rule.transition) {
            Some(Pair { schema, new, old, equal }) if *equal.get_or_init(|| same(schema, new, old)) => {
                self.verdict.warnings.push(error.to_string());
            }
            _ => self.verdict.errors.push(error),
        }
        flow
    }

    fn refuse(&mut self, pair: &Pair, detail: String) {
        self.verdict.errors.push(FieldError::invalid(self.path_to(""), pair.schema["type"].str(), detail));
    }

    fn path_to(&self, field: &str) -> String {
        match (self.path.as_str(), field) {
            ("", "") => "<nil>".into(),
            (path, "") | ("", path) => path.into(),
            (path, field) => format!("{path}.{field}"),
        }
    }
}

fn title(rule: &Rule) -> &str {
    rule.written[if rule.written["message"].is_zero() { "rule" } else { "message" }].str().trim()
}

/// Each item with the old item of the same keys, which only a map list has.
fn paired<'a>(schema: &'a Value, new: &'a Value, old: &'a Value) -> impl Iterator<Item = (&'a Value, &'a Value)> {
    let key = |item: &Value| {
        schema["x-kubernetes-list-map-keys"].strings().map(|key| item[key].to_string()).collect::<Vec<_>>()
    };
    let olds: HashMap<_, _> =
        old.items().iter().filter(|_| is_map_list(schema)).rev().map(|item| (key(item), item)).collect();
    new.items().iter().map(move |item| (item, olds.get(&key(item)).copied().unwrap_or(Value::null())))
}

/// Equality in which the order of a map list does not count.
fn same(schema: &Value, new: &Value, old: &Value) -> bool {
    match (new, old) {
        _ if new == old => true,
        (Value::List(a), Value::List(b)) if a.len() == b.len() && is_map_list(schema) => {
            paired(schema, new, old).all(|(new, old)| same(&schema["items"], new, old))
        }
        (Value::Map(a), Value::Map(b)) if a.len() == b.len() => a.iter().all(|(key, new)| {
            let child = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            b.get(key).is_some_and(|old| same(child, new, old))
        }),
        _ => false,
    }
}
