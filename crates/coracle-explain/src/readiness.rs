//! How an object is doing, in a few words.

use coracle_object::resources::*;
use coracle_object::{Value, value};

use crate::Object;

#[derive(Clone, Debug, PartialEq)]
pub struct Readiness {
    /// `None` where readiness does not apply, as for a ReplicaSet that is scaled to zero.
    pub is_ready: Option<bool>,
    pub summary: String,
}

fn readiness(is_ready: impl Into<Option<bool>>, summary: impl Into<String>) -> Option<Readiness> {
    Some(Readiness { is_ready: is_ready.into(), summary: summary.into() })
}

impl Readiness {
    pub fn of(object: &Object) -> Option<Readiness> {
        let status = &object["status"];
        let out_of = |ready: &Value, wanted: i64| {
            readiness((wanted > 0).then_some(ready.int() >= wanted), format!("{}/{wanted} ready", ready.int()))
        };
        if [&DEPLOYMENTS, &REPLICA_SETS, &STATEFUL_SETS, &REPLICATION_CONTROLLERS].iter().any(|it| object.is(it)) {
            out_of(&status["readyReplicas"], object["spec"]["replicas"].int())
        } else if object.is(&DAEMON_SETS) {
            out_of(&status["numberReady"], status["desiredNumberScheduled"].int())
        } else if object.is(&PODS) {
            of_pod(object)
        } else if object.is(&JOBS) {
            let ending =
                ["Complete", "Failed", "Suspended"].into_iter().find(|it| object.condition(it)["status"] == "True");
            match ending {
                Some(ending) => readiness((ending != "Suspended").then_some(ending == "Complete"), ending),
                None => readiness(
                    None,
                    format!("{} active, {} succeeded", status["active"].int(), status["succeeded"].int()),
                ),
            }
        } else if object.is(&PVCS) || object.is(&PVS) {
            let phase = status["phase"].as_str()?;
            readiness(matches!(phase, "Bound" | "Available"), phase)
        } else {
            let condition = ["Ready", "Available", "Established"]
                .map(|it| object.condition(it))
                .into_iter()
                .find(|it| it.is_set())?;
            match (condition["status"] == "True", condition["type"].str(), condition["reason"].as_str()) {
                (true, kind, _) => readiness(true, kind),
                (false, kind, None) => readiness(false, format!("Not{kind}")),
                (false, kind, Some(reason)) => readiness(false, format!("Not{kind} ({reason})")),
            }
        }
    }

    pub fn to_value(&self) -> Value {
        value!({ "ready": self.is_ready, "summary": &self.summary })
    }
}

fn of_pod(pod: &Object) -> Option<Readiness> {
    let status = &pod["status"];
    let containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    let waiting = containers.filter_map(|it| it.at("state.waiting.reason").as_str()).next();
    let reason = status["reason"].as_str().or(waiting).or(pod.condition("PodScheduled")["reason"].as_str());
    match (status["phase"].as_str()?, reason) {
        ("Succeeded", _) => readiness(None, "Succeeded"),
        _ if pod.condition("Ready")["status"] == "True" => readiness(true, "Ready"),
        (phase, Some(reason)) => readiness(false, format!("{phase} ({reason})")),
        ("Running", None) => readiness(false, "Running, not ready"),
        (phase, None) => readiness(false, phase),
    }
}
