//! What a fault knows of a request.

use std::fmt;
use std::sync::Arc;

use coracle_api::{Request, Resource};
use coracle_object::selector::FieldSelector;
use coracle_object::{Str, wildcard};

use super::Spec;
use crate::call::Call;

pub(crate) struct Subject {
    user: Str,
    verb: Str,
    resource: Arc<Resource>,
    subresource: Str,
    namespace: Str,
    pub(super) name: Str,
}

impl Subject {
    pub fn of(call: &Call, request: &Request, verb: &str) -> Subject {
        let selected =
            || call.query.text("fieldSelector").parse::<FieldSelector>().ok()?.pinned("metadata.name").map(Str::from);
        Subject {
            user: request.user.name.clone(),
            verb: verb.into(),
            resource: request.resource.clone(),
            subresource: request.subresource.clone(),
            namespace: request.namespace.clone(),
            name: if request.name.is_empty() { selected().unwrap_or_default() } else { request.name.clone() },
        }
    }

    pub(super) fn is_matched_by(&self, spec: &Spec) -> bool {
        let admits = |patterns: &[Str], text: &str| {
            patterns.is_empty() || patterns.iter().any(|pattern| wildcard::matches(pattern, text))
        };
        (!spec.verbs.is_empty() || spec.kind.usual_verbs().contains(&self.verb.as_str()))
            && admits(&spec.verbs, &self.verb)
            && admits(&spec.users, &self.user)
            && admits(&spec.namespaces, &self.namespace)
            && admits(&spec.names, &self.name)
            && (spec.resources.is_empty() || spec.resources.iter().any(|pattern| self.is_on(pattern)))
    }

    fn is_on(&self, pattern: &str) -> bool {
        let part = pattern.split_once('/').map(|(_, part)| part);
        names_resource(pattern, &self.resource) && part.is_none_or(|part| wildcard::matches(part, &self.subresource))
    }
}

/// Whether `NAME[.GROUP][/SUBRESOURCE]` calls a resource by any name that kubectl takes for it.
pub fn names_resource(pattern: &str, resource: &Resource) -> bool {
    let (info, pattern) = (&resource.info, pattern.split('/').next().unwrap_or_default().to_lowercase());
    let (name, group) = pattern.split_once('.').unwrap_or((&pattern, "*"));
    let mut names = [&info.plural, &info.singular, &info.kind].into_iter().chain(&info.short_names);
    wildcard::matches(group, &info.group)
        && (wildcard::matches(name, &info.plural) || names.any(|known| known.eq_ignore_ascii_case(name)))
}

/// Its kind of request. Namespaces and names are left out, since tests often make those up at random.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}/{}", self.user, self.verb, self.resource.name, self.subresource)
    }
}
