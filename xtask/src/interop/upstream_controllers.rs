//! Upstream's controller manager and scheduler in place of Coracle's, with the rights and flags that kubeadm gives them.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use coracle_object::text::from_base64;
use coracle_object::{value, yaml};

use super::tool::Tool;
use crate::cluster::{Coracle, Processes};
use crate::{install, shell};

const PROGRAMS: [(&str, &[&str]); 2] = [
    (
        "kube-controller-manager",
        &[
            "--controllers=*,bootstrapsigner,tokencleaner",
            "--use-service-account-credentials",
            "--root-ca-file=ca.crt",
            "--allocate-node-cidrs",
            "--cluster-cidr=10.244.0.0/16",
            "--flex-volume-plugin-dir=flex",
        ],
    ),
    ("kube-scheduler", &[]),
];
const ROLLED_OUT: &str = "rollout status deployment/web --timeout=180s";

pub fn they_complete_a_rollout_and_a_cascade(coracle: &Coracle) -> Result<()> {
    let mut programs = Processes::new()?;
    let token = || shell::output(Command::new("openssl").args(["rand", "-hex", "16"]));
    let tokens = [token()?, token()?].map(|token| token.trim().to_owned());
    let users = PROGRAMS.iter().zip(&tokens).map(|((name, _), token)| format!("{token},system:{name},{name}\n"));
    fs::write(programs.file("tokens.csv"), users.collect::<String>())?;
    let token_flag = format!("--token-auth-file={}", programs.file("tokens.csv").display());
    let mut cluster = coracle.start(&["--ephemeral", "--controllers=none", &token_flag])?;

    let mut config = yaml::first_document(&fs::read(&cluster.kubeconfig)?)?.value;
    let authority = from_base64(config["clusters"][0]["cluster"]["certificate-authority-data"].str());
    fs::write(programs.file("ca.crt"), authority.unwrap_or_default())?;
    for ((name, flags), token) in PROGRAMS.into_iter().zip(tokens) {
        config["users"].items_mut()[0].set("user", value!({ "token": token }));
        fs::write(programs.file(name), config.to_string())?;
        let mut command = Command::new(install::servers(install::CURRENT)?.join(name));
        command.current_dir(programs.file("")).args(["--kubeconfig", name, "--leader-elect", "--secure-port=0"]);
        programs.spawn(name, command.args(flags))?;
    }
    let serves = |path| cluster.client.get(path).is_ok_and(|reply| reply.is_success());
    programs.wait_for("the default ServiceAccount", || serves("/api/v1/namespaces/default/serviceaccounts/default"))?;

    let outcome = work(&Tool::kubectl(&cluster)?);
    programs.check_alive().and(cluster.check_alive()).and(outcome)?;
    for (name, _) in PROGRAMS {
        let log = fs::read_to_string(programs.file(&format!("{name}.log")))?;
        let failure = log.lines().find(|line| line.contains("Failed to watch") || line.contains("is forbidden: User"));
        ensure!(failure.is_none(), "{name} logged: {}", failure.unwrap_or_default());
    }
    Ok(())
}

fn work(kubectl: &Tool) -> Result<()> {
    kubectl.run("create namespace shop")?;
    kubectl.write("web.yaml", &shell::read("examples/web.yaml")?)?;
    for namespace in ["default", "shop"] {
        kubectl.run(&format!("apply -f web.yaml -n {namespace}"))?;
    }
    kubectl.run(ROLLED_OUT)?;
    kubectl.run("set image deployment/web web=nginx:1.28")?;
    kubectl.run(ROLLED_OUT)?;
    kubectl
        .comes_to("get pods -o jsonpath={.items[*].spec.containers[*].image}", "nginx:1.28 nginx:1.28 nginx:1.28")?;
    kubectl.prints("get leases -n kube-system", &["kube-controller-manager", "kube-scheduler"])?;
    // Without these, upstream would find the simulated nodes unreachable after a minute.
    kubectl
        .comes_to("get leases -n kube-node-lease -o jsonpath={..holderIdentity}", "coracle-1 coracle-2 coracle-3")?;

    kubectl.run("delete namespace shop --wait=false")?;
    kubectl.run("delete deployment web --cascade=foreground --timeout=120s")?;
    kubectl.prints("get deployments,replicasets,pods -o jsonpath={.items}", &["[]"])?;
    kubectl.comes_to("get namespace shop --ignore-not-found", "")
}
