//! Keeps a Deployment for each Site, and lists the Site in `kube-public`.
//!
//! The Deployment is owned, so the garbage collector removes it. The listing is in another namespace, where
//! ownership cannot reach, so a finalizer does.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::finalizer::{self, Event, finalizer};
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, CustomResource, Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::json;

const MANAGER: &str = "site-operator";
const FINALIZER: &str = "example.com/listing";

#[derive(Clone, Debug, CustomResource, Deserialize, Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Site", namespaced, schema = "disabled")]
struct SiteSpec {
    image: String,
    replicas: Option<i32>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    let client = Client::try_default().await?;
    let retry = |site: Arc<Site>, error: &_, _| {
        eprintln!("{}: {error}", site.name_any());
        Action::requeue(Duration::from_secs(1))
    };
    Controller::new(Api::<Site>::all(client.clone()), watcher::Config::default())
        .owns(Api::<Deployment>::all(client.clone()), watcher::Config::default())
        .run(reconcile, retry, Arc::new(client))
        .for_each(|_| async {})
        .await;
    Ok(())
}

async fn reconcile(site: Arc<Site>, client: Arc<Client>) -> Result<Action, finalizer::Error<kube::Error>> {
    let client = Client::clone(&client);
    let namespace = site.namespace().unwrap_or_default();
    let sites = Api::<Site>::namespaced(client.clone(), &namespace);
    let deployments = Api::<Deployment>::namespaced(client.clone(), &namespace);
    let listings = Api::<ConfigMap>::namespaced(client, "kube-public");
    let listing = format!("{namespace}.{}", site.name_any());
    let apply = PatchParams::apply(MANAGER).force();

    finalizer(&sites, FINALIZER, site, |event| async {
        match event {
            Event::Apply(site) => {
                let entry = json!({
                    "apiVersion": "v1",
                    "kind": "ConfigMap",
                    "metadata": { "name": listing },
                    "data": { "image": site.spec.image },
                });
                listings.patch(&listing, &apply, &Patch::Apply(entry)).await?;
                let deployment = deployments.patch(&site.name_any(), &apply, &Patch::Apply(deployment(&site))).await?;
                let ready = deployment.status.and_then(|status| status.ready_replicas).unwrap_or(0);
                let status = json!({ "observedGeneration": site.metadata.generation, "readyReplicas": ready });
                let patch = Patch::Merge(json!({ "status": status }));
                sites.patch_status(&site.name_any(), &PatchParams::default(), &patch).await?;
            }
            Event::Cleanup(_) => match listings.delete(&listing, &DeleteParams::default()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {}
                deleted => drop(deleted?),
            },
        }
        Ok(Action::await_change())
    })
    .await
}

fn deployment(site: &Site) -> serde_json::Value {
    let labels = json!({ "example.com/site": site.name_any() });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": site.name_any(), "ownerReferences": [site.controller_owner_ref(&())] },
        "spec": {
            "replicas": site.spec.replicas.unwrap_or(1),
            "selector": { "matchLabels": labels },
            "template": {
                "metadata": { "labels": labels },
                "spec": { "containers": [{ "name": "site", "image": site.spec.image }] },
            },
        },
    })
}
