//! The values that a mutation builds: `Object{…}`, `Object.spec{…}` and `JSONPatch{…}`.

use std::sync::Arc;

use super::{Checker, mismatch};
use crate::decl::Decl;
use crate::dialect::Usage;
use crate::syntax::{Initializer, Node};
use crate::types::{Generic, Object, Type};

/// An `Object` may have any field. What it really may have is found when it is merged.
fn type_named(name: &str) -> Option<Type> {
    if name == "JSONPatch" {
        let fields = [("op", Type::String), ("path", Type::String), ("from", Type::String), ("value", Type::Dyn)];
        return Some(Decl::object(name, fields.map(|(field, ty)| (field, Decl::scalar(ty, 0, 0)))).ty);
    }
    let is_object = name == "Object" || name.starts_with("Object.");
    is_object.then(|| Type::Object(Arc::new(Object { name: name.into(), fields: Default::default(), is_open: true })))
}

impl Checker<'_> {
    pub(super) fn message(&mut self, at: usize, name: &str, fields: &[Initializer], values: &mut [Node]) -> Type {
        let Some(Type::Object(object)) = type_named(name).filter(|_| self.dialect.usage == Usage::Mutation) else {
            return self.undeclared(at, name);
        };
        for (field, value) in fields.iter().zip(values) {
            self.visit(value);
            let given = match value.ty.of(Generic::Optional) {
                [inner] if field.optional => inner,
                _ if field.optional && !value.ty.is_dynamic() => {
                    self.issues.push(mismatch(value.at, &Type::optional(value.ty.clone()), &value.ty));
                    &value.ty
                }
                _ => &value.ty,
            };
            let wanted = object.field(&field.name).map(|(_, decl)| &decl.ty);
            if !object.is_open && wanted.is_none_or(|wanted| !self.unifier.agrees(given, wanted)) {
                let (name, wanted) = (&field.name, wanted.map(Type::to_string).unwrap_or_default());
                self.refuse(
                    field.at,
                    format!("expected type of field '{name}' is '{wanted}' but provided type is '{given}'"),
                );
            }
        }
        Type::Object(object)
    }
}
