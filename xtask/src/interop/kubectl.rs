//! kubectl in daily use.

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::Cluster;
use crate::shell;

const WEB: &str = "examples/web.yaml";
const ROLLED_OUT: &str = "rollout status deployment/web --timeout=60s";
const IMAGES: &str = "get pods -o jsonpath={.items[*].spec.containers[*].image}";

fn with_web(cluster: &Cluster) -> Result<Tool> {
    let kubectl = Tool::kubectl(cluster)?;
    kubectl.write("web.yaml", &shell::read(WEB)?)?;
    Ok(kubectl)
}

pub fn a_deployment_is_rolled_out_changed_and_deleted(cluster: &Cluster) -> Result<()> {
    let kubectl = with_web(cluster)?;
    kubectl.prints("apply -f web.yaml", &["deployment.apps/web created", "service/web created"])?;
    kubectl.prints(ROLLED_OUT, &["successfully rolled out"])?;
    let node = kubectl.run("get pods -o jsonpath={.items[0].spec.nodeName}")?;
    let columns = "NAME READY STATUS RESTARTS AGE IP NODE NOMINATED NODE READINESS GATES";
    kubectl.prints("get pods -o wide", &[columns, "1/1 Running 0", &format!(" {node} <none> <none>")])?;

    kubectl.prints("set image deployment/web web=nginx:1.28", &["image updated"])?;
    kubectl.run(ROLLED_OUT)?;
    kubectl.comes_to(IMAGES, "nginx:1.28 nginx:1.28 nginx:1.28")?;
    kubectl.prints("rollout undo deployment/web", &["rolled back"])?;
    kubectl.run(ROLLED_OUT)?;
    kubectl.comes_to(IMAGES, "nginx:1.27 nginx:1.27 nginx:1.27")?;
    kubectl.prints("rollout history deployment/web", &["2 <none> 3 <none>"])?;

    kubectl.prints("scale deployment/web --replicas=5", &["scaled"])?;
    kubectl.run(ROLLED_OUT)?;
    kubectl
        .prints("describe deployment web", &["5 desired | 5 updated | 5 total | 5 available", "ScalingReplicaSet"])?;
    kubectl.prints("describe pods", &["Status: Running", "Controlled By: ReplicaSet/web-", "Scheduled"])?;
    kubectl.prints("describe nodes", &["Non-terminated Pods", "100m"])?;
    kubectl.prints("explain pod.spec", &["FIELD: spec <PodSpec>", "containers <[]Container> -required-"])?;
    kubectl.prints("create configmap settings --from-literal=color=blue", &["configmap/settings created"])?;
    kubectl.prints("get configmap settings -o yaml", &["color: blue"])?;

    kubectl.prints("delete -f web.yaml", &[r#"deployment.apps "web" deleted"#])?;
    kubectl.comes_to("get deployments,replicasets,pods -o name", "")
}

pub fn apply_and_diff_follow_the_file(cluster: &Cluster) -> Result<()> {
    let kubectl = with_web(cluster)?;
    kubectl.run("apply -f web.yaml")?;
    kubectl.prints("apply -f web.yaml", &["deployment.apps/web unchanged", "service/web unchanged"])?;
    kubectl.run(ROLLED_OUT)?;
    kubectl.run("diff -f web.yaml")?;

    kubectl.write("web.yaml", &shell::read(WEB)?.replace("containerPort: 80", "containerPort: 8080"))?;
    kubectl.fails_with("diff -f web.yaml", &["- - containerPort: 80 + - containerPort: 8080"])?;
    kubectl.prints("apply -f web.yaml --dry-run=server", &["deployment.apps/web configured (server dry run)"])?;
    let ports = "get deployment web -o jsonpath={.spec.template.spec.containers[0].ports[*].containerPort}";
    kubectl.comes_to(ports, "80")?;
    // The old port goes only if the server's OpenAPI told kubectl how the list merges.
    kubectl.prints("apply -f web.yaml", &["deployment.apps/web configured"])?;
    kubectl.comes_to(ports, "8080")?;

    kubectl.write("web.yaml", &shell::read(WEB)?.replace("replicas:", "replicass:"))?;
    kubectl.fails_with("apply -f web.yaml", &[r#"unknown field "spec.replicass""#])
}

pub fn server_side_apply_takes_over_and_reports_conflicts(cluster: &Cluster) -> Result<()> {
    let kubectl = with_web(cluster)?;
    let replicas = "get deployment web -o jsonpath={.spec.replicas}";
    kubectl.run("apply -f web.yaml")?;
    kubectl.write("web.yaml", &shell::read(WEB)?.replace("replicas: 3", "replicas: 2"))?;
    kubectl.prints("apply --server-side -f web.yaml", &["deployment.apps/web serverside-applied"])?;
    kubectl.comes_to(replicas, "2")?;
    kubectl.comes_to(
        "get service web -o jsonpath={.metadata.managedFields[?(@.operation=='Apply')].manager}",
        "kubectl-last-applied kubectl",
    )?;

    kubectl.write("web.yaml", &shell::read(WEB)?)?;
    let as_robot = "apply --server-side --field-manager=robot -f web.yaml";
    kubectl.fails_with(as_robot, &[r#"Apply failed with 1 conflict: conflict with "kubectl": .spec.replicas"#])?;
    kubectl.run(&format!("{as_robot} --force-conflicts"))?;
    kubectl.comes_to(replicas, "3")?;
    kubectl.run(ROLLED_OUT)?;
    kubectl.run("diff --server-side --field-manager=robot -f web.yaml").map(drop)
}

/// For a List, kubectl validates by itself, against OpenAPI v2 in protobuf.
pub fn a_list_is_validated_and_applied(cluster: &Cluster) -> Result<()> {
    let kubectl = Tool::kubectl(cluster)?;
    let list = "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {}}]";
    kubectl.write("list.yaml", &list.replace("data: {}", "date: {}"))?;
    kubectl.fails_with("apply -f list.yaml", &[r#"unknown field "date" in io.k8s.api.core.v1.ConfigMap"#])?;
    kubectl.write("list.yaml", list)?;
    kubectl.prints("apply -f list.yaml", &["configmap/a created"])
}
