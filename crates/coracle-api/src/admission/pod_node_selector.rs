//! PodNodeSelector: a namespace chooses the nodes of its Pods.

use coracle_object::resources::NAMESPACES;
use coracle_object::{FieldError, Map, Status, Str, Value, names};
use rustc_hash::FxHashMap;

use super::config::only_fields;
use super::{Attempt, Mutate, Plugin, Validate, Verdict};

const ANNOTATION: &str = "scheduler.alpha.kubernetes.io/node-selector";
const CLUSTER_DEFAULT: &str = "clusterDefaultNodeSelector";

pub(super) static PLUGIN: Plugin = Plugin {
    name: "PodNodeSelector",
    handles: |attempt| attempt.creates("pods"),
    mutate: Mutate::Now(merge),
    validate: Validate::Now(check),
};

/// By namespace, the labels that its Pods may select; and the default, under its own key.
#[derive(Default)]
pub(super) struct Config(FxHashMap<Str, Map>);

impl Config {
    pub fn parse(settings: &Value) -> Result<Config, String> {
        only_fields(settings, &["podNodeSelectorPluginConfig"])?;
        let entry = |(key, text): (&Str, &Value)| {
            let parsed = text.as_str().ok_or_else(|| "write it as key=value,key=value".to_owned()).and_then(labels);
            Ok((key.clone(), parsed.map_err(|problem| format!("{key}: {problem}"))?))
        };
        settings["podNodeSelectorPluginConfig"].map().iter().map(entry).collect::<Result<_, _>>().map(Config)
    }
}

fn labels(text: &str) -> Result<Map, String> {
    let mut labels = Value::empty_map();
    for pair in text.split(',').filter(|_| !text.is_empty()) {
        let parts: Vec<_> = pair.split('=').collect();
        let [key, value] = parts[..] else { return Err(format!("invalid selector: [{}]", parts.join(" "))) };
        let (key, value) = (key.trim(), value.trim());
        let checks = [
            ("<nil>".to_owned(), key, names::qualified_name(key)),
            (format!("[{key}]"), value, names::label_value(value)),
        ];
        if let Some((path, text, problems)) = checks.into_iter().find(|(.., problems)| !problems.is_empty()) {
            return Err(FieldError::invalid(path, text, problems.join("; ")).to_string());
        }
        labels.set(key, value);
    }
    Ok(labels.map().clone())
}

/// The labels that the Pod's namespace asks for, unless the Pod contradicts them.
fn of_namespace(attempt: &Attempt, pod: &Value) -> Result<Map, Status> {
    let name = &attempt.request.namespace;
    let namespace = attempt.api.stored(&NAMESPACES, "", name).ok_or_else(|| Status::not_found(&NAMESPACES, name))?;
    let wanted = match namespace.meta().annotation(ANNOTATION) {
        Some(text) => labels(text).map_err(Status::unexplained)?,
        None => attempt.config().node_selectors.0.get(CLUSTER_DEFAULT).cloned().unwrap_or_default(),
    };
    if wanted.iter().any(|(key, value)| pod.at("spec.nodeSelector").get(key).is_some_and(|own| own != value)) {
        return Err(refuse(attempt, pod, "pod node label selector conflicts with its namespace node label selector"));
    }
    Ok(wanted)
}

fn merge(attempt: &Attempt, pod: &mut Value) -> Verdict {
    for (key, value) in of_namespace(attempt, pod)?.iter() {
        pod.at_mut("spec.nodeSelector").set(key, value);
    }
    check(attempt, pod)
}

fn check(attempt: &Attempt, pod: &Value) -> Verdict {
    of_namespace(attempt, pod)?;
    let allowed = attempt.config().node_selectors.0.get(&attempt.request.namespace).filter(|it| !it.is_empty());
    let is_within =
        |allowed: &Map| pod.at("spec.nodeSelector").map().iter().all(|(key, own)| allowed.get(key) == Some(own));
    if allowed.is_none_or(is_within) {
        return Ok(());
    }
    Err(refuse(attempt, pod, "pod node label selector labels conflict with its namespace whitelist"))
}

/// Unlike most plugins, this one does not fall back on a Pod's `generateName`.
fn refuse(attempt: &Attempt, pod: &Value, why: &str) -> Status {
    Status::forbidden(&attempt.request.resource.name, pod.meta().name(), why)
}
