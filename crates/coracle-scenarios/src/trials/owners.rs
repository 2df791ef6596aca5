//! Each kind that owns others, with the dependents that its controller makes.

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::wait_until;

use super::{POLICIES, Trial};
use crate::objects::{Build as _, claim_spec, config_map, job, object, pod, stateful_set, widget_definition, workload};
use crate::{PATIENCE, Room, Stage};

/// Makes the owner.
type Make = fn(&Room) -> Result<Value>;

const PODS: (&str, &str) = ("/api/v1", "pods");
const CLAIMS: (&str, &str) = ("/api/v1", "persistentvolumeclaims");

/// Each with a resource of which a controller must have made an object, or the trial would show nothing.
const OWNERS: &[(&str, Make, (&str, &str))] = &[
    ("deployment", |room| room.apply(&web("Deployment")), PODS),
    ("replicaset", |room| room.apply(&web("ReplicaSet")), PODS),
    ("replicationcontroller", replication_controller, PODS),
    ("statefulset-retain-retain", |room| room.apply(&stateful_set("db", "Retain", "Retain")), CLAIMS),
    ("statefulset-retain-delete", |room| room.apply(&stateful_set("db", "Retain", "Delete")), CLAIMS),
    ("statefulset-delete-retain", |room| room.apply(&stateful_set("db", "Delete", "Retain")), CLAIMS),
    ("statefulset-delete-delete", |room| room.apply(&stateful_set("db", "Delete", "Delete")), CLAIMS),
    ("daemonset", |room| room.apply(&web("DaemonSet")), ("/apis/apps/v1", "controllerrevisions")),
    ("job", |room| room.apply(&job("once")), PODS),
    ("cronjob", cron_job, PODS),
    ("service", service, ("/apis/discovery.k8s.io/v1", "endpointslices")),
    ("pod", pod_with_ephemeral_claim, CLAIMS),
    ("namespace", namespace, CLAIMS),
    ("crd", definition, PODS),
    ("custom", widget, PODS),
    ("cluster-scoped", cluster_role, PODS),
];

pub(super) fn set_up(stage: &Stage) -> Result<Vec<Trial<'_>>> {
    let mut trials = Vec::new();
    for (name, make, (api, resource)) in OWNERS {
        for policy in POLICIES {
            let room = stage.room(&format!("{name}-{}", policy.to_lowercase()))?;
            let target = make(&room)?;
            let list = format!("{api}/namespaces/{}/{resource}", room.name);
            let has_any = || Ok(!stage.client.get(&list)?.body["items"].items().is_empty());
            ensure!(wait_until(PATIENCE, has_any)?, "{list} stays empty");
            let widgets = ["crd", "custom"].contains(name).then(|| format!("{}.example.com/v1", room.name));
            trials.push(Trial { room, target, policy, earlier: None, widgets });
        }
    }
    Ok(trials)
}

fn labels() -> Value {
    value!({ "app": "web" })
}

fn web(kind: &str) -> Value {
    workload(kind, "web", labels(), "web:1")
}

fn replication_controller(room: &Room) -> Result<Value> {
    room.apply(&web("ReplicationController").with("apiVersion", "v1").with("spec.selector", labels()))
}

/// With a Job as `kubectl create job --from` makes it.
fn cron_job(room: &Room) -> Result<Value> {
    let run = job("nightly-1");
    let spec = value!({ "schedule": "0 0 * * *", "suspend": true, "jobTemplate": { "spec": &run["spec"] } });
    let owner = room.apply(&object("batch/v1", "CronJob", "nightly").with("spec", spec))?;
    room.apply(&run.controlled_by(&owner))?;
    Ok(owner)
}

fn service(room: &Room) -> Result<Value> {
    room.apply(&web("Deployment"))?;
    let spec = value!({ "selector": labels(), "ports": [{ "port": 80 }] });
    room.apply(&object("v1", "Service", "web").with("spec", spec))
}

fn pod_with_ephemeral_claim(room: &Room) -> Result<Value> {
    let volume = value!({ "name": "scratch", "ephemeral": { "volumeClaimTemplate": { "spec": claim_spec() } } });
    room.apply(&pod("worker").with("spec.volumes", value!([volume])))
}

fn namespace(room: &Room) -> Result<Value> {
    service(room)?;
    cron_job(room)?;
    room.apply(&stateful_set("db", "Retain", "Retain"))?;
    room.get(&object("v1", "Namespace", &room.name))
}

/// Gives it a workload, and a ConfigMap that it shares with another owner.
fn with_dependents(room: &Room, owner: Value) -> Result<Value> {
    room.apply(&web("Deployment").controlled_by(&owner))?;
    let keeper = room.apply(&config_map("keeper"))?;
    room.apply(&config_map("shared").owned_by(&owner).owned_by(&keeper))?;
    Ok(owner)
}

fn widget(room: &Room) -> Result<Value> {
    with_dependents(room, room.apply(&object(&room.define_widgets()?, "Widget", "gear"))?)
}

fn definition(room: &Room) -> Result<Value> {
    widget(room)?;
    room.get(&widget_definition(&format!("{}.example.com", room.name)))
}

fn cluster_role(room: &Room) -> Result<Value> {
    with_dependents(room, room.apply(&object("rbac.authorization.k8s.io/v1", "ClusterRole", &room.name))?)
}
