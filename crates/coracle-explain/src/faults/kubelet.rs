//! What a kubelet would refuse, in words for the template's author.

use coracle_kubelet::{
    Objects, Probe, Refusal, admission_refusal, container_refusal, is_starved, mount_refusals, sandbox_refusal,
    unknown_port,
};
use coracle_object::pods::all_containers;
use coracle_object::resources::{CONFIG_MAPS, CSI_DRIVERS, CSI_NODES, NODES, PODS, SECRETS};
use coracle_object::{GroupResource, Value};

use super::{Fault, nearest, top_workload};
use crate::cause::{run, say};
use crate::references::sources_of_variables;
use crate::{Model, Object, Problem};

const OS: &str = "kubernetes.io/os";
/// The driver of Coracle's own volumes.
const SIMULATED_DRIVER: &str = "simulated.coracle";

/// Missing Secrets and ConfigMaps are reported apart, so here they count as present.
struct Lenient<'a>(&'a Model);

impl Objects for Lenient<'_> {
    fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Value> {
        let object = self.0.named(resource, namespace, name)?;
        if [&SECRETS, &CONFIG_MAPS].contains(&resource) { self.0.facts.keys.get(object.uid()) } else { Some(object) }
    }

    fn is_assumed(&self, _: &str, _: &coracle_kubelet::Reference) -> bool {
        true
    }

    fn has_csi_driver(&self, name: &str) -> bool {
        let model = self.0;
        let mut registered = model.list(&CSI_NODES, "").flat_map(|node| node.at("spec.drivers").items());
        !(model.covers(&CSI_DRIVERS, "") && model.covers(&CSI_NODES, ""))
            || (model.catalog.is_coracle && name == SIMULATED_DRIVER)
            || model.named(&CSI_DRIVERS, "", name).is_some()
            || registered.any(|driver| driver["name"] == name)
    }
}

pub(super) fn faults(model: &Model, object: &Object, pod: &Value) -> Vec<Fault> {
    let objects = Lenient(model);
    let newest = model.list(&NODES, "").map(|node| node.at("status.nodeInfo.kubeletVersion").str()).max();
    let rejection = admission_refusal(pod, os_of_node(model, pod), newest.unwrap_or_default())
        .filter(|_| !was_admitted(model, object, pod));
    let reported = || {
        let message = pod.at("status.message").str().trim_start_matches("Pod was rejected: ");
        was_rejected(object).then(|| Refusal::new(pod.at("status.reason").str(), message))
    };
    let mut found = Vec::from_iter(rejection.or_else(reported).map(|it| refused("is rejected by a kubelet", &it)));

    // What is wrong with a claim is reported at the claim, and a template's node is not known for sure.
    let mut unplaced = pod.clone();
    unplaced["spec"].remove("nodeName");
    found.extend(mount_refusals(&unplaced, &objects).iter().map(|refusal| {
        let drivers = model.list(&CSI_DRIVERS, "").map(Object::name);
        let like = refusal.missing.as_ref().and_then(|driver| nearest(&driver.name, drivers));
        refused("cannot mount a volume", refusal).suggesting(like)
    }));
    let sandbox = sandbox_refusal(pod);
    found.extend(sandbox.as_ref().map(|it| refused("cannot get a sandbox", it)));

    for container in all_containers(&pod["spec"]) {
        let name = container["name"].str();
        let refusal = container_refusal(pod, container, &objects);
        let refusal =
            refusal.filter(|it| !it.message.starts_with("missing value") || knows_variables(model, pod, container));
        found.extend(refusal.map(|it| refused(&format!("cannot start container {name}"), &it)));
        found.extend(unknown_ports(container));
        if sandbox.is_none() && is_starved(container) {
            let limit = container.at("resources.limits.memory").str();
            let message = format!("cannot start container {name}: no process fits in its memory limit of {limit}");
            found.push(Fault::new(Problem::KubeletRefusal, message, say(MEMORY_UNIT)));
        }
    }
    found
}

/// Whether the Pod has failed because its node would not have it, as opposed to having run.
pub(super) fn was_rejected(pod: &Object) -> bool {
    let reasons = ["OutOf", "PodOS", "SysctlForbidden", "NodeAffinity", "NodePorts", "TaintToleration"];
    let status = &pod["status"];
    pod.is(&PODS) && status["phase"] == "Failed" && reasons.iter().any(|it| status["reason"].str().starts_with(it))
}

