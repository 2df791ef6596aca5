//! What Services need when a server starts.

use coracle_object::resources::{SERVICE_RANGES, SERVICES};
use coracle_object::{Status, Value, value};
use futures_util::future::{join_all, try_join_all};

use super::holding::{Holding, holdings};
use crate::{Api, Patch};

impl Api {
    /// Mends the allocations, and points the `kubernetes` Service at `port`. The system's namespaces must exist.
    pub(crate) async fn start_services(&self, port: u16) -> Result<(), Status> {
        self.ensure_default_range().await?;
        self.mend_allocations().await?;
        let ports = value!([{ "name": "https", "port": 443, "protocol": "TCP", "targetPort": i64::from(port) }]);
        if self.stored(&SERVICES, "default", "kubernetes").is_some() {
            let request = self.own_request(&SERVICES, "default", "kubernetes")?;
            return match self.patch(&request, &Patch::Merge(value!({ "spec": { "ports": ports } }).into())).await {
                // A full etcd is emptied through a server, so one must be able to start on it.
                Err(refusal) if self.store.is_shared() => {
                    tracing::warn!(%refusal, "the kubernetes Service keeps its old port");
                    Ok(())
                }
                outcome => outcome.map(drop),
            };
        }
        // A crash between the two writes of an earlier start must not keep this one from starting.
        let (name, address) =
            (coracle_object::Key::new("default", "kubernetes"), self.settings.service_range.first_host());
        Holding::Address(address).release(self, &name).await;
        let service = value!({
            "metadata": {
                "name": name.name(),
                "namespace": name.namespace(),
                "labels": { "component": "apiserver", "provider": "kubernetes" },
            },
            "spec": { "clusterIP": address.to_string(), "ipFamilyPolicy": "SingleStack", "ports": ports },
        });
        match self.ensure(&SERVICES, service).await {
            // Another server is creating it.
            Err(refusal) if refusal.reason == "Invalid" && Holding::Address(address).is_reserved_for(self, &name) => {}
            // Someone deleted the Service and took its address or its range, which is no reason not to start.
            Err(refusal) if refusal.reason == "Invalid" => tracing::warn!(%refusal, "there is no kubernetes Service"),
            outcome => outcome?,
        }
        // Servers that start together may have taken each other's record of the address for a leftover.
        self.mend_allocations().await
    }

    /// Creates the ServiceCIDR `kubernetes`, or adds the second family to it.
    async fn ensure_default_range(&self) -> Result<(), Status> {
        let blocks: Value = self.settings.service_range.blocks().map(|block| block.to_string()).collect();
        let range = value!({ "metadata": { "name": "kubernetes" }, "spec": { "cidrs": &blocks } });
        let stored = self.stored(&SERVICE_RANGES, "", "kubernetes");
        if stored.is_some_and(|stored| stored.value.at("spec.cidrs").items().len() < blocks.items().len()) {
            let request = self.own_request(&SERVICE_RANGES, "", "kubernetes")?;
            return self.patch(&request, &Patch::Merge(range.into())).await.map(drop);
        }
        self.ensure(&SERVICE_RANGES, range).await
    }

    /// Frees what no Service holds, and records again what one holds without a record.
    async fn mend_allocations(&self) -> Result<(), Status> {
        join_all(Holding::all(self).into_iter().map(|holding| holding.release_if_abandoned(self))).await;
        let mut missing = Vec::new();
        for service in self.store.collection(&SERVICES).all("") {
            let unrecorded = holdings(&service.value).into_iter().filter(|holding| holding.record(self).is_none());
            missing.extend(unrecorded.map(|holding| (holding, service.meta().key())));
        }
        try_join_all(missing.iter().map(|(holding, holder)| holding.reserve(self, holder))).await.map(drop)
    }
}
