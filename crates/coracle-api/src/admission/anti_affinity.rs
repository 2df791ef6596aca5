//! LimitPodHardAntiAffinityTopology: a Pod may keep others off its node, and not out of a whole zone.

use coracle_object::Value;

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

const HOSTNAME: &str = "kubernetes.io/hostname";

pub(super) static PLUGIN: Plugin = Plugin {
    name: "LimitPodHardAntiAffinityTopology",
    handles: |attempt| attempt.writes("pods"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(check),
};

fn check(attempt: &Attempt, pod: &Value) -> Verdict {
    let terms = pod.at("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution").items();
    let Some(key) = terms.iter().map(|term| term["topologyKey"].str()).find(|key| *key != HOSTNAME) else {
        return Ok(());
    };
    let field = "affinity.PodAntiAffinity.RequiredDuringScheduling";
    Err(attempt.forbid(pod, format!("{field} has TopologyKey {key} but only key {HOSTNAME} is allowed")))
}
