//! How resources, objects and callers are named.

use std::fmt;

use crate::text::unless_empty;
use crate::{Map, Str, Value, value};

/// A resource, whatever its version: `deployments.apps`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupResource {
    pub group: Str,
    /// The plural, in lower case.
    pub resource: Str,
}

impl GroupResource {
    pub const fn of(group: &'static str, resource: &'static str) -> GroupResource {
        GroupResource { group: Str::from_static_str(group), resource: Str::from_static_str(resource) }
    }

    pub fn new(group: impl Into<Str>, resource: impl Into<Str>) -> GroupResource {
        GroupResource { group: group.into(), resource: resource.into() }
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> GroupResource {
        let (resource, group) = text.split_once('.').unwrap_or((text, ""));
        GroupResource::new(group, resource)
    }
}

impl fmt::Display for GroupResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { f.write_str(&self.resource) } else { write!(f, "{}.{}", self.resource, self.group) }
    }
}

/// An object within its resource: `namespace/name`, or `name`. Keys sort as lists are served.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(Str);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Key {
        let mut text = Str::with_capacity(namespace.len() + usize::from(!namespace.is_empty()) + name.len());
        if !namespace.is_empty() {
            text.push_str(namespace);
            text.push('/');
        }
        text.push_str(name);
        Key(text)
    }

    /// Reads what [`Key::as_str`] gives.
    pub fn parse(text: &str) -> Key {
        Key(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn namespace(&self) -> &str {
        &self.0[..self.slash().unwrap_or(0)]
    }

    pub fn name(&self) -> &str {
        &self.0[self.slash().map_or(0, |slash| slash + 1)..]
    }

    /// `find` is built for long texts.
    fn slash(&self) -> Option<usize> {
        self.0.bytes().position(|byte| byte == b'/')
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Who is asking.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct User {
    pub name: Str,
    pub uid: Str,
    pub groups: Vec<Str>,
    /// Lists of strings.
    pub extra: Map,
}

impl User {
    pub fn new(name: &str, groups: &[&str]) -> User {
        User { name: name.into(), groups: groups.iter().map(|&group| group.into()).collect(), ..User::default() }
    }

    /// As `authentication.v1.UserInfo`.
    pub fn to_value(&self) -> Value {
        value!({
            "username": unless_empty(&self.name),
            "uid": unless_empty(&self.uid),
            "groups": (!self.groups.is_empty()).then(|| self.groups.clone()),
            "extra": (!self.extra.is_empty()).then_some(&self.extra),
        })
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }
}

/// The group and version in an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub fn join_api_version(group: &str, version: &str) -> Str {
    if group.is_empty() { version.into() } else { [group, "/", version].concat().into() }
}
