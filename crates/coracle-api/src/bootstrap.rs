//! The objects that a cluster has from its first moment.

use coracle_kinds::{SYSTEM_PRIORITIES, initial_objects};
use coracle_object::resources::PRIORITY_CLASSES;
use coracle_object::well_known::AUTOMANAGED;
use coracle_object::{GroupResource, Status, Value, value};
use futures_util::future::{try_join, try_join_all};

use crate::access::default_policy;
use crate::{Api, services};

const NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Creates those of the system's objects that are missing, all at once so that they share an fsync.
/// The `kubernetes` Service is to lead to `port`.
pub async fn bootstrap(api: &Api, port: u16) -> Result<(), Status> {
    let namespaces =
        NAMESPACES.map(|name| (GroupResource::of("", "namespaces"), value!({ "metadata": { "name": name } })));
    let classes = SYSTEM_PRIORITIES.map(|(name, priority, description)| {
        let class = value!({ "metadata": { "name": name }, "value": priority, "description": description });
        (PRIORITY_CLASSES.clone(), class)
    });
    let is_served = |group: &str, version: &str| {
        api.built_in.resources().iter().any(|resource| resource.info.group == group && resource.info.version == version)
    };
    let wanted = namespaces.into_iter().chain(classes).chain(initial_objects(is_served));
    try_join_all(wanted.map(|(resource, object)| async move { ensure(api, &resource, object).await })).await?;
    // An earlier start may have been of another release, or have had other APIs switched on.
    for (resource, object) in initial_objects(|group, version| !is_served(group, version)) {
        let stored = api.stored(&resource, "", object.meta().name());
        if stored.is_some_and(|stored| stored.value.meta().label(AUTOMANAGED) == Some("onstart")) {
            match api.delete_admitted(&api.own_request(&resource, "", object.meta().name())?, &Default::default()).await
            {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
    }
    try_join(services::start(api, port), default_policy::restore(api)).await.map(drop)
}

/// Creates an object unless one has its name.
pub(crate) async fn ensure(api: &Api, resource: &GroupResource, object: Value) -> Result<(), Status> {
    let meta = object.meta();
    if api.stored(resource, meta.namespace(), meta.name()).is_some() {
        return Ok(());
    }
    let mut request = api.own_request(resource, meta.namespace(), "")?;
    if &*resource.group == "flowcontrol.apiserver.k8s.io" {
        request = request.managed_by("api-priority-and-fairness-config-producer-v1");
    }
    match api.create(&request, object).await {
        Err(error) if !error.is_already_exists() => Err(error),
        _ => Ok(()),
    }
}
