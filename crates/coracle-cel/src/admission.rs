//! The expressions of admission policies and of webhooks' match conditions.

mod evaluation;
mod mutation;
mod request;
mod shapes;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::{ErrorKind, FieldError, Str};
use coracle_release::Release;
use coracle_schema::Shape;

use crate::check::Variables;
use crate::decl::Decl;
use crate::dialect::{Dialect, Usage};
use crate::library::{AUTHORIZER, RESOURCE_CHECK};
use crate::program::{instantiate, typed};
use crate::syntax::Node;
use crate::types::{Generic, Object, Type};
pub use evaluation::{Evaluation, Input};

/// What an expression is for, which settles its type and whether it may use `authorizer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A match condition or a validation.
    Condition,
    Message,
    AuditAnnotation,
    ApplyConfiguration,
    JsonPatch,
}

/// What the expressions of one webhook or policy can name.
///
/// ```
/// use coracle_cel::{Environment, Evaluation, Input, Purpose};
/// use coracle_object::value;
///
/// let mut environment = Environment::new(false);
/// environment.declare("replicas", "object.spec.replicas").unwrap();
/// let small = environment.compile("variables.replicas < 5", Purpose::Condition).unwrap();
///
/// let input = Input { object: value!({ "spec": { "replicas": 3 } }), ..Input::default() };
/// assert_eq!(Evaluation::new(&environment, &input).run(&small), Ok(true.into()));
/// ```
pub struct Environment {
    types: Variables,
    dialect: Dialect,
    /// A policy's `variables`, each of which may use those before it.
    declared: BTreeMap<Str, Result<Expression, CompileError>>,
}

pub struct Expression(pub(crate) Node);

/// Why an expression is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct CompileError {
    pub kind: ErrorKind,
    pub detail: String,
}

impl CompileError {
    pub(crate) fn new(kind: ErrorKind, detail: String) -> CompileError {
        CompileError { kind, detail }
    }

    /// The error of the field that holds `source`.
    pub fn at(self, path: impl Into<String>, source: &str) -> FieldError {
        let error = FieldError::new(self.kind, path, self.detail);
        if self.kind == ErrorKind::Invalid { error.showing(&source.into()) } else { error }
    }
}

impl Environment {
    /// For expressions that are being written. `params` says whether the policy has a `paramKind`.
    pub fn in_release(release: &Release, params: bool) -> Environment {
        Environment { dialect: Dialect::of(release), ..Environment::new(params) }
    }

    /// For expressions that are stored.
    pub fn new(params: bool) -> Environment {
        let mut types = Variables::from([
            ("object".into(), Type::Dyn),
            ("oldObject".into(), Type::Dyn),
            ("request".into(), request::REQUEST.clone()),
            ("namespaceObject".into(), request::NAMESPACE.clone()),
        ]);
        types.extend(params.then(|| ("params".into(), Type::Dyn)));
        Environment { types, dialect: Dialect::widest(), declared: Default::default() }
    }

    /// For checking a policy against one kind that it matches: each of the two is a kind's name and shape.
    pub fn for_kind(object: (&str, &Shape), params: Option<(&str, &Shape)>) -> Environment {
        let mut environment = Environment::new(false);
        let object = shapes::type_of(object);
        environment.types.extend([("object".into(), object.clone()), ("oldObject".into(), object)]);
        environment.types.extend(params.map(|params| ("params".into(), shapes::type_of(params))));
        environment
    }

    /// Adds one of a policy's `variables`. One that fails to compile is still declared, and fails where it is used.
    pub fn declare(&mut self, name: &str, source: &str) -> Result<(), CompileError> {
        let dialect = self.dialect;
        let compiled = checked(source, self.variables(true), dialect).and_then(ready);
        let ty = compiled.as_ref().map_or(Type::Dyn, |expression| plain(&expression.0.ty));
        let problem = compiled.as_ref().err().cloned();
        let none_yet =
            || Arc::new(Object { name: "kubernetes.variables".into(), fields: BTreeMap::new(), is_open: false });
        if let Type::Object(all) = self.types.entry("variables".into()).or_insert_with(|| Type::Object(none_yet())) {
            Arc::make_mut(all).fields.insert(name.into(), (name.into(), Arc::new(Decl::scalar(ty.clone(), 0, 0))));
        }
        // Under its dotted name too, so that using one variable runs no other.
        self.types.insert(format!("variables.{name}").into(), ty);
        self.declared.insert(name.into(), compiled);
        problem.map_or(Ok(()), Err)
    }

    pub fn compile(&mut self, source: &str, purpose: Purpose) -> Result<Expression, CompileError> {
        let builds = matches!(purpose, Purpose::ApplyConfiguration | Purpose::JsonPatch);
        let dialect = Dialect { usage: if builds { Usage::Mutation } else { Usage::General }, ..self.dialect };
        let root = checked(source, self.variables(purpose != Purpose::Message), dialect)?;
        let wanted = match (purpose, &root.ty) {
            (Purpose::Condition, Type::Bool) | (Purpose::Message | Purpose::AuditAnnotation, Type::String) => {
                return ready(root);
            }
            (Purpose::AuditAnnotation, Type::Null) => return ready(root),
            (Purpose::ApplyConfiguration, ty) if ty.to_string() == "Object" => return ready(root),
            (Purpose::JsonPatch, ty) if ty.to_string() == "list(JSONPatch)" => return ready(root),
            (Purpose::ApplyConfiguration, _) => "Object",
            (Purpose::JsonPatch, _) => "list(JSONPatch)",
            (Purpose::Condition, _) => "bool",
            (Purpose::Message, _) => "string",
            (Purpose::AuditAnnotation, _) => "one of [string null_type]",
        };
        Err(CompileError::new(ErrorKind::Invalid, format!("must evaluate to {wanted} but got {:#}", root.ty)))
    }

    /// What the checker finds in an expression, whatever its type.
    pub fn issues(&mut self, source: &str) -> Option<String> {
        let dialect = self.dialect;
        typed(source, self.variables(true), dialect).err()
    }

    fn variables(&mut self, authorizer: bool) -> &Variables {
        for (name, ty) in [("authorizer", AUTHORIZER), ("authorizer.requestResource", RESOURCE_CHECK)] {
            match authorizer {
                true => self.types.insert(name.into(), Type::Opaque(ty)),
                false => self.types.remove(name),
            };
        }
        &self.types
    }
}

pub(crate) fn checked(source: &str, variables: &Variables, dialect: Dialect) -> Result<Node, CompileError> {
    typed(source, variables, dialect)
        .map_err(|issues| CompileError::new(ErrorKind::Invalid, format!("compilation failed: {issues}")))
}

pub(crate) fn ready(root: Node) -> Result<Expression, CompileError> {
    instantiate(root)
        .map(Expression)
        .map_err(|problem| CompileError::new(ErrorKind::Internal, format!("program {problem}")))
}

/// A variable keeps only as much of its type as JSON could tell.
fn plain(ty: &Type) -> Type {
    match ty {
        Type::Generic(generic @ (Generic::List | Generic::Map), parts) => {
            Type::Generic(*generic, parts.iter().map(plain).collect())
        }
        Type::Generic(..) | Type::Opaque(_) | Type::Object(_) => Type::Dyn,
        scalar => scalar.clone(),
    }
}
