//! Simulated nodes from a file, as kubectl works with them.

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::Coracle;
use crate::shell;

const READY: &str = "get deployment web -o jsonpath={.status.readyReplicas}";

pub fn kubectl_drains_a_node_as_far_as_a_budget_allows(coracle: &Coracle) -> Result<()> {
    let file = format!("--nodes-file={}", shell::root().join("examples/nodes.yaml").display());
    let cluster = coracle.start(&["--ephemeral", &file])?;
    let kubectl = Tool::kubectl(&cluster)?;
    kubectl.prints("get nodes -L topology.kubernetes.io/zone -l !accelerator", &["general-6 Ready", "east-c"])?;
    kubectl.run("create deployment web --image=nginx --replicas=12")?;
    kubectl.comes_to(READY, "12")?;
    let on = |node| format!("get pods --field-selector spec.nodeName={node} -o jsonpath={{..labels.app}}");
    kubectl.comes_to(&on("general-1"), "web web")?;

    kubectl.run("create poddisruptionbudget web --selector=app=web --min-available=12")?;
    kubectl.comes_to("get poddisruptionbudget web -o jsonpath={.status.currentHealthy}", "12")?;
    kubectl.fails_with("drain general-1 --timeout=1s", &["would violate the pod's disruption budget"])?;
    kubectl.run("delete poddisruptionbudget web")?;
    kubectl.prints("drain general-1 --timeout=60s", &["evicted", "node/general-1 drained"])?;
    kubectl.comes_to(READY, "12")?;
    ["general-1", "gpu-1"].into_iter().try_for_each(|node| kubectl.comes_to(&on(node), ""))?;

    kubectl.prints("get node general-1", &["Ready,SchedulingDisabled"])?;
    kubectl.run("uncordon general-1")?;
    kubectl.comes_to("get node general-1 -o jsonpath={.spec.taints}", "")?;
    kubectl.run("scale deployment web --replicas=13")?;
    kubectl.comes_to(&on("general-1"), "web")
}
