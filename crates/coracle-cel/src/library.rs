//! The functions that expressions may call. Each module is a table of them.
//!
//! Start at the macro below, which gives the form of a row, and at `url.rs` for a small table.

/// Rows of `signatures, cost, argument pattern => result;`. In a signature `A` and `B` stand for any type,
/// `T.name()` is called on a `T`, and `{a|b}` repeats the signature with `$` standing for each type in turn.
macro_rules! functions {
    ($($signatures:expr, $cost:expr, $args:pat => $result:expr;)*) => {
        pub(super) static FUNCTIONS: &[crate::library::Function] = &[$(crate::library::Function {
            signatures: $signatures,
            cost: $cost,
            run: |args| if let $args = args { Ok(Val::from($result)) } else { Err(crate::eval::Error::NoOverload) },
        }),*];
    };
}

mod authorizer;
mod conversions;
mod formats;
mod json_patch;
mod list_extensions;
mod lists;
mod network;
mod operators;
mod optional;
mod patterns;
mod quantity;
mod semver;
mod signature;
mod strings;
mod template;
mod time;
mod url;

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::cost::Cost;
use crate::dialect::Dialect;
use crate::eval::Outcome;
use crate::types::Type;
use crate::value::Val;
pub(crate) use authorizer::{AUTHORIZER, Question, RESOURCE_CHECK};
pub use authorizer::{Access, Authorizer, Decision};
pub(crate) use conversions::describe;
pub(crate) use formats::NamedFormat;
pub(crate) use patterns::Pattern;
pub(crate) use quantity::parse_quantity;
pub(crate) use semver::{Semver, parse_semver};
pub(crate) use signature::type_named;
pub(crate) use template::check_template;

const ONE: Cost = Cost::Fixed(1);

pub(crate) struct Function {
    /// Separated by semicolons.
    signatures: &'static str,
    pub cost: Cost,
    pub run: fn(&[Val]) -> Outcome,
}

pub(crate) struct Overload {
    pub member: bool,
    /// Whether the types hold the unknowns 0 or 1.
    pub generic: bool,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub function: &'static Function,
}

static OVERLOADS: LazyLock<HashMap<String, Vec<Overload>>> = LazyLock::new(|| {
    let tables = [
        operators::FUNCTIONS,
        conversions::FUNCTIONS,
        time::FUNCTIONS,
        optional::FUNCTIONS,
        strings::FUNCTIONS,
        patterns::FUNCTIONS,
        lists::FUNCTIONS,
        list_extensions::FUNCTIONS,
        json_patch::FUNCTIONS,
        url::FUNCTIONS,
        quantity::FUNCTIONS,
        network::FUNCTIONS,
        semver::FUNCTIONS,
        formats::FUNCTIONS,
        authorizer::FUNCTIONS,
    ];
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (name, overload) in tables.into_iter().flatten().flat_map(signature::overloads_of) {
        by_name.entry(name).or_default().push(overload);
    }
    by_name
});

pub(crate) fn overloads(name: &str, dialect: Dialect) -> impl Iterator<Item = &'static Overload> {
    let all = OVERLOADS.get(name).into_iter().flatten();
    all.filter(move |overload| dialect.has_function(name, overload.parameters.len()))
}
