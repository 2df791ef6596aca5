//! Type inference: what each unknown type has turned out to be.

use crate::types::{Generic, Type};

#[derive(Default)]
pub(super) struct Unifier {
    known: Vec<Option<Type>>,
    /// What the current attempt overwrote.
    undo: Vec<(usize, Option<Type>)>,
}

impl Unifier {
    /// Makes `count` unknown types, and gives the number of the first.
    pub fn reserve(&mut self, count: usize) -> usize {
        self.known.resize(self.known.len() + count, None);
        self.known.len() - count
    }

    pub fn fresh(&mut self) -> Type {
        Type::Unknown(self.reserve(1))
    }

    /// The type with all that is known filled in.
    pub fn resolve(&self, ty: &Type) -> Type {
        ty.map_leaves(&|leaf| match leaf {
            Type::Unknown(number) => self.known[*number].as_ref().map_or_else(|| leaf.clone(), |ty| self.resolve(ty)),
            _ => leaf.clone(),
        })
    }

    /// As [`Unifier::resolve`], with `dyn` for the rest.
    pub fn settle(&self, ty: &Type) -> Type {
        self.resolve(ty).map_leaves(&|leaf| if matches!(leaf, Type::Unknown(_)) { Type::Dyn } else { leaf.clone() })
    }

    /// Whether each type fits its counterpart. Learns nothing unless all do.
    pub fn agree(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        let agreed = self.all_fit(given, wanted);
        while let Some((number, before)) = self.undo.pop() {
            if !agreed {
                self.known[number] = before;
            }
        }
        agreed
    }

    pub fn agrees(&mut self, given: &Type, wanted: &Type) -> bool {
        self.agree(std::slice::from_ref(given), std::slice::from_ref(wanted))
    }

    fn all_fit(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        given.len() == wanted.len() && given.iter().zip(wanted).all(|(given, wanted)| self.fits(given, wanted))
    }

    fn fits(&mut self, given: &Type, wanted: &Type) -> bool {
        match (given, wanted) {
            _ if given == wanted => true,
            (other, Type::Unknown(number)) | (Type::Unknown(number), other) => self.learn(*number, other),
            (Type::Dyn | Type::Any | Type::Error, _) | (_, Type::Dyn | Type::Any | Type::Error) => true,
            (Type::Null, other) | (other, Type::Null) => matches!(
                other,
                Type::Object(_)
                    | Type::Opaque(_)
                    | Type::Duration
                    | Type::Timestamp
                    | Type::Generic(Generic::Optional, _)
            ),
            (Type::Generic(a, these), Type::Generic(b, those)) => {
                a == b && (*a == Generic::Type || self.all_fit(these, those))
            }
            _ => false,
        }
    }

    fn learn(&mut self, number: usize, ty: &Type) -> bool {
        let before = self.known[number].clone();
        let widest = match &before {
            Some(before) if !self.fits(ty, before) => return false,
            Some(before) => wider(ty, before),
            None => ty,
        };
        if self.occurs(number, widest) {
            return before.is_some() || self.resolve(widest) == Type::Unknown(number);
        }
        self.known[number] = Some(widest.clone());
        self.undo.push((number, before));
        true
    }

    fn occurs(&self, number: usize, within: &Type) -> bool {
        match within {
            Type::Unknown(own) => *own == number || self.known[*own].as_ref().is_some_and(|ty| self.occurs(number, ty)),
            Type::Generic(_, parameters) => parameters.iter().any(|parameter| self.occurs(number, parameter)),
            _ => false,
        }
    }
}

/// Of two types that agree, the one that says less.
pub(super) fn wider<'a>(first: &'a Type, second: &'a Type) -> &'a Type {
    fn covers(first: &Type, second: &Type) -> bool {
        match (first, second) {
            (Type::Dyn | Type::Any | Type::Unknown(_), _) => true,
            (Type::Generic(a, these), Type::Generic(b, those)) => {
                a == b && (*a == Generic::Type || these.iter().zip(those.iter()).all(|(a, b)| covers(a, b)))
            }
            _ => first == second,
        }
    }
    if covers(first, second) { first } else { second }
}
