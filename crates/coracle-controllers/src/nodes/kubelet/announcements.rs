//! The Events that a kubelet gives about a Pod and its containers.

use coracle_kubelet::{Probe, Refusal, full_name, is_starved, unknown_port};
use coracle_object::Value;
use coracle_object::resources::SECRETS;
use coracle_object::text::quote;

use crate::cluster::{Cluster, Item};
use crate::engine::Plan;
use crate::events::Event;
use crate::nodes::behaviour::Script;
use crate::nodes::pod_status::{CONTAINER_LISTS, by_name};
use crate::pod::Pod;
use crate::volumes::attach_detach::{self, FAILED_ATTACH};

fn about(event: Event, pod: &Item, list: &str, name: &str) -> Event {
    event.on_node(Pod(pod).node()).about_container(list, name)
}

/// About the Pod as a whole.
pub fn refusal(pod: &Item, refusal: &Refusal) -> Event {
    let event = Event::warning(pod, refusal.reason.as_str(), &refusal.message);
    match refusal.reason == FAILED_ATTACH {
        true => event.reported_by(attach_detach::SPEC.component),
        false => event.on_node(Pod(pod).node()),
    }
}

/// Only the registry could tell whether the image needs them.
pub fn pull_secrets(pod: &Item, cluster: &Cluster, plan: &mut Plan) {
    let names = pod["spec"]["imagePullSecrets"].items().iter().filter_map(|secret| secret["name"].as_str());
    let missing: Vec<_> = names.filter(|name| cluster.get(&SECRETS, &pod.sibling(name)).is_none()).collect();
    if !missing.is_empty() {
        let names = missing.join(", ");
        let message = format!(
            "Unable to retrieve some image pull secrets ({names}); attempting to pull the image may not succeed."
        );
        plan.event_once_reported(refusal(pod, &Refusal::new("FailedToRetrieveImagePullSecret", message)));
    }
}

/// Warns of each bad annotation that is not among those `known`.
pub fn problems(pod: &Item, known: &mut Vec<String>, plan: &mut Plan) {
    let problems = Script::problems(pod);
    if problems != *known {
        problems.iter().for_each(|problem| plan.event(Event::warning(pod, "InvalidAnnotation", problem)));
        *known = problems;
    }
}

pub fn stopping(pod: &Item, plan: &mut Plan) {
    for (list, statuses) in CONTAINER_LISTS {
        for status in pod["status"][statuses].items().iter().filter(|status| status["state"]["running"].is_set()) {
            let name = status["name"].str();
            plan.event(about(Event::normal(pod, "Killing", format!("Stopping container {name}")), pod, list, name));
        }
    }
}

/// What happens to each container on the way to `status`.
pub fn changes(pod: &Item, script: &Script, status: &Value, plan: &mut Plan) {
    for (list, statuses) in CONTAINER_LISTS {
        let (previous, next) = (by_name(&pod["status"][statuses]), by_name(&status[statuses]));
        for container in pod["spec"][list].items() {
            let name = container["name"].str();
            let [before, after] = [&previous, &next].map(|all| all.get(name).copied().unwrap_or(Value::null()));
            let mut events = transition(pod, name, before, after);
            let is_newly_unready = !after["ready"].bool()
                && after["state"]["running"].is_set()
                && (before["ready"].bool() || before["containerID"] != after["containerID"]);
            if is_newly_unready && script.behaviour(container, list == "containers").never_ready {
                events.push(Event::warning(pod, "Unhealthy", "Readiness probe failed: it is set to be never ready"));
            }
            if before["containerID"] != after["containerID"] {
                events.extend(on_start(pod, container));
            }
            events.into_iter().for_each(|event| plan.event_once_reported(about(event, pod, list, name)));
        }
    }
}

/// What goes wrong as soon as a container has been made.
fn on_start(pod: &Item, container: &Value) -> impl Iterator<Item = Event> {
    let starved = is_starved(container).then(|| {
        let limit = container.at("resources.limits.memory").str();
        Refusal::new("Failed", format!("Error: container init was OOM-killed (memory limit too low?): {limit} bytes"))
    });
    let mut probes =
        [Probe::PostStart, Probe::Startup, Probe::Readiness, Probe::Liveness].map(|it| unknown_port(container, it));
    // The others wait for these two.
    if let Some(last) = probes[..2].iter().position(Option::is_some) {
        probes[last + 1..].fill(None);
    }
    starved.into_iter().chain(probes.into_iter().flatten()).map(|it| Event::warning(pod, it.reason, it.message))
}

fn transition(pod: &Item, name: &str, before: &Value, after: &Value) -> Vec<Event> {
    let normal = |reason: &str, message: String| Event::normal(pod, reason, message);
    let warning = |reason: &str, message: String| Event::warning(pod, reason, message);
    let (waiting, image) = (&after["state"]["waiting"], || quote(after["image"].str()));
    let mut events = Vec::new();
    if before["state"]["running"].is_set() && before["image"] != after["image"] {
        events.push(normal("Killing", format!("Container {name} definition changed, will be restarted")));
    }
    match waiting["reason"].str() {
        _ if before["containerID"] != after["containerID"] => events.extend([
            normal("Pulled", format!("Container image {} already present on machine", image())),
            normal("Created", format!("Created container: {name}")),
            normal("Started", format!("Started container {name}")),
        ]),
        "CreateContainerConfigError" if before["state"]["waiting"] != *waiting => events.extend([
            normal("Pulled", format!("Container image {} already present on machine", image())),
            warning("Failed", format!("Error: {}", waiting["message"].str())),
        ]),
        "InvalidImageName" if before["state"]["waiting"] != *waiting => events.extend([
            warning("InspectFailed", waiting["message"].str().to_owned()),
            warning("Failed", "Error: InvalidImageName".to_owned()),
        ]),
        reason if before["state"]["waiting"]["reason"] == reason => {}
        "CrashLoopBackOff" => {
            let message = format!("Back-off restarting failed container {name} in pod {}", full_name(pod));
            events.push(warning("BackOff", message));
        }
        "ErrImagePull" => events.extend([
            normal("Pulling", format!("Pulling image {}", image())),
            warning("Failed", format!("Failed to pull image {}: {}", image(), waiting["message"].str())),
            warning("Failed", "Error: ErrImagePull".to_owned()),
        ]),
        "ImagePullBackOff" => events.extend([
            normal("BackOff", format!("Back-off pulling image {}", image())),
            warning("Failed", "Error: ImagePullBackOff".to_owned()),
        ]),
        _ => {}
    }
    events
}
