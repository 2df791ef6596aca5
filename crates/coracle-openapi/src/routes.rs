//! The paths of a resource, in neither dialect yet.

use coracle_object::join_api_version;

use super::definitions::{Definitions, group_version_kind};
use super::operations::{Operation, Target};
use super::parameters::{self, Parameter};
use super::{Published, custom, discovery};

pub(super) struct Route {
    pub path: String,
    /// Those that all of its operations have.
    pub parameters: Vec<Parameter>,
    pub operations: Vec<Operation>,
}

impl Route {
    fn new(path: String, mut operations: Vec<Operation>) -> Option<Route> {
        let mut shared = operations.first()?.parameters.clone();
        shared.retain(|parameter| operations.iter().all(|operation| operation.parameters.contains(parameter)));
        for operation in &mut operations {
            operation.parameters.retain(|parameter| !shared.contains(parameter));
            operation.parameters.sort();
            operation.parameters.dedup();
        }
        shared.extend(parameters::in_path(&path));
        shared.sort();
        Some(Route { path, parameters: shared, operations })
    }
}

/// The routes of a resource under `root`, which is a path such as `apis/apps/v1`.
pub(super) fn of(root: &str, resource: &Published, definitions: &mut Definitions) -> Vec<Route> {
    let info = &resource.info;
    let is_custom = resource.crd_version.is_set();
    let api_version = join_api_version(&info.group, &info.version);
    let (object, list) = if is_custom {
        custom::define(resource, definitions)
    } else {
        let mut schema = |kind: &str| definitions.types.kind(&api_version, kind).map(|shape| definitions.schema(shape));
        (schema(&info.kind).unwrap_or_default(), schema(&info.list_kind).unwrap_or_default())
    };
    let (scope, namespaced) = if info.namespaced { ("namespaces/{namespace}/", "Namespaced") } else { ("", "") };
    let (group, tag) = discovery::names(&info.group, &info.version);
    let whole = Target {
        types: definitions.types,
        is_custom,
        // Upstream documents a Status for a Namespace, though it answers with the object.
        returns_deleted: resource.returns_deleted && info.kind != "Namespace",
        group: &group,
        tag: &tag,
        noun: format!("{namespaced}{}", info.kind),
        verbs: &info.verbs,
        kind: group_version_kind(&info.group, &info.version, &info.kind),
        object,
        list,
    };

    let collection = format!("{scope}{}", info.plural);
    let mut routes = vec![
        (collection.clone(), whole.operations(&["list", "create", "deletecollection"], definitions)),
        (format!("{collection}/{{name}}"), whole.operations(&["get", "update", "delete", "patch"], definitions)),
        (format!("watch/{collection}"), whole.watch("watchlist", format!("{}List", whole.noun), definitions)),
        (format!("watch/{collection}/{{name}}"), whole.watch("watch", whole.noun.clone(), definitions)),
    ];
    if info.namespaced {
        let everywhere = Target { noun: format!("{}ForAllNamespaces", info.kind), ..whole.clone() };
        let watch = whole.watch("watchlist", format!("{}ListForAllNamespaces", info.kind), definitions);
        routes.push((info.plural.to_string(), everywhere.operations(&["list"], definitions)));
        routes.push((format!("watch/{}", info.plural), watch));
    }
    for subresource in &info.subresources {
        for (below, operations) in whole.subresource(subresource, definitions) {
            routes.push((format!("{collection}/{{name}}/{}{below}", subresource.name), operations));
        }
    }
    routes.into_iter().filter_map(|(path, operations)| Route::new(format!("/{root}/{path}"), operations)).collect()
}
