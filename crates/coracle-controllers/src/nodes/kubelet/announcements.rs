//! The Events that a kubelet gives about containers.

use coracle_object::Value;
use coracle_object::text::quote;

use super::full_name;
use crate::cluster::Item;
use crate::engine::Plan;
use crate::events::Note;
use crate::nodes::behaviour::Script;
use crate::nodes::pod_status::{CONTAINER_LISTS, by_name};
use crate::pod::Pod;

fn about(note: Note, pod: &Item, list: &str, name: &str) -> Note {
    note.on_node(Pod(pod).node(), format!("spec.{list}{{{name}}}").into())
}

/// Warns of each bad annotation that is not among those `known`.
pub fn problems(pod: &Item, known: &mut Vec<String>, plan: &mut Plan) {
    let problems = Script::problems(pod);
    if problems != *known {
        problems.iter().for_each(|problem| plan.note(Note::warning(pod, "InvalidAnnotation", problem)));
        *known = problems;
    }
}

pub fn stopping(pod: &Item, plan: &mut Plan) {
    for (list, statuses) in CONTAINER_LISTS {
        for status in pod["status"][statuses].items().iter().filter(|status| status["state"]["running"].is_set()) {
            let name = status["name"].str();
            plan.note(about(Note::normal(pod, "Killing", format!("Stopping container {name}")), pod, list, name));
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
            let mut notes = transition(pod, name, before, after);
            let is_newly_unready = !after["ready"].bool()
                && after["state"]["running"].is_set()
                && (before["ready"].bool() || before["containerID"] != after["containerID"]);
            if is_newly_unready && script.behaviour(container, list == "containers").never_ready {
                notes.push(Note::warning(pod, "Unhealthy", "Readiness probe failed: it is set to be never ready"));
            }
            notes.into_iter().for_each(|note| plan.note_once_reported(about(note, pod, list, name)));
        }
    }
}

fn transition(pod: &Item, name: &str, before: &Value, after: &Value) -> Vec<Note> {
    let normal = |reason: &str, message: String| Note::normal(pod, reason, message);
    let warning = |reason: &str, message: String| Note::warning(pod, reason, message);
    let (waiting, image) = (&after["state"]["waiting"], || quote(after["image"].str()));
    let mut notes = Vec::new();
    if before["state"]["running"].is_set() && before["image"] != after["image"] {
        notes.push(normal("Killing", format!("Container {name} definition changed, will be restarted")));
    }
    match waiting["reason"].str() {
        _ if before["containerID"] != after["containerID"] => notes.extend([
            normal("Pulled", format!("Container image {} already present on machine", image())),
            normal("Created", format!("Created container: {name}")),
            normal("Started", format!("Started container {name}")),
        ]),
        reason if before["state"]["waiting"]["reason"] == reason => {}
        "CrashLoopBackOff" => {
            let message = format!("Back-off restarting failed container {name} in pod {}", full_name(pod));
            notes.push(warning("BackOff", message));
        }
        "ErrImagePull" => notes.extend([
            normal("Pulling", format!("Pulling image {}", image())),
            warning("Failed", format!("Failed to pull image {}: {}", image(), waiting["message"].str())),
            warning("Failed", "Error: ErrImagePull".to_owned()),
        ]),
        "ImagePullBackOff" => notes.extend([
            normal("BackOff", format!("Back-off pulling image {}", image())),
            warning("Failed", "Error: ImagePullBackOff".to_owned()),
        ]),
        _ => {}
    }
    notes
}
