//! Choosing among a function's overloads.

use super::Checker;
use crate::library::{self, Overload};
use crate::syntax::{Node, Op};
use crate::types::{Type, list_of};

impl Checker<'_> {
    pub(super) fn call(&mut self, node: &mut Node) -> Type {
        let Op::Call(call) = &mut node.op else { return Type::Error };
        // In `sets.contains(a, b)` the target is a namespace.
        let namespace = node.args.first().filter(|_| call.member).and_then(Node::dotted_name);
        let qualified = namespace.map(|namespace| format!("{namespace}.{}", call.name));
        if let Some(name) = qualified.filter(|name| library::overloads(name, self.dialect).next().is_some()) {
            (call.name, call.member) = (name.into(), false);
            node.args.remove(0);
        }
        node.args.iter_mut().for_each(|arg| self.visit(arg));
        let name = call.name.clone();
        let mut overloads = library::overloads(&name, self.dialect).peekable();
        if overloads.peek().is_none() {
            return self.undeclared(node.at, &name);
        }

        let given: Vec<_> = node.args.iter().map(|arg| arg.ty.clone()).collect();
        let mut result = None;
        for overload in overloads.filter(|overload| overload.member == call.member) {
            let Some(ty) = self.try_overload(overload, &given) else { continue };
            if !call.candidates.iter().any(|known| std::ptr::eq(*known, overload.function)) {
                call.candidates.push(overload.function);
            }
            call.ambiguous = result.is_some();
            result = Some(if result.is_some_and(|earlier| earlier != ty) { Type::Dyn } else { ty });
        }
        result.unwrap_or_else(|| self.no_overload(node.at, &call.name, call.member, &given))
    }

    fn try_overload(&mut self, overload: &Overload, given: &[Type]) -> Option<Type> {
        if !overload.generic {
            return self.unifier.agree(given, &overload.parameters).then(|| overload.result.clone());
        }
        let first = self.unifier.reserve(2);
        let renumber =
            |leaf: &Type| if let Type::Unknown(own) = leaf { Type::Unknown(first + own) } else { leaf.clone() };
        let wanted: Vec<_> = overload.parameters.iter().map(|parameter| parameter.map_leaves(&renumber)).collect();
        self.unifier.agree(given, &wanted).then(|| self.unifier.resolve(&overload.result.map_leaves(&renumber)))
    }

    pub(super) fn no_overload(&mut self, at: usize, name: &str, member: bool, given: &[Type]) -> Type {
        let given: Vec<_> = given.iter().map(|ty| self.unifier.settle(ty)).collect();
        let signature = match given.split_first() {
            Some((target, rest)) if member => format!("{target}.({})", list_of(rest)),
            _ => format!("({})", list_of(&given)),
        };
        self.refuse(at, format!("found no matching overload for '{name}' applied to '{signature}'"))
    }
}
