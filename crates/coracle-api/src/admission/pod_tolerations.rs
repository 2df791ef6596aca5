//! PodTolerationRestriction: a namespace gives its Pods tolerations, and limits which they may have.

use coracle_kinds::pod::qos_class;
use coracle_object::resources::NAMESPACES;
use coracle_object::{Status, Value, json, value};

use super::config::{list, only_fields};
use super::tolerations::{covers, merge};
use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const WHITELIST: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

pub(super) static PLUGIN: Plugin = Plugin {
    name: "PodTolerationRestriction",
    handles: |attempt| attempt.writes("pods"),
    mutate: Mutate::Now(add),
    validate: Validate::Now(check),
};

/// For the namespaces that have no annotation of their own.
#[derive(Default)]
pub(super) struct Config {
    defaults: Vec<Value>,
    whitelist: Vec<Value>,
}

impl Config {
    pub fn parse(settings: &Value) -> Result<Config, String> {
        only_fields(settings, &["apiVersion", "kind", "default", "whitelist"])?;
        let (defaults, whitelist) = (list(settings, "default")?.to_vec(), list(settings, "whitelist")?.to_vec());
        for toleration in defaults.iter().chain(&whitelist) {
            only_fields(toleration, &["key", "operator", "value", "effect", "tolerationSeconds"])?;
        }
        Ok(Config { defaults, whitelist })
    }
}

/// `None` if the Pod's namespace lacks the annotation.
fn annotated(attempt: &Attempt, annotation: &str) -> Result<Option<Vec<Value>>, Status> {
    let name = &attempt.request.namespace;
    let namespace = attempt.api.stored(&NAMESPACES, "", name).ok_or_else(|| Status::not_found(&NAMESPACES, name))?;
    let parsed = match namespace.meta().annotation(annotation) {
        None => return Ok(None),
        Some("") => return Ok(Some(Vec::new())),
        Some(text) => json::from_slice(text.as_bytes()).map_err(|error| Status::unexplained(error.problem))?,
    };
    if parsed.is_set() && parsed.as_list().is_none() {
        let found = parsed.type_name();
        return Err(Status::unexplained(format!(
            "json: cannot unmarshal {found} into Go value of type []v1.Toleration"
        )));
    }
    let mut spec = value!({ "tolerations": parsed });
    if let Some(shape) = coracle_schema::built_in("core.v1.PodSpec") {
        coracle_schema::normalize(shape, &mut spec, Value::null()).map_err(Status::unexplained)?;
    }
    Ok(Some(spec["tolerations"].items().to_vec()))
}

fn add(attempt: &Attempt, pod: &mut Value) -> Verdict {
    let mut more = match attempt.operation {
        Operation::Create => {
            annotated(attempt, DEFAULTS)?.unwrap_or_else(|| attempt.config().tolerations.defaults.clone())
        }
        _ => Vec::new(),
    };
    if qos_class(&pod["spec"]) != "BestEffort" {
        more.push(
            value!({ "key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule" }),
        );
    }
    merge(pod, &more);
    check(attempt, pod)
}

fn check(attempt: &Attempt, pod: &Value) -> Verdict {
    let own = pod.at("spec.tolerations").items();
    if own.is_empty() {
        return Ok(());
    }
    let annotated = annotated(attempt, WHITELIST)?;
    let scope = if annotated.is_some() { "namespace" } else { "cluster" };
    let whitelist = annotated.as_ref().unwrap_or(&attempt.config().tolerations.whitelist);
    if whitelist.is_empty() || own.iter().all(|own| whitelist.iter().any(|allowed| covers(allowed, own))) {
        return Ok(());
    }
    Err(Status::unexplained(format!(
        "pod tolerations (possibly merged with namespace default tolerations) conflict with its {scope} whitelist"
    )))
}
