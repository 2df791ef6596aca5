//! The names and wildcards by which an EncryptionConfiguration picks resources.

use std::collections::BTreeSet;

use coracle_object::GroupResource;

pub(super) fn covers(pattern: &GroupResource, resource: &GroupResource) -> bool {
    (pattern.group == "*" || pattern.group == resource.group)
        && (pattern.resource == "*" || pattern.resource == resource.resource)
}

pub(super) fn masks(pattern: &GroupResource, other: &GroupResource) -> bool {
    pattern.resource == "*" && covers(pattern, other)
}

/// As the file spells it.
pub(super) fn spelling(pattern: &GroupResource) -> String {
    if pattern.resource == "*" { format!("*.{}", pattern.group) } else { pattern.to_string() }
}

pub(super) fn problem_of_name(name: &str) -> Option<&'static str> {
    let GroupResource { group, resource } = GroupResource::parse(name);
    Some(match name {
        _ if name != name.to_lowercase() => "resource name should not contain capital letters",
        "apiserveripinfo" | "serviceipallocations" | "servicenodeportallocations" => {
            "resources which do not have REST API/s cannot be encrypted"
        }
        "*" => "use '*.' to encrypt all the resources from core API group or *.* to encrypt all resources",
        _ if group == "events.k8s.io" => {
            "'*.events.k8s.io' objects are stored using the 'events' API group in etcd. Use 'events' instead in the \
             config file"
        }
        _ if group == "extensions" => "'extensions' group has been removed and cannot be used for encryption",
        _ if group == "*" && resource != "*" => "encrypting the same resource across groups is not supported",
        _ => return None,
    })
}

pub(super) fn problem_of_list(list: &[GroupResource]) -> Option<&'static str> {
    if list.iter().collect::<BTreeSet<_>>().len() < list.len() {
        return Some("the same resource cannot be specified multiple times");
    }
    list.iter().any(|one| list.iter().any(|other| one != other && masks(one, other))).then_some(
        "using overlapping resources such as 'secrets' and '*.' in the same resource list is not allowed as they will \
         be masked",
    )
}
