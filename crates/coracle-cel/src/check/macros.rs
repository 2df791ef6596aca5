//! Types of the macros that declare variables. Their errors name the operators that upstream expands them to.

use coracle_object::Str;

use super::Checker;
use crate::syntax::{Binding, Loop, Node};
use crate::types::{Generic, Type};

impl Checker<'_> {
    pub(super) fn comprehension(&mut self, at: usize, kind: Loop, names: &[Str], args: &mut [Node]) -> Type {
        let [range, filter @ .., body] = args else { return Type::Error };
        self.visit(range);
        let types = self.iterated(range, names.len());
        let (outer, key) = (self.locals.len(), types[0].clone());
        self.locals.extend(names.iter().cloned().zip(types));
        filter.iter_mut().for_each(|filter| self.visit(filter));
        match kind {
            Loop::All | Loop::Exists => self.require_bool(body),
            _ => self.visit(body),
        }
        self.locals.truncate(outer);
        let ty = match kind {
            Loop::All | Loop::Exists => Type::Bool,
            Loop::ExistsOne => {
                self.condition(at, body, &Type::Int);
                Type::Bool
            }
            Loop::ToList => Type::list(body.ty.clone()),
            Loop::ToMap => Type::map(key, body.ty.clone()),
            Loop::ToEntries => {
                let map = Type::map(self.unifier.fresh(), self.unifier.fresh());
                if !self.unifier.agrees(&body.ty, &map) {
                    self.no_overload(at, "cel.@mapInsert", false, &[map.clone(), body.ty.clone()]);
                }
                map
            }
        };
        filter.iter().for_each(|filter| self.condition(at, filter, &ty));
        self.unifier.resolve(&ty)
    }

    /// The types of a comprehension's variables.
    fn iterated(&mut self, range: &Node, variables: usize) -> [Type; 2] {
        match self.unifier.resolve(&range.ty) {
            Type::Generic(Generic::List, item) if variables == 1 => [item[0].clone(), Type::Error],
            Type::Generic(Generic::List, item) => [Type::Int, item[0].clone()],
            Type::Generic(Generic::Map, entry) => [entry[0].clone(), entry[1].clone()],
            open @ (Type::Dyn | Type::Error | Type::Unknown(_)) => {
                self.unifier.agrees(&Type::Dyn, &open);
                [Type::Dyn, Type::Dyn]
            }
            other => {
                let advice = "cannot be range of a comprehension (must be list, map, or dynamic)";
                [self.refuse(range.at, format!("expression of type '{other}' {advice}")), Type::Error]
            }
        }
    }

    fn condition(&mut self, at: usize, condition: &Node, result: &Type) {
        if !self.unifier.agrees(&condition.ty, &Type::Bool) {
            self.no_overload(at, "_?_:_", false, &[condition.ty.clone(), result.clone(), result.clone()]);
        }
    }

    pub(super) fn bind(&mut self, at: usize, binding: Binding, name: &Str, args: &mut [Node]) -> Type {
        let [value, body] = args else { return Type::Error };
        self.visit(value);
        let mut named = value.ty.clone();
        if binding != Binding::Plain {
            named = self.unifier.fresh();
            if !self.unifier.agrees(&value.ty, &Type::optional(named.clone())) {
                self.no_overload(at, "hasValue", true, std::slice::from_ref(&value.ty));
                named = self.no_overload(at, "value", true, std::slice::from_ref(&value.ty));
            }
        }
        self.locals.push((name.clone(), self.unifier.resolve(&named)));
        self.visit(body);
        self.locals.pop();
        let none = Type::optional(self.unifier.fresh());
        match binding {
            Binding::OptMap => Type::optional(body.ty.clone()),
            Binding::OptFlatMap if !self.unifier.agrees(&body.ty, &none) => {
                self.no_overload(at, "_?_:_", false, &[Type::Bool, body.ty.clone(), none])
            }
            _ => body.ty.clone(),
        }
    }
}
