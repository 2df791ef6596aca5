//! The paths that describe the server and not a resource, and the names that groups go by.

use coracle_schema::Shape;

use super::definitions::Definitions;
use super::operations::{BUILT_IN, MediaTypes, Operation};
use super::routes::Route;

const ISSUER: &str = ".well-known/openid-configuration";
const KEYS: &str = "openid/v1/jwks";
const JSON: MediaTypes = &["application/json"];

/// The documents that are there whatever is served.
pub(super) const FIXED: [&str; 5] = [ISSUER, KEYS, "api", "apis", "version"];

/// The route at the root of a document.
pub(super) fn route(path: &str, definitions: &mut Definitions) -> Route {
    let get = |id: &str, tag: &str, consumes, produces, reply| Operation {
        method: "get",
        id: format!("get{id}"),
        tag: tag.into(),
        consumes,
        produces,
        codes: &["200"],
        reply,
        ..Operation::default()
    };
    let text = definitions.schema(&Shape::String);
    let mut listing = |(group, tag): (String, String), id: &str, reply: &str| {
        get(&(group + id), &tag, BUILT_IN, BUILT_IN, definitions.built_in(reply))
    };
    let operation = match path.split('/').collect::<Vec<_>>()[..] {
        ["api"] => listing(names("", ""), "APIVersions", "meta.v1.APIVersions"),
        ["apis"] => listing((String::new(), "apis".into()), "APIVersions", "meta.v1.APIGroupList"),
        ["api", version] => listing(names("", version), "APIResources", "meta.v1.APIResourceList"),
        ["apis", group] => listing(names(group, ""), "APIGroup", "meta.v1.APIGroup"),
        ["apis", group, version] => listing(names(group, version), "APIResources", "meta.v1.APIResourceList"),
        _ if path == ISSUER => get("ServiceAccountIssuerOpenIDConfiguration", "WellKnown", &[], JSON, text),
        _ if path == KEYS => {
            get("ServiceAccountIssuerOpenIDKeyset", "openid", &[], &["application/jwk-set+json"], text)
        }
        _ => get("CodeVersion", "version", JSON, JSON, definitions.built_in("pkg.version.Info")),
    };
    Route { path: format!("/{path}/"), parameters: Vec::new(), operations: vec![operation] }
}

/// A group version in an operation's id and as its tag: `RbacAuthorizationV1` and `rbacAuthorization_v1`.
pub(super) fn names(group: &str, version: &str) -> (String, String) {
    let group = if group.is_empty() { "core" } else { group.trim_end_matches(".k8s.io") };
    let mut words = group.split(['.', '-']);
    let camel = words.next().unwrap_or_default().to_owned() + &words.map(capitalised).collect::<String>();
    let tag = if version.is_empty() { camel.clone() } else { format!("{camel}_{version}") };
    (capitalised(&camel) + &capitalised(version), tag)
}

pub(super) fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
