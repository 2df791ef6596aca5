//! PodTopologyLabels: a Pod gets the zone and region labels of its node, as it is created there or bound to it.

use coracle_object::Value;
use coracle_object::resources::NODES;
use coracle_release::Gate;

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

const COPIED: [&str; 2] = ["topology.kubernetes.io/region", "topology.kubernetes.io/zone"];

pub(super) static PLUGIN: Plugin = Plugin {
    name: "PodTopologyLabels",
    handles: |attempt| {
        let places_a_pod = || ["pods", "pods/binding", "bindings"].iter().any(|resource| attempt.creates(resource));
        attempt.api.release().has(Gate::PodTopologyLabelsAdmission) && places_a_pod()
    },
    mutate: Mutate::Now(copy_labels),
    validate: Validate::Nothing,
};

fn copy_labels(attempt: &Attempt, object: &mut Value) -> Verdict {
    let name = object.at(if object["target"]["kind"] == "Node" { "target.name" } else { "spec.nodeName" });
    let Some(node) = attempt.api.stored(&NODES, "", name.str()) else { return Ok(()) };
    for key in COPIED {
        node.meta().label(key).inspect(|label| object.at_mut("metadata.labels").set(key, *label));
    }
    Ok(())
}
