//! The example operators as their chart deploys them, with `--program`.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::tempdir;

use super::operators::{a_site_lives_and_goes, with_definition};
use super::tool::Tool;
use crate::cluster::Coracle;
use crate::example_operators::{self as examples, IMAGE};
use crate::{install, shell};

/// `e2e.sh` of a copy of the examples, under `coracle run`.
fn e2e(coracle: &Coracle, program: &Path, folder: &Path) -> Result<Command> {
    let mut copy = Command::new("cp");
    shell::output(copy.arg("-R").args(["chart", "crd.yaml", "site.yaml", "e2e.sh"].map(examples::path)).arg(folder))?;
    let tools = [install::kubectl(install::CURRENT)?, install::helm()?].map(|tool| tool.with_file_name(""));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut run = Command::new(coracle.path());
    run.args(["run", &format!("--program={IMAGE}={}", program.display()), "--"]).arg(folder.join("e2e.sh"));
    run.env("HOME", folder).env("PATH", std::env::join_paths(tools.into_iter().chain(std::env::split_paths(&path)))?);
    Ok(run)
}

pub fn the_kube_rs_operator_passes_and_fails_by_name_without_one_verb(coracle: &Coracle) -> Result<()> {
    let folder = tempdir()?;
    let mut test = e2e(coracle, &examples::kube_rs()?, folder.path())?;
    shell::output(&mut test)?;

    let role = folder.path().join("chart/templates/rbac.yaml");
    let (with, without) = ("[deployments], verbs: [list, watch, create,", "[deployments], verbs: [list, watch,");
    std::fs::write(&role, std::fs::read_to_string(&role)?.replace(with, without))?;
    let failed = shell::attempt(test.env("TIMEOUT", "5s"))?;
    let said = String::from_utf8_lossy(&failed.stderr);
    let named = "ServiceAccount default/site-operator may not create deployments.apps in default";
    ensure!(!failed.status.success() && said.contains(named), "it ended with {}:\n{said}", failed.status);
    Ok(())
}

pub fn the_kopf_operator_passes(coracle: &Coracle) -> Result<()> {
    let (folder, python) = (tempdir()?, install::python_with("kopf==1.45.2 kubernetes==34.1.0")?);
    let source = examples::path("kopf/site_operator.py");
    let arguments = format!("--set=args={{-m,kopf,run,--standalone,--all-namespaces,{}}}", source.display());
    shell::output(e2e(coracle, &python, folder.path())?.arg(arguments)).map(drop)
}

pub fn the_controller_runtime_operator_admits_and_converts_without_namespaces(coracle: &Coracle) -> Result<()> {
    let listeners = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
    let [webhook, health] = listeners.map(|listener| listener.local_addr().map(|address| address.port()));
    with_webhooks(coracle, "none", &format!("webhookPort={},healthPort={}", webhook?, health?), |_| Ok(()))
}

pub fn two_replicas_share_a_port_and_hand_the_lead_over_in_a_restart(coracle: &Coracle) -> Result<()> {
    let mut trial = Command::new(coracle.path());
    trial.args(["run", "--program=sh=sh", "--program-isolation=namespaces", "--", "true"]);
    if !shell::attempt(&mut trial)?.status.success() {
        println!("skipped, since this system has no user namespaces");
        return Ok(());
    }
    with_webhooks(coracle, "namespaces", "replicas=2", |kubectl| {
        kubectl.run("wait --for=create lease/site-operator")?;
        let leader = kubectl.run("get lease site-operator -o jsonpath={.spec.holderIdentity}")?;
        let pod = leader.split('_').next().unwrap_or_default();
        kubectl.prints(&format!("exec {pod} -- cat /etc/certs/tls.crt"), &["BEGIN CERTIFICATE"])?;
        kubectl.run("rollout restart deployment/site-operator")?;
        kubectl.run("rollout status deployment/site-operator --timeout=60s")?;
        kubectl.comes_to(&format!("get pod {pod} --ignore-not-found"), "")
    })
}

fn with_webhooks(coracle: &Coracle, isolation: &str, values: &str, first: impl Fn(&Tool) -> Result<()>) -> Result<()> {
    let program = format!("--program={IMAGE}={}", examples::controller_runtime()?.display());
    let cluster = coracle.start(&["--ephemeral", &program, "--program-isolation", isolation])?;
    let (kubectl, helm) = (with_definition(&cluster)?, Tool::new(install::helm()?, &cluster)?);
    let mut install = helm.command(&format!("install site-operator --wait --timeout=60s --set=webhooks=true,{values}"));
    shell::output(install.arg(examples::path("chart")))?;
    first(&kubectl)?;

    let authority = kubectl.run(r"get secret site-operator -o jsonpath={.data.tls\.crt}")?;
    let converting = shell::read("examples/operators/controller-runtime/crd.yaml")?;
    kubectl.write("crd.yaml", &converting.replace("CABUNDLE", &authority))?;
    kubectl.run("apply -f crd.yaml -f site.yaml")?;
    kubectl.prints("get --raw /apis/example.com/v1alpha1/namespaces/default/sites/blog", &[r#""tag":"1.27""#])?;
    kubectl.fails_with(r#"patch site blog --type=merge -p {"spec":{"image":"nginx"}}"#, &["must name a version"])?;
    a_site_lives_and_goes(&kubectl, 2)
}
