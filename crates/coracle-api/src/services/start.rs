//! What Services need when a server starts.

use coracle_object::resources::{SERVICE_CIDRS, SERVICES};
use coracle_object::{Status, Value, value};
use futures_util::future::{join_all, try_join_all};

use super::holding::{Holding, holdings};
use crate::bootstrap::ensure;
use crate::{Api, Patch};

/// Mends the allocations, and points the `kubernetes` Service at `port`. The system's namespaces must exist.
pub(crate) async fn start(api: &Api, port: u16) -> Result<(), Status> {
    ensure_default_range(api).await?;
    mend_allocations(api).await?;
    let ports = value!([{ "name": "https", "port": 443, "protocol": "TCP", "targetPort": i64::from(port) }]);
    if api.stored(&SERVICES, "default", "kubernetes").is_some() {
        let request = api.own_request(&SERVICES, "default", "kubernetes")?;
        return match api.patch(&request, &Patch::Merge(value!({ "spec": { "ports": ports } }).into())).await {
            // A full etcd is emptied through a server, so one must be able to start on it. A dump may hold anything.
            Err(refusal) if api.store.is_shared() || api.settings.original.is_some() => {
                tracing::warn!(%refusal, "the kubernetes Service keeps its old port");
                Ok(())
            }
            outcome => outcome.map(drop),
        };
    }
    // A crash between the two writes of an earlier start must not keep this one from starting.
    let (name, address) = (coracle_object::Key::new("default", "kubernetes"), api.settings.service_range.first_host());
    Holding::Address(address).release(api, &name).await;
    let service = value!({
        "metadata": {
            "name": name.name(),
            "namespace": name.namespace(),
            "labels": { "component": "apiserver", "provider": "kubernetes" },
        },
        "spec": { "clusterIP": address.to_string(), "ipFamilyPolicy": "SingleStack", "ports": ports },
    });
    match ensure(api, &SERVICES, service).await {
        // Another server is creating it.
        Err(refusal) if refusal.reason == "Invalid" && Holding::Address(address).is_reserved_for(api, &name) => {}
        // Someone deleted the Service and took its address or its range, which is no reason not to start.
        Err(refusal) if refusal.reason == "Invalid" => tracing::warn!(%refusal, "there is no kubernetes Service"),
        outcome => outcome?,
    }
    // Servers that start together may have taken each other's record of the address for a leftover.
    mend_allocations(api).await
}

/// Creates the ServiceCIDR `kubernetes`, or adds the second family to it.
async fn ensure_default_range(api: &Api) -> Result<(), Status> {
    let blocks: Value = api.settings.service_range.blocks().map(|block| block.to_string()).collect();
    let range = value!({ "metadata": { "name": "kubernetes" }, "spec": { "cidrs": &blocks } });
    let stored = api.stored(&SERVICE_CIDRS, "", "kubernetes");
    if stored.is_some_and(|stored| stored.value.at("spec.cidrs").items().len() < blocks.items().len()) {
        let request = api.own_request(&SERVICE_CIDRS, "", "kubernetes")?;
        return api.patch(&request, &Patch::Merge(range.into())).await.map(drop);
    }
    ensure(api, &SERVICE_CIDRS, range).await
}

/// Frees what no Service holds, and records again what one holds without a record.
async fn mend_allocations(api: &Api) -> Result<(), Status> {
    join_all(Holding::all(api).into_iter().map(|holding| holding.release_if_abandoned(api))).await;
    let mut missing = Vec::new();
    for service in api.store.collection(&SERVICES).all("") {
        let unrecorded = holdings(&service.value).into_iter().filter(|holding| holding.record(api).is_none());
        missing.extend(unrecorded.map(|holding| (holding, service.meta().key())));
    }
    try_join_all(missing.iter().map(|(holding, holder)| holding.reserve(api, holder))).await.map(drop)
}