const PINNED: &str = "Remove its nodeName, or make it fit that node. Then create the Pod again.";
const MEMORY_UNIT: &str = "Give the memory limit a unit such as Mi: 512m is half a byte.";

fn refused(what: &str, refusal: &Refusal) -> Fault {
    // Without the Pod's name, the Pods of one workload have the same fault.
    let said = refusal.message.split(" (pod: ").next().unwrap_or_default();
    let advice = match refusal.reason.as_str() {
        "InvalidImageName" => say("Mend the image: its name is in lower case, and a tag is not empty and has no +."),
        "SysctlForbidden" => say("Remove the sysctl, or allow it with the kubelet's --allowed-unsafe-sysctls."),
        reason if reason.starts_with("PodOS") => {
            say(format!("Mend the Pod's operating system, or select a node by {OS}."))
        }
        "NodeAffinity" | "NodePorts" | "TaintToleration" => say(PINNED),
        reason if reason.starts_with("OutOf") => say(PINNED),
        _ if refusal.missing.is_some() => {
            run("Install the driver, or name one that exists:", "kubectl get csidrivers".into())
        }
        _ if said.contains("non-root") => say("Set runAsUser to a user other than 0, or remove runAsNonRoot."),
        _ if said.contains("memory limit") => say(MEMORY_UNIT),
        _ if said.starts_with("missing value") => say("Give the container each variable that its subPathExpr uses."),
        _ => say("Mend what the message names in the Pod's spec, or in its workload's template."),
    };
    Fault::new(Problem::KubeletRefusal, format!("{what} ({}): {said}", refusal.reason), advice)
}

/// The operating system of the node that the Pod has, or would get.
fn os_of_node<'a>(model: &'a Model, pod: &'a Value) -> &'a str {
    let spec = &pod["spec"];
    let of_own_node = model.named(&NODES, "", spec["nodeName"].str()).and_then(|node| node.meta().label(OS));
    let is_available = |os: &&str| {
        !model.covers(&NODES, "")
            || spec.at("affinity.nodeAffinity").to_string().contains(OS)
            || model.list(&NODES, "").any(|node| node.meta().label(OS) == Some(os))
    };
    let wanted = spec.at("os.name").as_str().or(pod.meta().label(OS)).filter(is_available);
    of_own_node.or(spec["nodeSelector"][OS].as_str()).or(wanted).unwrap_or("linux")
}

/// A kubelet may have been told to allow more, which shows in a Pod that it runs.
fn was_admitted(model: &Model, object: &Object, template: &Value) -> bool {
    model.list(&PODS, object.namespace()).any(|pod| {
        let is_alike = ["spec.securityContext.sysctls", "spec.os"].iter().all(|it| pod.at(it) == template.at(it));
        let is_its_own = pod.uid() == object.uid() || top_workload(model, pod).uid() == object.uid();
        is_alike && is_its_own && pod.at("status.phase") != "Failed" && !pod.at("status.containerStatuses").is_zero()
    })
}

/// Whether the keys of all that `envFrom` brings are known.
fn knows_variables(model: &Model, pod: &Value, container: &Value) -> bool {
    let namespace = pod.meta().namespace();
    sources_of_variables(container).all(|(resource, source)| {
        match model.named(resource, namespace, source["name"].str()) {
            Some(object) => model.facts.keys.contains_key(object.uid()),
            None => source["optional"].bool() && model.covers(resource, namespace),
        }
    })
}

/// One fault for each port, however many probes name it.
fn unknown_ports(container: &Value) -> Vec<Fault> {
    let handlers = [
        (Probe::PostStart, "lifecycle.postStart"),
        (Probe::Startup, "startupProbe"),
        (Probe::Readiness, "readinessProbe"),
        (Probe::Liveness, "livenessProbe"),
    ];
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    for (_, field) in handlers.into_iter().filter(|(probe, _)| unknown_port(container, *probe).is_some()) {
        let handler = container.at(field);
        let port = handler.get("httpGet").unwrap_or(&handler["tcpSocket"])["port"].str();
        if seen.contains(&port) {
            continue;
        }
        seen.push(port);
        let message =
            format!("has a {field} on the port {port}, which container {} does not have", container["name"].str());
        let advice = say("Give one of the container's ports that name, or use the port's number.");
        let names = container["ports"].items().iter().filter_map(|it| it["name"].as_str());
        found.push(Fault::new(Problem::KubeletRefusal, message, advice).suggesting(nearest(port, names)));
    }
    found
}
