//! Asking what a user may do.

use std::sync::Arc;

use coracle_object::{Str, User, names};

use super::ONE;
use crate::cost::Cost;
use crate::eval::{Error, Outcome};
use crate::value::Val::{self, Text};

pub(crate) const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
pub(super) const PATH_CHECK: &str = "kubernetes.authorization.PathCheck";
pub(super) const GROUP_CHECK: &str = "kubernetes.authorization.GroupCheck";
pub(crate) const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";

/// Answers `authorizer.…check(verb)`.
pub trait Authorizer: Sync {
    fn check(&self, access: &Access) -> Decision;
}

/// What an expression asks about: a path, or else a resource.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub user: User,
    pub verb: Str,
    pub path: Option<Str>,
    pub group: Str,
    pub resource: Str,
    pub subresource: Str,
    pub namespace: Str,
    pub name: Str,
    pub field_selector: Str,
    pub label_selector: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    pub allowed: bool,
    pub reason: String,
    /// Why no decision could be made.
    pub error: Option<String>,
}

/// A check that is being put together. Its type says how far it has come.
#[derive(Clone)]
pub(crate) struct Question {
    pub type_name: &'static str,

    pub access: Access,
}

functions! {
    "Authorizer.path(string) Path", ONE, [asked, Text(path)] =>
        refine(asked, PATH_CHECK, filled(path, "path").map(|path| |access: &mut Access| access.path = Some(path))?)?;
    "Authorizer.group(string) Group", ONE, [asked, Text(group)] => refine(asked, GROUP_CHECK, |a| a.group = group.clone())?;
    "Authorizer.serviceAccount(string, string) Authorizer", ONE, [asked, Text(namespace), Text(name)] =>
        refine(asked, AUTHORIZER, service_account(namespace, name).map(|user| |access: &mut Access| access.user = user)?)?;
    "Group.resource(string) Resource", ONE, [asked, Text(resource)] =>
        refine(asked, RESOURCE_CHECK, filled(resource, "resource").map(|name| |access: &mut Access| access.resource = name)?)?;
    "Resource.subresource(string) Resource", ONE, [asked, Text(name)] =>
        refine(asked, RESOURCE_CHECK, |access| access.subresource = name.clone())?;
    "Resource.namespace(string) Resource", ONE, [asked, Text(name)] =>
        refine(asked, RESOURCE_CHECK, |access| access.namespace = name.clone())?;
    "Resource.name(string) Resource", ONE, [asked, Text(name)] =>
        refine(asked, RESOURCE_CHECK, |access| access.name = name.clone())?;
    "Resource.fieldSelector(string) Resource", Cost::Selector, [asked, Text(selector)] =>
        refine(asked, RESOURCE_CHECK, |access| access.field_selector = selector.clone())?;
    "Resource.labelSelector(string) Resource", Cost::Selector, [asked, Text(selector)] =>
        refine(asked, RESOURCE_CHECK, |access| access.label_selector = selector.clone())?;
    // This completes the question, and the evaluator puts it to the authorizer.
    "{Path|Resource} $.check(string) Decision", Cost::Fixed(350_000), [asked, Text(verb)] =>
        refine(asked, RESOURCE_CHECK, |access| access.verb = verb.clone())?;
    "Decision.allowed() bool", ONE, [Val::Decision(decision)] => decision.allowed;
    "Decision.reason() string", ONE, [Val::Decision(decision)] => decision.reason.as_str();
    "Decision.errored() bool", ONE, [Val::Decision(decision)] => decision.error.is_some();
    "Decision.error() string", ONE, [Val::Decision(decision)] => decision.error.as_deref().unwrap_or_default();
}

fn refine(asked: &Val, type_name: &'static str, change: impl FnOnce(&mut Access)) -> Outcome {
    let Val::Question(asked) = asked else { return Err(Error::NoOverload) };
    let mut question = Question { type_name, ..Question::clone(asked) };
    change(&mut question.access);
    Ok(Val::Question(Arc::new(question)))
}

fn filled(text: &Str, what: &str) -> Result<Str, Error> {
    if text.trim().is_empty() { Err(format!("{what} must not be empty").into()) } else { Ok(text.clone()) }
}

fn service_account(namespace: &str, name: &str) -> Result<User, Error> {
    if !names::dns_subdomain(name).is_empty() {
        return Err("Invalid service account name".into());
    }
    if !names::dns_label(namespace).is_empty() {
        return Err("Invalid service account namespace".into());
    }
    let groups = ["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
    Ok(User::new(&format!("system:serviceaccount:{namespace}:{name}"), &groups))
}
