//! The numbers that a budget is measured against. All but a plain minimum depend on the scale of the Pods' owners.

use coracle_kinds::table::selector_struct;
use coracle_object::resources::{CRDS, DEPLOYMENTS, REPLICA_SETS, REPLICATION_CONTROLLERS, STATEFUL_SETS};
use coracle_object::text::quote;
use coracle_object::{OwnerReference, split_api_version};
use rustc_hash::FxHashMap;

use crate::cluster::Item;
use crate::engine::{Context, Plan};
use crate::events::Event;
use crate::workloads::{Round, scaled};

pub struct Counts {
    pub pods: i64,
    pub healthy: i64,
}

/// Of the `selected` Pods, `pods` holds at least one for each controller.
pub fn counts(
    budget: &Item,
    selected: usize,
    pods: &[&Item],
    context: &Context,
    plan: &mut Plan,
) -> Result<Counts, String> {
    let (least, most_down) = (&budget["spec"]["minAvailable"], &budget["spec"]["maxUnavailable"]);
    if let Some(healthy) = least.as_int() {
        return Ok(Counts { pods: selected as i64, healthy });
    } else if least.is_null() && most_down.is_null() {
        return Ok(Counts { pods: 0, healthy: 0 });
    }
    let mut by_controller = FxHashMap::default();
    for (pod, controller) in pods.iter().filter_map(|pod| Some((pod, pod.meta().controller()?))) {
        if !by_controller.contains_key(controller.uid()) {
            let missing = || format!("found no controllers for pod {}", quote(pod.name()));
            by_controller.insert(controller.uid(), scale(pod, controller, context)?.ok_or_else(missing)?);
        }
    }
    if pods.iter().any(|pod| pod.meta().controller().is_none()) {
        let message = format!(
            "Pods selected by this PodDisruptionBudget (selector: {}) were found to be unmanaged. As a result, the \
             status of the PDB cannot be calculated correctly, which may result in undefined behavior. To account for \
             these pods please set \".spec.minAvailable\" field of the PDB to an integer value.",
            selector_struct(&budget["spec"]["selector"])
        );
        plan.event(Event::warning(budget, "UnmanagedPods", message));
    }
    // A Deployment counts once, however many ReplicaSets it has.
    let pods = by_controller.into_values().collect::<FxHashMap<_, _>>().into_values().sum();
    let healthy = if most_down.is_set() {
        (pods - scaled(most_down, pods, Round::Up)).max(0)
    } else {
        scaled(least, pods, Round::Up)
    };
    Ok(Counts { pods, healthy })
}

/// The UID and the wanted replicas of the object that scales a Pod, if it exists.
fn scale<'a>(pod: &Item, reference: OwnerReference, context: &Context<'a>) -> Result<Option<(&'a str, i64)>, String> {
    let cluster = context.cluster;
    let Some(kind) = context.kinds.resolve(reference.api_version(), reference.kind()) else {
        return Err(format!(
            "no matches for kind {} in version {}",
            quote(reference.kind()),
            quote(reference.api_version())
        ));
    };
    let path = if [&REPLICA_SETS, &DEPLOYMENTS, &STATEFUL_SETS, &REPLICATION_CONTROLLERS].contains(&&kind.resource) {
        "spec.replicas"
    } else {
        let versions = cluster.named(&CRDS, &kind.resource.to_string()).map(|it| it["spec"]["versions"].items());
        let version =
            versions.into_iter().flatten().find(|it| it["name"] == split_api_version(reference.api_version()).1);
        let path =
            version.and_then(|version| version.at("subresources.scale.specReplicasPath").str().strip_prefix('.'));
        path.ok_or_else(|| format!("{} does not implement the scale subresource", kind.resource))?
    };
    let owner = cluster.controller_of(pod).map(|owner| {
        let deployment =
            cluster.controller_of(owner).filter(|it| owner.resource == REPLICA_SETS && it.resource == DEPLOYMENTS);
        deployment.unwrap_or(owner)
    });
    Ok(owner.map(|owner| (owner.uid.as_str(), owner.at(path).int().clamp(0, i32::MAX.into()))))
}
