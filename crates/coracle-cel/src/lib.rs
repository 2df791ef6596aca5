//! The Common Expression Language as Kubernetes has it.
//!
//! Start at `program.rs`. An expression is parsed by `syntax`, type-checked by `check`, given a worst-case cost by
//! `estimate`, and run by `eval`, which calls the functions in `library`.
//!
//! - [`Rules`] checks and runs the validation rules of a custom resource's schema.
//! - [`Environment`] compiles the expressions of admission policies and webhooks, and [`Evaluation`] runs them.
//! - [`check_device_selector`] compiles a selector of dynamic resource allocation.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod admission;
mod check;
mod cost;
mod decl;
mod device;
mod dialect;
mod estimate;
mod eval;
mod go;
mod issue;
mod library;
mod program;
mod rules;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use admission::{CompileError, Environment, Evaluation, Expression, Input, Purpose};
pub use device::{DeviceSelector, check_device_selector};
pub use eval::Error;
pub use library::{Access, Authorizer, Decision};
pub use rules::{Rules, Verdict};

/// The most that the rules of one object, or the validations of one policy binding, may cost together.
pub const BUDGET: u64 = 10_000_000;
/// The most that the match conditions of one webhook or policy may cost together.
pub const MATCH_BUDGET: u64 = 2_500_000;

/// The result of a `messageExpression`, unless it is blank, too long or more than one line.
pub fn usable_message(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| (1..=5 * 1024).contains(&text.len()) && !text.contains('\n'))
}
