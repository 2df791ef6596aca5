//! What a kubelet reports of a Pod's volumes and containers.

use coracle_object::Value;
use coracle_object::pods::all_containers;
use coracle_object::resources::{CONFIG_MAPS, SECRETS};
use coracle_object::text::shell_word;

use super::{STARTING, Step, describing, saying};
use crate::cause::{run, say};
use crate::{Advice, Model, Object};

/// With `has_faults`, what only repeats the faults of the Pod's spec is left out.
pub(super) fn steps<'a>(model: &Model, pod: &Object, has_faults: bool) -> Vec<Step<'a>> {
    let statuses = |list: &str| pod["status"][list].items().iter();
    let has_not_begun = |status: &Value| {
        ["ContainerCreating", "PodInitializing"].contains(&status.at("state.waiting.reason").str())
            && status["lastState"].is_zero()
    };
    let all = statuses("initContainerStatuses").chain(statuses("containerStatuses"));
    if all.clone().all(has_not_begun) {
        return Vec::from_iter(unprepared(model, pod).filter(|_| !has_faults));
    }
    let unready = all.filter(|status| !status["ready"].bool() && !has_not_begun(status));
    let found = unready.filter_map(|status| of_container(model, pod, status));
    let is_news =
        |step: &Step| !has_faults || ["ImagePull", "CrashLoop", "ContainerFailed"].contains(&step.reason.as_str());
    found.filter(is_news).collect()
}

/// Its volumes or its sandbox, of which only Events tell.
fn unprepared<'a>(model: &Model, pod: &Object) -> Option<Step<'a>> {
    let reasons = ["FailedAttachVolume", "FailedMount", "FailedMapVolume", "FailedCreatePodSandBox"];
    // The Pod's spec has no fault, so whatever an Event says was missing has come since.
    let is_all_seen =
        model.facts.warnings.is_empty() && [&SECRETS, &CONFIG_MAPS].iter().all(|it| model.covers(it, pod.namespace()));
    let is_stale = |event: &Value| {
        let said = event["message"].str();
        let is_about_files = said.contains(" : secret \"") || said.contains(" : configmap \"");
        is_all_seen && ((is_about_files && said.ends_with("not found")) || said.contains("references non-existent"))
    };
    let mut events = model.facts.events_of(pod.uid());
    let latest = events.find(|event| reasons.contains(&event["reason"].str()) && !is_stale(event))?;
    // A mount that times out is only the result of a volume that does not attach.
    let is_vague = latest["message"].str().contains("timed out waiting");
    let event = model.facts.event(pod.uid(), &reasons[..1]).filter(|_| is_vague).unwrap_or(latest);
    let (reason, message) = (event["reason"].str(), format!("cannot start{}", saying(Some(event))));
    Some(match message.contains("Multi-Attach") {
        true => {
            let text = "A ReadWriteOnce volume serves one node. Give each Pod its own claim, or use ReadWriteMany; \
                        for a rollout, use strategy Recreate.";
            Step::root("MultiAttach", message, say(text))
        }
        false => Step::root(reason, message, describing("Mend what the message names. The kubelet tries again:", pod)),
    })
}

