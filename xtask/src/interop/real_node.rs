//! A stock kubelet and kube-proxy against Coracle. Each test starts its scenario inside private namespaces.

mod rotation;
mod streams;

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_parity::wait_until;

use super::tool::Tool;
use crate::cluster::Coracle;
use crate::real_node::{Machine, isolate};
use crate::shell;

const PAGE: &str = "hello from a Secret";

pub fn a_stock_kubelet_joins_by_token_and_runs_containers(coracle: &Coracle) -> Result<()> {
    isolate(coracle, ["--scenario=containers".into()])
}

pub fn coredns_resolves_services_for_pods(coracle: &Coracle) -> Result<()> {
    isolate(coracle, ["--scenario=dns".into()])
}

pub fn scenario(name: &str) -> Option<fn(&mut Machine) -> Result<()>> {
    match name {
        "containers" => Some(containers),
        "dns" => Some(dns),
        _ => None,
    }
}

fn step(what: &str, outcome: Result<()>) -> Result<()> {
    outcome.inspect(|()| println!("      {what}"))
}

fn containers(machine: &mut Machine) -> Result<()> {
    let kubectl = Tool::kubectl(machine.cluster())?;
    let requesters = kubectl.prints("get csr", &["system:bootstrap:", "system:node:node-1 <none> Approved,Issued"]);
    step("the kubelet has joined by token, and has both its certificates", requesters)?;
    step("a Deployment's containers run", deploy(&kubectl))?;
    step("they answer through a ClusterIP, to the node and to a Pod", answer_through_the_service(&kubectl))?;
    step("logs", streams::logs(&kubectl))?;
    for (protocol, websockets) in [("WebSocket", true), ("SPDY", false)] {
        step(&format!("exec, attach and port-forward over {protocol}"), streams::all(&kubectl, websockets))?;
    }
    let identity =
        kubectl.prints("exec client -- kubectl auth whoami", &["system:serviceaccount:default:client", "[node-1]"]);
    step("a Pod calls the API with its own token", identity)?;
    step("restarting Coracle disturbs no container", survive_a_restart(machine))?;
    step("the kubelet renews a certificate that is about to expire", rotation::renew(machine))?;
    step("a foreground delete stops the containers", delete_in_the_foreground(&Tool::kubectl(machine.cluster())?))
}

fn deploy(kubectl: &Tool) -> Result<()> {
    kubectl.write("web.yaml", &shell::read("interop/node/web.yaml")?)?;
    kubectl.run("apply --filename=web.yaml")?;
    kubectl.run("rollout status deployment/web --timeout=180s")?;
    kubectl.run("wait --for=condition=Ready pod/client --timeout=180s")?;
    ensure!(web_servers()?.len() == 2, "the Pods are ready, but these are the processes: {:?}", web_servers()?);
    Ok(())
}

/// The process IDs of the Deployment's containers, as the kernel knows them.
fn web_servers() -> Result<Vec<String>> {
    let is_server = |id: &String| {
        let read = |file| fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default();
        // A server forks for each request, and is itself the first process of its container.
        read("cmdline").starts_with("httpd\0")
            && read("status").lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
    };
    Ok(fs::read_dir("/proc")?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(is_server)
        .collect())
}

/// A proxy takes a moment to follow the API, and until then the command fails.
fn comes_to_print(mut command: Command, part: &str) -> Result<()> {
    let mut last = String::new();
    let came = wait_until(Duration::from_secs(120), || {
        last = shell::output(&mut command).unwrap_or_else(|error| error.to_string());
        Ok(last.contains(part) && !last.contains("failed (exit"))
    })?;
    ensure!(came, "`{part}` never came: {last}");
    Ok(())
}

fn fetch(url: &str) -> Command {
    let mut wget = Command::new("timeout");
    wget.args(["5", "busybox", "wget", "-q", "-Y", "off", "-O", "-", url]);
    wget
}

fn answer_through_the_service(kubectl: &Tool) -> Result<()> {
    let url = format!("http://{}", kubectl.run("get service web --output=jsonpath={.spec.clusterIP}")?);
    comes_to_print(fetch(&url), PAGE)?;
    kubectl.prints(&format!("exec client -- timeout 30 wget -q -O - {url}"), &[PAGE])
}

fn survive_a_restart(machine: &mut Machine) -> Result<()> {
    let facts = "get pods --output=jsonpath={..uid}{..containerID}{..restartCount}{..startedAt}{..ready}";
    let before = (Tool::kubectl(machine.cluster())?.run(facts)?, web_servers()?);
    machine.restart_coracle()?;
    let kubectl = Tool::kubectl(machine.cluster())?;
    // Once a new Pod has run, the kubelet has listed everything afresh and acted on it.
    kubectl.run("run later --image=localhost/busybox:1 --restart=Never -- true")?;
    kubectl.run("wait --for=jsonpath={.status.phase}=Succeeded pod/later --timeout=180s")?;
    kubectl.run("delete pod later")?;
    let after = (kubectl.run(facts)?, web_servers()?);
    ensure!(before == after, "before: {before:?}\nafter: {after:?}");
    answer_through_the_service(&kubectl)?;
    kubectl.prints("exec client -- kubectl auth whoami", &["system:serviceaccount:default:client"])
}

fn delete_in_the_foreground(kubectl: &Tool) -> Result<()> {
    ensure!(web_servers()?.len() == 2, "the containers had stopped already");
    kubectl.run("delete deployment web --cascade=foreground --timeout=180s")?;
    ensure!(web_servers()?.is_empty(), "the Deployment is gone, and these still run: {:?}", web_servers()?);
    kubectl.comes_to("get pods,replicasets --output=name", "pod/client")
}

fn dns(machine: &mut Machine) -> Result<()> {
    let kubectl = Tool::kubectl(machine.cluster())?;
    let shipped = shell::read("examples/coredns.yaml")?;
    let local = |line: &str| match line.split_once("image: ") {
        Some((indent, _)) => format!("{indent}image: localhost/busybox:1\n{indent}command: [coredns]\n"),
        None => format!("{line}\n"),
    };
    kubectl.write("coredns.yaml", &shipped.lines().map(local).collect::<String>())?;
    kubectl.run("apply --filename=coredns.yaml")?;
    deploy(&kubectl)?;
    step(
        "CoreDNS is ready",
        kubectl.run("rollout status deployment/coredns --namespace=kube-system --timeout=180s").map(drop),
    )?;
    step(
        "a Pod finds a Service by name",
        comes_to_print(kubectl.command("exec client -- timeout 10 wget -q -O - http://web"), PAGE),
    )?;
    kubectl.run("expose deployment web --name=each --cluster-ip=None --port=8080")?;
    let pod = kubectl.run("get pods --selector=app=web --output=jsonpath={.items[0].status.podIP}")?;
    let lookup = kubectl.command("exec client -- nslookup -type=a each.default.svc.cluster.local");
    step("a new headless Service resolves to its Pods", comes_to_print(lookup, &pod))
}
