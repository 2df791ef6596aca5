//! The chart in `interop/chart`, installed once for each mistake that it can make.

use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use coracle_scenarios::{Room, Stage};

use self::Found::{Both, Check, Helm};
use super::tool::Tool;
use crate::cluster::{Cluster, Coracle};
use crate::{install, shell};

const SIDE_BY_SIDE: usize = 8;

/// Which of `helm install --wait` and `coracle check` fail.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Helm,
    Check,
    Both,
}

/// The chart's value, who finds it, the object to ask `why` about, and the cause that `why` and `check` name.
type Mistake = (&'static str, Found, &'static str, &'static str);

const WEB: &str = "deploy/web";
const NO_LOGIN: &str = "needs Secret/logn, which does not exist; the nearest is login";
const NO_CLASS: &str = "needs StorageClass/standrd, which does not exist; the nearest is standard";

#[rustfmt::skip]
const MISTAKES: &[Mistake] = &[
    ("env-secret", Both, WEB, NO_LOGIN),
    ("env-key", Both, WEB, "needs the key pasword, which Secret/login does not have; the nearest is password"),
    ("env-from", Both, WEB, "needs ConfigMap/setings, which does not exist; the nearest is settings"),
    ("volume-secret", Both, WEB, "needs Secret/web-tsl, which does not exist"),
    ("volume-item", Both, WEB, "needs the key mdoe, which ConfigMap/settings does not have; the nearest is mode"),
    ("projection", Both, "svc/web", NO_LOGIN),
    ("sub-path", Both, WEB, "missing value for MDOE"),
    ("csi-driver", Both, WEB, "driver name vault.example.com not found"),
    ("image-tag", Both, WEB, r#"(InvalidImageName): Failed to apply default image tag "nginx:""#),
    ("image-case", Both, WEB, "must be lowercase"),
    ("image-build", Both, WEB, r#""web:1+build": invalid reference format"#),
    ("root", Both, WEB, "runAsUser breaks non-root policy"),
    ("probe-port", Both, WEB, "readinessProbe on the port htpp, which container main does not have; the nearest is http"),
    ("hook-port", Both, WEB, "lifecycle.postStart on the port htpp"),
    ("memory-unit", Both, WEB, "memory limit"),
    ("hostname", Both, WEB, "is too long"),
    ("sysctl", Both, WEB, r#"forbidden sysctl: "net.core.somaxconn""#),
    ("os", Both, WEB, "(PodOSNotSupported)"),
    ("account", Both, WEB, "needs ServiceAccount/wbe, which does not exist; the nearest is web"),
    ("priority-class", Both, WEB, "PriorityClass/system-node-critcal, which does not exist; the nearest is system-node-critical"),
    ("claim", Both, WEB, "needs PersistentVolumeClaim/dta, which does not exist; the nearest is data"),
    ("storage-class", Both, WEB, NO_CLASS),
    ("template-class", Both, "sts/spare", NO_CLASS),
    ("multi-attach", Helm, WEB, "Multi-Attach error"),
    ("node-selector", Helm, WEB, "no node has its nodeSelector disk=tape"),
    ("scheduling-gate", Helm, WEB, "is held by the scheduling gate example.com/approval"),
    ("readiness-gate", Helm, WEB, "is held by the readiness gate example.com/registered"),
    ("crash-loop", Helm, WEB, "keeps restarting container main, which exited with 1"),
    ("image-pull-failure", Helm, WEB, "cannot pull the image web:1 of container main"),
    ("never-ready", Helm, WEB, "has not passed its readiness probe"),
    ("node-full", Check, "pod/pinned", "(OutOfcpu)"),
    ("node-mismatch", Check, "pod/pinned", "(NodeAffinity)"),
    ("cron-secret", Check, "cronjob/backup", NO_LOGIN),
    ("selector", Check, "svc/web", "selects app=wbe, which no Pod or Pod template has; the nearest is Deployment/web, with app=web"),
    ("target-port", Check, "svc/web", "targetPort htpp, which no container of Deployment/web has; the nearest is http"),
    ("ingress-service", Check, "ingress/web", "needs Service/wbe, which does not exist; the nearest is web"),
    ("ingress-port", Check, "ingress/web", "needs the port 444, which Service/web does not have; the nearest is 443"),
    ("autoscaler", Check, "hpa/spare", "needs StatefulSet/spar, which does not exist; the nearest is spare"),
    ("role", Check, "rolebinding/web", "needs Role/raeder, which does not exist; the nearest is reader"),
    ("webhook-service", Check, "validatingwebhookconfiguration/webhook-service", "Service/wbe in namespace webhook-service, which does not exist"),
    ("webhook-endpoint", Check, "validatingwebhookconfiguration/webhook-endpoint", "no ready endpoint: StatefulSet/spare is scaled to zero"),
    // Last, since every client then waits a little for these.
    ("api-service", Check, "apiservice/v1.api-service.example.com", "Service/wbe in namespace api-service, which does not exist"),
    ("api-endpoint", Check, "apiservice/v1.api-endpoint.example.com", "no ready endpoint: StatefulSet/spare is scaled to zero"),
];

pub fn each_is_found_and_named(coracle: &Coracle) -> Result<()> {
    try_all(coracle, &coracle.start(&["--ephemeral"])?, false)
}

pub fn each_is_found_beside_an_operator_that_may_write_every_secret(coracle: &Coracle) -> Result<()> {
    let operator = shell::root().join("interop/certificates.yaml");
    try_all(coracle, &coracle.start(&["--ephemeral", "--apply", &operator.to_string_lossy()])?, true)
}

fn try_all(coracle: &Coracle, cluster: &Cluster, has_certificate: bool) -> Result<()> {
    let (stage, helm) = (Stage::new(coracle.path(), &cluster.kubeconfig)?, Tool::new(install::helm()?, cluster)?);
    let install = |namespace: &str, flags: &str| {
        let mut command = helm.command(&format!("install -n {namespace} --create-namespace {flags} web"));
        command.arg(shell::root().join("interop/chart")).arg(format!("--set=certificate={has_certificate}"));
        command
    };
    shell::output(&mut install("sound", "--wait --timeout=60s"))?;
    let sound = Room { stage: &stage, name: "sound".into() };
    sound.comes_to_print("check -A", 0, &["No problems"])?;
    sound.prints("why deploy/web", 0, &["Deployment/web is ready: 1/1 ready."])?;
    sound.prints("why svc/web", 0, &["Service/web is ready: 1 ready endpoint."])?;

    let try_one = |&(name, found, object, cause): &Mistake| -> Result<()> {
        let wait = if found == Check { "" } else { "--wait --timeout=1s" };
        // Reading the OpenAPI documents is most of what an install costs.
        let flags = format!("--set=mistake={name} --disable-openapi-validation {wait}");
        let installed = shell::attempt(&mut install(name, &flags))?;
        let said = String::from_utf8_lossy(&installed.stderr);
        ensure!(installed.status.success() == (found == Check), "Helm ended with {}: {said}", installed.status);

        let room = Room { stage: &stage, name: name.into() };
        let answer = room.comes_to_print(&format!("why {object}"), 0, &["is not ready", cause, "Next step"])?;
        ensure!(!answer.contains("hunter2"), "a Secret's value is shown:\n{answer}");
        match found {
            Helm => room.prints("check", 0, &["No problems"]).map(drop),
            _ => room.prints("check", 1, &[cause, "found 1 problem among"]).map(drop),
        }
    };
    let (queue, failures) = (Mutex::new(MISTAKES.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some(mistake) = next() {
            let failure = try_one(mistake).err().map(|error| format!("{}: {error:#}", mistake.0));
            failures.lock().unwrap().extend(failure);
        }
    };
    thread::scope(|scope| (0..SIDE_BY_SIDE).for_each(|_| drop(scope.spawn(work))));
    let failures = failures.into_inner()?;
    ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
    Ok(())
}
