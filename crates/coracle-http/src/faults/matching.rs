//! Which requests a fault is for.

use coracle_api::Resource;
use coracle_object::{Str, wildcard};

use super::Spec;
use crate::intercept::Attempt;

impl Spec {
    pub fn matches(&self, attempt: &Attempt) -> bool {
        let admits = |patterns: &[Str], text: &str| {
            patterns.is_empty() || patterns.iter().any(|pattern| wildcard::matches(pattern, text))
        };
        (!self.verbs.is_empty() || self.kind.usual_verbs().contains(&attempt.verb.as_str()))
            && admits(&self.verbs, &attempt.verb)
            && admits(&self.users, &attempt.user)
            && admits(&self.namespaces, &attempt.namespace)
            && admits(&self.names, &attempt.name)
            && (self.resources.is_empty() || self.resources.iter().any(|pattern| is_on(attempt, pattern)))
    }
}

fn is_on(attempt: &Attempt, pattern: &str) -> bool {
    let part = pattern.split_once('/').map(|(_, part)| part);
    names_resource(pattern, &attempt.resource) && part.is_none_or(|part| wildcard::matches(part, &attempt.subresource))
}

/// Whether `NAME[.GROUP][/SUBRESOURCE]` calls a resource by any name that kubectl takes for it.
pub fn names_resource(pattern: &str, resource: &Resource) -> bool {
    let (info, pattern) = (&resource.info, pattern.split('/').next().unwrap_or_default().to_lowercase());
    let (name, group) = pattern.split_once('.').unwrap_or((&pattern, "*"));
    let mut names = [&info.plural, &info.singular, &info.kind].into_iter().chain(&info.short_names);
    wildcard::matches(group, &info.group)
        && (wildcard::matches(name, &info.plural) || names.any(|known| known.eq_ignore_ascii_case(name)))
}

/// Namespaces and names are left out, since tests often make those up at random.
pub(super) fn kind_of_request(attempt: &Attempt) -> String {
    format!("{} {} {}/{}", attempt.user, attempt.verb, attempt.resource.name, attempt.subresource)
}
