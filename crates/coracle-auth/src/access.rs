//! The question "may this user do that", and who answers it.

use coracle_object::text::quote;
use coracle_object::{GroupResource, Status, User, names};

/// The group that may do anything.
pub const MASTERS: &str = "system:masters";
pub const AUTHENTICATED: &str = "system:authenticated";
pub const NODES_GROUP: &str = "system:nodes";

/// The name of the node whose kubelet a user is.
pub fn node_of(user: &User) -> Option<&str> {
    user.name.strip_prefix("system:node:").filter(|_| user.is_in(NODES_GROUP))
}

pub fn anonymous() -> User {
    User::new("system:anonymous", &["system:unauthenticated"])
}

#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub user: &'a User,
    pub verb: &'a str,
    /// Set for a URL that is no resource, and then `target` is empty.
    pub path: Option<&'a str>,
    pub target: Target<'a>,
}

/// A resource, or one of its objects. Parts that do not apply are empty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Target<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub allowed: bool,
    pub reason: String,
}

impl Access<'_> {
    /// The 403 for this access.
    pub fn refusal(&self, reason: &str) -> Status {
        let Target { group, resource, subresource, namespace, name, .. } = self.target;
        let what = match self.path {
            Some(path) => format!("path {}", quote(path)),
            None => {
                let resource =
                    if subresource.is_empty() { resource.to_owned() } else { format!("{resource}/{subresource}") };
                let scope = match namespace {
                    "" => "at the cluster scope".to_owned(),
                    _ => format!("in the namespace {}", quote(namespace)),
                };
                format!("resource {} in API group {} {scope}", quote(&resource), quote(group))
            }
        };
        let message = format!("User {} cannot {} {what}", quote(&self.user.name), self.verb);
        let message = message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let why = if reason.is_empty() { message } else { format!("{message}: {reason}") };
        Status::forbidden(&GroupResource::new(group, resource), name, why)
    }
}

/// The user that a ServiceAccount is.
pub fn service_account_user(namespace: &str, name: &str) -> User {
    let groups = ["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}"), AUTHENTICATED];
    User::new(&format!("system:serviceaccount:{namespace}:{name}"), &groups)
}

/// The namespace and name of the ServiceAccount that a user name stands for.
pub fn service_account_of(user: &str) -> Option<(&str, &str)> {
    let (namespace, name) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
    (names::dns_label(namespace).is_empty() && names::dns_subdomain(name).is_empty()).then_some((namespace, name))
}
