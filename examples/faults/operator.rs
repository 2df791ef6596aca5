//! An operator that runs one Job for each backup that is asked for. A request is a ConfigMap with a label.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::serde_json::{self, json};
use kube::api::{ListParams, Patch};
use kube::{Api, Client, ResourceExt};

pub const REQUEST: &str = "example.com/backup";
const STARTED: &str = "example.com/started";

#[derive(Clone, Copy, Debug)]
pub enum Naming {
    /// The bug: the server makes the Job's name up. If the reply is lost, nothing says that the Job exists.
    Generated,
    /// The cure: the name follows from the request, so a second attempt meets the first.
    Derived,
}

/// Reconciles every request, and tries again after a refusal, as every operator does.
pub async fn run(client: &Client, naming: Naming) -> kube::Result<()> {
    let requests = Api::<ConfigMap>::default_namespaced(client.clone());
    loop {
        let waiting = requests.list(&ListParams::default().labels(&format!("{REQUEST},!{STARTED}"))).await?;
        if waiting.items.is_empty() {
            return Ok(());
        }
        for request in waiting {
            match reconcile(client, &request, naming).await {
                Err(kube::Error::Api(status)) => println!("  {}: {}, trying again", request.name_any(), status.reason),
                outcome => outcome?,
            }
        }
    }
}

async fn reconcile(client: &Client, request: &ConfigMap, naming: Naming) -> kube::Result<()> {
    let name = request.name_any();
    let mut job = backup_job(&name);
    match naming {
        Naming::Generated => job.metadata.generate_name = Some(format!("{name}-")),
        Naming::Derived => job.metadata.name = Some(name.clone()),
    }
    match Api::<Job>::default_namespaced(client.clone()).create(&Default::default(), &job).await {
        Err(kube::Error::Api(status)) if status.reason == "AlreadyExists" => {}
        created => drop(created?),
    }
    let started = Patch::Merge(json!({ "metadata": { "labels": { STARTED: "true" } } }));
    Api::<ConfigMap>::default_namespaced(client.clone()).patch(&name, &Default::default(), &started).await.map(drop)
}

fn backup_job(request: &str) -> Job {
    let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "backup", "image": "backup:1" }] });
    let job = json!({ "metadata": { "labels": { REQUEST: request } }, "spec": { "template": { "spec": pod } } });
    serde_json::from_value(job).expect("it has the shape of a Job")
}
