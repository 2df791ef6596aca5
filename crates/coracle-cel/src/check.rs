//! The type checker.

mod calls;
mod literals;
mod macros;
mod messages;
mod unify;

use std::collections::BTreeMap;

use coracle_object::Str;

use crate::dialect::Dialect;
use crate::issue::Issue;
use crate::library;
use crate::syntax::{Node, Op, Selection, descend};
use crate::types::{Generic, Type};
use crate::value::Val;
pub(crate) use literals::precompute;
use unify::Unifier;

/// A type can double with each macro, so its size needs a bound of its own.
const HEAVIEST_TYPE: usize = 256;

/// The variables that an expression may name. A name may hold a dot.
pub(crate) type Variables = BTreeMap<Str, Type>;

struct Checker<'a> {
    variables: &'a Variables,
    dialect: Dialect,
    locals: Vec<(Str, Type)>,
    unifier: Unifier,
    issues: Vec<Issue>,
}

pub(crate) fn check(root: &mut Node, variables: &Variables, dialect: Dialect) -> Result<(), Vec<Issue>> {
    let mut checker =
        Checker { variables, dialect, locals: Vec::new(), unifier: Unifier::default(), issues: Vec::new() };
    checker.visit(root);
    if checker.issues.is_empty() {
        checker.settle(root);
        literals::inspect(root, false, &mut checker.issues);
    }
    if checker.issues.is_empty() { Ok(()) } else { Err(checker.issues) }
}

impl Checker<'_> {
    fn visit(&mut self, node: &mut Node) {
        node.ty = descend(|| self.infer(node));
        if matches!(node.ty, Type::Generic(..)) && self.unifier.resolve(&node.ty).weight() > HEAVIEST_TYPE {
            node.ty = self.refuse(node.at, format!("the type of this expression has over {HEAVIEST_TYPE} parts"));
        }
    }

    fn settle(&self, node: &mut Node) {
        node.ty = self.unifier.settle(&node.ty);
        node.args.iter_mut().for_each(|arg| self.settle(arg));
    }

    fn infer(&mut self, node: &mut Node) -> Type {
        if let Some(ty) = self.named(node) {
            return ty;
        }
        match &node.op {
            Op::Literal | Op::Local(_) => node.constant.as_ref().map_or(Type::Dyn, literals::type_of),
            Op::Variable(name) => self.undeclared(node.at, name),
            Op::Message(name, fields) => self.message(node.at, name, fields, &mut node.args),
            Op::Select(field, selection) => {
                self.visit(&mut node.args[0]);
                self.select(node.at, &node.args[0].ty, field, *selection)
            }
            Op::Logic(_) => {
                let before = self.issues.len();
                node.args.iter_mut().for_each(|arg| self.require_bool(arg));
                if self.issues.len() == before { Type::Bool } else { Type::Error }
            }
            Op::Call(_) => self.call(node),
            Op::List(optional) => {
                node.args.iter_mut().for_each(|arg| self.visit(arg));
                Type::list(self.common(node.args.iter().zip(optional.iter().copied())))
            }
            Op::Map(optional) => {
                node.args.iter_mut().for_each(|arg| self.visit(arg));
                let key = self.common(node.args.iter().step_by(2).map(|key| (key, false)));
                Type::map(key, self.common(node.args.iter().skip(1).step_by(2).zip(optional.iter().copied())))
            }
            Op::Loop(kind, names) => self.comprehension(node.at, *kind, names, &mut node.args),
            Op::Bind(binding, name) => self.bind(node.at, *binding, name, &mut node.args),
        }
    }

    /// Resolves a name, which may have dots, to a variable or a type.
    fn named(&mut self, node: &mut Node) -> Option<Type> {
        let name = node.dotted_name()?;
        let first = name.split('.').next()?;
        let (op, ty) = if let Some(slot) = self.locals.iter().rposition(|(local, _)| local == first) {
            (first == name).then(|| (Op::Local(slot), self.locals[slot].1.clone()))?
        } else if let Some(ty) = self.variables.get(name.as_str()) {
            (Op::Variable(name.into()), ty.clone())
        } else {
            let (spelling, ty) = library::type_named(&name)?;
            node.constant = Some(Val::Type(spelling));
            (Op::Variable(name.into()), Type::Generic(Generic::Type, [ty].into()))
        };
        node.op = op;
        node.args.clear();
        Some(ty)
    }

    fn select(&mut self, at: usize, operand: &Type, field: &str, selection: Selection) -> Type {
        let operand = self.unifier.resolve(operand);
        let wrapped = operand.of(Generic::Optional).first();
        let ty = match wrapped.unwrap_or(&operand) {
            Type::Generic(Generic::Map, parameters) => parameters[1].clone(),
            Type::Object(object) if object.is_open => Type::Dyn,
            Type::Object(object) => match object.field(field) {
                Some((_, decl)) => decl.ty.clone(),
                None => self.refuse(at, format!("undefined field '{field}'")),
            },
            open @ (Type::Dyn | Type::Any | Type::Error | Type::Unknown(_)) => {
                self.unifier.agrees(&Type::Dyn, open);
                Type::Dyn
            }
            other => {
                self.refuse(at, format!("type '{other}' does not support field selection"));
                Type::Dyn
            }
        };
        match selection {
            Selection::Presence => Type::Bool,
            Selection::Plain if wrapped.is_none() => ty,
            _ => Type::optional(ty),
        }
    }

    /// The type that covers all items of a literal; each comes with whether it is marked `?`.
    fn common<'n>(&mut self, items: impl Iterator<Item = (&'n Node, bool)>) -> Type {
        let mut common: Option<Type> = None;
        for (item, optional) in items {
            let ty = match item.ty.of(Generic::Optional) {
                [inner] if optional => inner,
                _ if optional && !item.ty.is_dynamic() => {
                    self.issues.push(mismatch(item.at, &Type::optional(item.ty.clone()), &item.ty));
                    &item.ty
                }
                _ => &item.ty,
            };
            common = Some(match &common {
                Some(before) if self.unifier.agrees(before, ty) => unify::wider(before, ty).clone(),
                Some(_) => Type::Dyn,
                None => ty.clone(),
            });
        }
        common.unwrap_or_else(|| self.unifier.fresh())
    }

    fn require_bool(&mut self, node: &mut Node) {
        self.visit(node);
        if !self.unifier.agrees(&node.ty, &Type::Bool) {
            self.issues.push(mismatch(node.at, &Type::Bool, &node.ty));
        }
    }

    fn undeclared(&mut self, at: usize, name: &str) -> Type {
        self.refuse(at, format!("undeclared reference to '{name}' (in container '')"))
    }

    fn refuse(&mut self, at: usize, message: String) -> Type {
        self.issues.push(Issue::new(at, message));
        Type::Error
    }
}

fn mismatch(at: usize, wanted: &Type, found: &Type) -> Issue {
    Issue::new(at, format!("expected type '{wanted}' but found '{found}'"))
}
