//! An old and a current kubectl, on Deployments whose selectors overlap.

use anyhow::{Result, ensure};

use super::tool::Tool;
use crate::cluster::Cluster;
use crate::install::{self, CURRENT, LEGACY};

/// How one kubectl deletes the Deployment `narrow` under each policy.
struct Deletes {
    background: &'static str,
    foreground: &'static str,
    orphan: &'static str,
}

pub fn kubectl_1_17_manages_overlapping_deployments(cluster: &Cluster) -> Result<()> {
    let deletes = Deletes {
        background: "delete deployment narrow --cascade=true",
        // It has no flag for this.
        foreground: "delete --raw /apis/apps/v1/namespaces/default/deployments/narrow?propagationPolicy=Foreground",
        orphan: "delete deployment narrow --cascade=false",
    };
    manage(&Tool::new(install::kubectl(LEGACY)?, cluster)?, &deletes)
}

pub fn kubectl_1_34_manages_overlapping_deployments(cluster: &Cluster) -> Result<()> {
    let deletes = Deletes {
        background: "delete deployment narrow --cascade=background",
        foreground: "delete deployment narrow --cascade=foreground --timeout=60s",
        orphan: "delete deployment narrow --cascade=orphan",
    };
    manage(&Tool::new(install::kubectl(CURRENT)?, cluster)?, &deletes)
}

fn manage(kubectl: &Tool, deletes: &Deletes) -> Result<()> {
    let roll_out = |name: &str, labels: &str, image: &str| {
        kubectl.write("deployment.yaml", &deployment(name, labels, image))?;
        kubectl.run("apply -f deployment.yaml")?;
        kubectl.prints(&format!("rollout status deployment/{name} --timeout=60s"), &["successfully rolled out"])
    };
    let roll_out_narrow = |image: &str| roll_out("narrow", "{app: web, tier: front}", image);
    let owners = "get replicasets -o jsonpath={.items[*].metadata.ownerReferences[*].name}";
    let images = "get pods -o jsonpath={.items[*].spec.containers[0].image}";
    let wide_pods = || kubectl.run("get pods -l !tier -o jsonpath={.items[*].metadata.uid}");

    roll_out("wide", "{app: web}", "wide:1")?;
    let untouched = wide_pods()?;
    roll_out_narrow("narrow:1")?;
    roll_out_narrow("narrow:2")?;
    kubectl.comes_to(owners, "narrow narrow wide")?;
    kubectl.prints("get deployments", &["READY UP-TO-DATE AVAILABLE", "narrow 2/2 2 2", "wide 2/2 2 2"])?;
    kubectl.prints(
        "describe deployment wide",
        &["2 desired | 2 updated | 2 total", "OldReplicaSets: <none>", "NewReplicaSet: wide-"],
    )?;
    kubectl.prints("rollout history deployment/narrow", &["1 <none> 2 <none>"])?;
    kubectl.comes_to("rollout history deployment/wide", "deployment.apps/wide REVISION CHANGE-CAUSE 1 <none>")?;

    for cascading in [deletes.background, deletes.foreground] {
        roll_out_narrow("narrow:2")?;
        kubectl.run(cascading)?;
        kubectl.comes_to("get deployments -o name", "deployment.apps/wide")?;
        kubectl.comes_to(owners, "wide")?;
        kubectl.comes_to(images, "wide:1 wide:1")?;
    }

    // The wider selector matches the orphan, so its Deployment adopts it as an old revision, and scales it down.
    roll_out_narrow("narrow:2")?;
    kubectl.run(deletes.orphan)?;
    kubectl.comes_to(owners, "wide wide")?;
    kubectl.comes_to(images, "wide:1 wide:1")?;
    ensure!(wide_pods()? == untouched, "the other Deployment's Pods were replaced");
    Ok(())
}

fn deployment(name: &str, labels: &str, image: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}}}
spec:
  replicas: 2
  selector: {{matchLabels: {labels}}}
  template:
    metadata: {{labels: {labels}}}
    spec: {{containers: [{{name: main, image: '{image}'}}]}}
"
    )
}
