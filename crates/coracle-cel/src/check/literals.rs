//! What can be said of literals before an expression runs.

use std::sync::Arc;

use super::mismatch;
use crate::eval;
use crate::issue::Issue;
use crate::library::{self, Pattern};
use crate::syntax::{Node, Op, descend};
use crate::types::{Generic, Type};
use crate::value::Val;

pub(super) fn type_of(literal: &Val) -> Type {
    match literal {
        Val::Bool(_) => Type::Bool,
        Val::Int(_) => Type::Int,
        Val::Uint(_) => Type::Uint,
        Val::Double(_) => Type::Double,
        Val::Text(_) => Type::String,
        Val::Bytes(_) => Type::Bytes,
        _ => Type::Null,
    }
}

/// Finds literals of mixed types, which only `format` may take, and literal arguments that cannot work.
pub(super) fn inspect(node: &Node, mut formatting: bool, issues: &mut Vec<Issue>) {
    let args = node.args.as_slice();
    match &node.op {
        Op::List(optional) if !formatting => issues.extend(odd_one(args.iter().zip(optional))),
        Op::Map(optional) if !formatting => {
            issues.extend(odd_one(args.iter().step_by(2).map(|key| (key, &false))));
            issues.extend(odd_one(args.iter().skip(1).step_by(2).zip(optional)));
        }
        Op::Call(call) => match (call.name.as_str(), args) {
            ("duration" | "timestamp", [argument]) if matches!(argument.op, Op::Literal) => {
                let invalid = || Issue::new(argument.at, format!("invalid {} argument", call.name));
                issues.extend(eval::constant(node).is_err().then(invalid));
            }
            // Upstream looks at the first argument in the parentheses, even where that is the subject.
            ("matches", [subject, pattern]) => {
                let argument = if call.member { pattern } else { subject };
                let invalid = argument.literal_text().is_some_and(|source| Pattern::new(source).is_err());
                issues.extend(invalid.then(|| Issue::new(argument.at, "invalid matches argument")));
            }
            ("format", [template, values]) => {
                formatting = true;
                if let (Some(template), Op::List(_)) = (template.literal_text(), &values.op) {
                    issues.extend(library::check_template(node.at, template, &values.args).err());
                }
            }
            _ => {}
        },
        _ => {}
    }
    args.iter().for_each(|arg| descend(|| inspect(arg, formatting, issues)));
}

fn odd_one<'a>(items: impl Iterator<Item = (&'a Node, &'a bool)>) -> Option<Issue> {
    let mut types = items.map(|(item, optional)| match item.ty.of(Generic::Optional) {
        [inner] if *optional => (item.at, inner),
        _ => (item.at, &item.ty),
    });
    let (_, first) = types.next()?;
    let alike = |ty: &Type| ty == first || !(ty.of(Generic::Type).is_empty() || first.of(Generic::Type).is_empty());
    types.find(|(_, ty)| !alike(ty)).map(|(at, ty)| mismatch(at, first, ty))
}

/// Builds constant collections, conversions and patterns once, so that they cost nothing when run.
pub(crate) fn precompute(node: &mut Node) -> Result<(), String> {
    node.args.iter_mut().try_for_each(|arg| descend(|| precompute(arg)))?;
    let constant = node.args.iter().all(|arg| arg.constant.is_some());
    match &node.op {
        Op::List(_) | Op::Map(_) if constant => node.constant = eval::constant(node).ok(),
        Op::Call(call) => match (call.name.as_str(), node.args.get_mut(1)) {
            (
                "bool" | "bytes" | "double" | "duration" | "dyn" | "int" | "string" | "timestamp" | "type" | "uint",
                _,
            ) if constant => {
                node.constant = Some(eval::constant(node).map_err(|error| error.to_string())?);
            }
            ("matches" | "find" | "findAll", Some(pattern)) => {
                if let Some(source) = pattern.literal_text() {
                    pattern.constant = Some(Val::Pattern(Arc::new(Pattern::new(source)?)));
                }
            }
            _ => {}
        },
        _ => {}
    }
    Ok(())
}
