//! Running expressions on one request.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use coracle_object::text::quote;
use coracle_object::{Str, Value};

use super::{Environment, Expression, mutation};
use crate::eval::{self, Error, Outcome};
use crate::library::{AUTHORIZER, Access, Authorizer, Question, RESOURCE_CHECK};
use crate::syntax::descend;
use crate::value::{Dict, Val};

/// Variables run within the expressions that use them, so their heights add up on the stack.
const DEEPEST: usize = 500;

/// What the variables hold; null for what the request does not have.
#[derive(Clone, Default)]
pub struct Input<'a> {
    pub object: Value,
    pub old_object: Value,
    pub params: Value,
    /// An `AdmissionRequest`.
    pub request: Value,
    pub namespace: Value,
    /// With the request's user and resource.
    pub authorizer: Option<(&'a dyn Authorizer, Access)>,
}

/// Runs expressions that share their `variables`, each of which runs when first needed.
pub struct Evaluation<'a> {
    environment: &'a Environment,
    input: &'a Input<'a>,
    known: RefCell<HashMap<Str, Outcome>>,
    spent: Cell<u64>,
    depth: Cell<usize>,
}

impl<'a> Evaluation<'a> {
    pub fn new(environment: &'a Environment, input: &'a Input) -> Evaluation<'a> {
        Evaluation { environment, input, known: RefCell::default(), spent: Cell::new(0), depth: Cell::new(0) }
    }

    /// A bool, a string or null.
    pub fn run(&self, expression: &Expression) -> Result<Value, Error> {
        Ok(match self.evaluate(expression)? {
            Val::Bool(flag) => flag.into(),
            Val::Text(text) => text.into(),
            _ => Value::Null,
        })
    }

    /// The apply configuration or the JSON patch that a mutation builds, or why what it built is neither.
    pub fn build(&self, expression: &Expression) -> Result<Result<Value, String>, Error> {
        Ok(match self.evaluate(expression)? {
            Val::List(operations) => mutation::json_patch(&operations)?,
            object => mutation::apply_configuration(&object),
        })
    }

    /// The cost of all that has run, to hold against a budget.
    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    fn evaluate(&self, Expression(root): &Expression) -> Outcome {
        let outer = self.depth.get();
        if outer + root.height > DEEPEST {
            return Err("variables are nested too deeply".into());
        }
        if self.spent() > crate::BUDGET {
            return Err(Error::CostLimit);
        }
        self.depth.set(outer + root.height + 2);
        let (outcome, cost) = eval::run(
            root,
            &|name| descend(|| self.variable(name)),
            self.input.authorizer.as_ref().map(|(authorizer, _)| *authorizer),
        );
        self.depth.set(outer);
        self.spent.set(self.spent().saturating_add(cost));
        outcome
    }

    fn variable(&self, name: &str) -> Option<Outcome> {
        let value = match name {
            "object" => &self.input.object,
            "oldObject" => &self.input.old_object,
            "params" => &self.input.params,
            "request" => &self.input.request,
            "namespaceObject" => &self.input.namespace,
            "variables" => {
                let entry = |name: &Str| Some((Val::Text(name.clone()), self.declared(name)?.ok()?));
                return Some(Dict::built(self.environment.declared.keys().filter_map(entry), false).map(Val::Map));
            }
            "authorizer" => return self.question(AUTHORIZER).map(Ok),
            "authorizer.requestResource" => return self.question(RESOURCE_CHECK).map(Ok),
            _ => return self.declared(name.strip_prefix("variables.")?),
        };
        Some(Ok(Val::read(value, None)))
    }

    fn question(&self, type_name: &'static str) -> Option<Val> {
        let (_, request) = self.input.authorizer.clone()?;
        let access = if type_name == AUTHORIZER { Access { user: request.user, ..Access::default() } } else { request };
        Some(Val::Question(Arc::new(Question { type_name, access })))
    }

    fn declared(&self, name: &str) -> Option<Outcome> {
        if let Some(known) = self.known.borrow().get(name) {
            return Some(known.clone());
        }
        let failure = |stage: &str, problem: &dyn std::fmt::Display| {
            Error::from(format!("composited variable {} fails to {stage}: {problem}", quote(name)))
        };
        let compiled = self.environment.declared.get(name)?;
        // Two variables of one name could otherwise run each other for ever.
        self.known.borrow_mut().insert(name.into(), Err(failure("evaluate", &"it depends on itself")));
        let outcome = match compiled {
            Ok(expression) => self.evaluate(expression).map_err(|error| failure("evaluate", &error)),
            Err(error) => Err(failure("compile", error)),
        };
        self.known.borrow_mut().insert(name.into(), outcome.clone());
        Some(outcome)
    }
}
