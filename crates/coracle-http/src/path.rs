//! The one grammar of resource URLs:
//! `/api/VERSION | /apis/GROUP/VERSION`, `[/watch]`, `[/namespaces/NS]`, `/RESOURCE[/NAME[/SUBRESOURCE[/…]]]`.

use coracle_auth::Target;
use coracle_object::names;
use coracle_object::selector::FieldSelector;
use http::Method;

use crate::query::Query;

#[derive(Debug, PartialEq)]
pub(crate) struct ResourcePath<'a> {
    /// As authorization sees it: a Namespace is inside itself.
    pub target: Target<'a>,
    /// The URL puts the resource inside a namespace.
    pub is_scoped: bool,
    pub has_tail: bool,
    /// The old spelling of `?watch`.
    is_watch: bool,
}

impl<'a> ResourcePath<'a> {
    pub fn parse(path: &'a str) -> Option<ResourcePath<'a>> {
        let parts: Vec<_> = path.trim_matches('/').split('/').collect();
        let (group, version, rest) = match parts.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] if !group.is_empty() => (*group, *version, rest),
            _ => return None,
        };
        let (is_watch, rest) = match rest {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, rest),
        };
        let (namespace, is_scoped, rest) = match rest {
            ["namespaces", name] | ["namespaces", name, "status" | "finalize", ..] => (*name, false, rest),
            ["namespaces", namespace, rest @ ..] => (*namespace, true, rest),
            _ => ("", false, rest),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default();
        let target = Target { group, version, resource: rest.first()?, name: part(1), subresource: part(2), namespace };
        Some(ResourcePath { target, is_scoped, has_tail: rest.len() > 3, is_watch })
    }

    pub fn verb(&self, method: &Method, query: &Query) -> &'static str {
        let is_named = !self.target.name.is_empty();
        match *method {
            _ if self.is_watch => "watch",
            Method::GET | Method::HEAD if is_named => "get",
            Method::GET | Method::HEAD if query.flag("watch") == Some(true) => "watch",
            Method::GET | Method::HEAD => "list",
            Method::POST => "create",
            Method::PUT => "update",
            Method::PATCH => "patch",
            Method::DELETE if is_named => "delete",
            Method::DELETE => "deletecollection",
            _ => "",
        }
    }

    /// The one object that a list or watch selects, so that a rule for that name can allow it.
    pub fn selected_name(&self, verb: &str, query: &Query) -> Option<String> {
        if !matches!(verb, "list" | "watch") || !self.target.name.is_empty() {
            return None;
        }
        let selector: FieldSelector = query.text("fieldSelector").parse().ok()?;
        selector.pinned("metadata.name").filter(|name| names::path_segment(name).is_empty()).map(str::to_owned)
    }
}

/// The node whose objects a request on a collection selects, so that its kubelet can be allowed them.
pub(crate) fn selected_node(verb: &str, query: &Query) -> Option<String> {
    matches!(verb, "list" | "watch" | "deletecollection")
        .then(|| FieldSelector::node_in(query.text("fieldSelector")))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_is_told_from_what_is_inside_it() {
        let parts = |path| {
            let ResourcePath { target, is_scoped, .. } = ResourcePath::parse(path).unwrap();
            (target.resource, target.name, target.subresource, is_scoped)
        };
        assert_eq!(parts("/api/v1/namespaces/a/finalize"), ("namespaces", "a", "finalize", false));
        assert_eq!(parts("/api/v1/namespaces/a/pods/"), ("pods", "", "", true));
        assert_eq!(parts("/apis/apps/v1/watch/namespaces/a/deployments/b"), ("deployments", "b", "", true));
        assert_eq!(ResourcePath::parse("/apis/apps/v1"), None);
    }
}