fn of_container<'a>(model: &Model, pod: &Object, status: &Value) -> Option<Step<'a>> {
    let (name, waiting) = (status["name"].str(), status.at("state.waiting"));
    let spec = all_containers(&pod["spec"]).find(|it| it["name"] == name).unwrap_or(Value::null());
    let is_init =
        pod.at("spec.initContainers").items().iter().any(|it| it["name"] == name && it["restartPolicy"] != "Always");
    let event = |reason: &str, words: &[&str]| {
        let is_about_it = |event: &&Value| {
            let path = event.at("involvedObject.fieldPath").str();
            path.is_empty() || path.ends_with(&format!("{{{name}}}"))
        };
        let mut own = model.facts.events_of(pod.uid()).filter(is_about_it).filter(|it| it["reason"] == reason);
        own.find(|event| words.iter().any(|it| event["message"].str().starts_with(it)))
    };
    let is_final = pod.at("spec.restartPolicy") == "Never" || pod.at("status.phase") == "Failed";
    match (waiting["reason"].str(), status["state"].get("terminated")) {
        ("ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull", _) => {
            let said = saying(event("Failed", &["Failed to pull"]).or(Some(waiting)));
            let message = format!("cannot pull the image {} of container {name}{said}", spec["image"].str());
            Some(Step::root("ImagePull", message, about_pull(model, pod)))
        }
        (_, Some(end)) if end["exitCode"].int() == 0 && (is_final || is_init) => None,
        (_, Some(end)) if is_final => {
            let message = format!("has failed: container {name} {}", ending(end));
            Some(Step::root("ContainerFailed", message, about_exit(pod, name, end, "")))
        }
        ("CrashLoopBackOff", _) | (_, Some(_)) => {
            let end = status["state"].get("terminated").unwrap_or(status.at("lastState.terminated"));
            let killer = event("Unhealthy", &["Liveness", "Startup"]).or_else(|| event("FailedPostStartHook", &[""]));
            let message = format!("keeps restarting container {name}, which {}{}", ending(end), saying(killer));
            Some(Step::root("CrashLoop", message, about_exit(pod, name, end, " --previous")))
        }
        ("", None) if is_init => {
            let advice = logs("If that lasts, see what it is waiting for:", pod, name, "");
            Some(Step::root("InitContainer", format!("waits for the init container {name} to finish"), advice))
        }
        ("", None) if spec["readinessProbe"].is_null() && spec["startupProbe"].is_null() => {
            let advice = logs("If that lasts, read its log:", pod, name, "");
            Some(Step::root("Probe", format!("runs container {name}, which is not ready"), advice))
        }
        ("", None) => {
            let is_starting = spec["startupProbe"].is_set() && !status["started"].bool();
            let probe = if is_starting { "Startup" } else { "Readiness" };
            let said = saying(event("Unhealthy", &[probe]));
            let message =
                format!("runs container {name}, which has not passed its {} probe{said}", probe.to_lowercase());
            Some(Step::root(
                "Probe",
                message,
                logs("Check the probe's port and path, and read the log:", pod, name, ""),
            ))
        }
        (reason @ ("ContainerCreating" | "PodInitializing"), None) => {
            Some(Step::root(STARTING, format!("is starting container {name} again ({reason})"), say("Give it time.")))
        }
        (reason, None) => {
            let message = format!("cannot start container {name} ({reason}){}", saying(Some(waiting)));
            Some(Step::root("KubeletRefusal", message, describing("Mend what the message names:", pod)))
        }
    }
}

fn ending(end: &Value) -> String {
    match end["reason"].str() {
        "" | "Error" | "Completed" => format!("exited with {}", end["exitCode"].int()),
        reason => format!("exited with {} ({reason})", end["exitCode"].int()),
    }
}

fn logs(text: &str, pod: &Object, container: &str, flags: &str) -> Advice {
    run(text, format!("kubectl logs {} -c {}{flags}", pod.id().arguments(), shell_word(container)))
}

fn about_exit(pod: &Object, container: &str, end: &Value, flags: &str) -> Advice {
    let text = match (end["reason"].str(), end["exitCode"].int()) {
        ("OOMKilled", _) => "Raise its memory limit, or find out why it needs so much:",
        (_, 0) => "Its program ends, and is expected to keep running. Read its log:",
        _ => "Read its log:",
    };
    logs(text, pod, container, flags)
}

fn about_pull(model: &Model, pod: &Object) -> Advice {
    let mut secrets = pod.at("spec.imagePullSecrets").items().iter().map(|it| it["name"].str());
    let is_missing =
        |name: &&str| model.covers(&SECRETS, pod.namespace()) && model.named(&SECRETS, pod.namespace(), name).is_none();
    match secrets.find(is_missing) {
        Some(name) => say(format!(
            "Its pull secret, Secret/{name}, does not exist. Create it, and check the image's name and tag."
        )),
        None => say("Check the image's name and tag, and that imagePullSecrets give access to its registry."),
    }
}
