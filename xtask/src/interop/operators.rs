//! The operators in `examples/operators`.

use std::net::TcpListener;

use anyhow::{Result, ensure};
use coracle_object::text::to_base64;
use coracle_parity::wait_until;

use super::tool::Tool;
use crate::cluster::{Cluster, Coracle, Processes, Profile};
use crate::{example_operators, shell};

const SITE: &str = "examples/operators/site.yaml";
const STATUS: &str = "get site blog -o jsonpath={.status.observedGeneration}/{.status.readyReplicas}";
const LISTINGS: &str = "get configmap default.blog -n kube-public --ignore-not-found -o jsonpath={.data.image}";

pub fn a_kube_rs_operator_reconciles_and_cleans_up(cluster: &Cluster) -> Result<()> {
    let (kubectl, mut operator) = (with_definition(cluster)?, Processes::new()?);
    operator.spawn("operator", &mut Tool::new(example_operators::kube_rs()?, cluster)?.command(""))?;
    let outcome = a_site_lives_and_goes(&kubectl, 1);
    operator.check_alive().and(outcome)
}

/// On a cluster of its own, because a route is given at the start.
pub fn a_controller_runtime_operator_admits_reconciles_and_cleans_up(_: &Cluster) -> Result<()> {
    let (source, program) = (example_operators::path("controller-runtime"), example_operators::controller_runtime()?);
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let route = format!("--route-service=default/site-operator=127.0.0.1:{port}");
    let cluster = Coracle::find(Profile::Debug)?.start(&["--ephemeral", &route])?;
    let (kubectl, mut operator) = (with_definition(&cluster)?, Processes::new()?);
    let own = rcgen::generate_simple_self_signed(["site-operator.default.svc".to_owned()])?;
    kubectl.write("tls.crt", &own.cert.pem())?;
    kubectl.write("tls.key", &own.signing_key.serialize_pem())?;
    let webhooks = std::fs::read_to_string(source.join("webhooks.yaml"))?;
    kubectl.write("webhooks.yaml", &webhooks.replace("CABUNDLE", &to_base64(own.cert.pem())))?;
    kubectl.run("apply -f webhooks.yaml")?;
    operator.spawn("operator", &mut Tool::new(program, &cluster)?.command(&format!("-webhook-port {port}")))?;

    let admits = || operator.check_alive().map(|()| kubectl.run("apply -f site.yaml --dry-run=server").is_ok());
    ensure!(wait_until(std::time::Duration::from_secs(60), admits)?, "the webhooks never answered");
    kubectl.write("unpinned.yaml", &shell::read(SITE)?.replace(":1.27", ":latest"))?;
    let refusal = r#"admission webhook "check.sites.example.com" denied the request: spec.image must name a version"#;
    kubectl.fails_with("apply -f unpinned.yaml", &[refusal])?;
    let outcome = a_site_lives_and_goes(&kubectl, 2);
    operator.check_alive().and(outcome)
}

pub fn with_definition(cluster: &Cluster) -> Result<Tool> {
    let kubectl = Tool::kubectl(cluster)?;
    kubectl.write("crd.yaml", &shell::read("examples/operators/crd.yaml")?)?;
    kubectl.write("site.yaml", &shell::read(SITE)?)?;
    kubectl.run("apply -f crd.yaml")?;
    kubectl.run("wait --for=condition=Established -f crd.yaml")?;
    Ok(kubectl)
}

/// `replicas` is what a Site gets that asks for none.
pub fn a_site_lives_and_goes(kubectl: &Tool, replicas: usize) -> Result<()> {
    kubectl.run("apply -f site.yaml")?;
    kubectl.comes_to(STATUS, &format!("1/{replicas}"))?;
    kubectl.comes_to(LISTINGS, "nginx:1.27")?;
    kubectl.comes_to("get site blog -o jsonpath={.metadata.finalizers[*]}", "example.com/listing")?;

    kubectl.run(r#"patch site blog --type=merge -p {"spec":{"replicas":3}}"#)?;
    kubectl.comes_to(STATUS, "2/3")?;
    kubectl.fails_with(r#"patch site blog --type=merge -p {"spec":{"replicas":9}}"#, &["may grow by at most 5"])?;
    kubectl.run("delete deployment blog")?;
    kubectl.comes_to(
        "get deployment blog --ignore-not-found -o jsonpath={.metadata.ownerReferences[0].kind}/{.status.readyReplicas}",
        "Site/3",
    )?;

    kubectl.run("delete site blog --timeout=60s")?;
    kubectl.comes_to(LISTINGS, "")?;
    kubectl.comes_to("get sites,deployments,replicasets,pods -l app!=site-operator -o name", "")
}
