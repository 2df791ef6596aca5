//! EndpointSlices for the Endpoints that a user keeps for a Service without a selector.

use coracle_object::resources::{ENDPOINTS, SERVICES};
use coracle_object::well_known::{LAST_APPLIED, SKIP_MIRROR};
use coracle_object::{Key, value};

use super::backends::{TRIGGER_TIME, classify};
use super::packing::{Group, Manager, Packing};
use super::subsets::{Subset, repack};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

const MANAGER: Manager = Manager("endpointslicemirroring-controller.k8s.io");
const MOST_PER_SUBSET: usize = 1000;

pub static SPEC: Spec = Spec {
    component: "endpoint-slice-mirroring-controller",
    ..Spec::new("endpoint-slices", "endpointslicemirroring-controller", |_| Box::new(Mirror))
};

struct Mirror;

impl Controller for Mirror {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&ENDPOINTS) || (change.is(&SERVICES) && change.touches(&["spec.selector"])) {
            queue.add(&change.item.key);
        }
        MANAGER.concerned(change).for_each(|service| queue.add(&service));
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let stored = MANAGER.slices(key, context.cluster);
        let Some(endpoints) = mirrored(key, context.cluster) else {
            return plan.extend(stored.iter().map(Action::delete));
        };
        let subsets = repack(&endpoints["subsets"].items().iter().map(Subset::read).collect::<Vec<_>>());
        let skipped: usize = subsets.iter().map(|subset| subset.addresses.len().saturating_sub(MOST_PER_SUBSET)).sum();
        if skipped > 0 {
            let message = format!(
                "A max of {MOST_PER_SUBSET} addresses can be mirrored to EndpointSlices per Endpoints subset. \
                 {skipped} addresses were skipped"
            );
            plan.event(Event::warning(endpoints, "TooManyAddressesToMirror", message));
        }
        let mut annotations = endpoints.meta().annotations().clone();
        annotations.retain(|key, _| ![TRIGGER_TIME, LAST_APPLIED].contains(&&**key));
        let labels = MANAGER.label(endpoints.meta().labels().clone(), key);
        let packing =
            Packing { owner: endpoints, labels, annotations: Some(annotations), since: None, most: MOST_PER_SUBSET };
        plan.extend(packing.actions(subsets.into_iter().flat_map(groups), &stored));
    }
}

fn mirrored<'a>(key: &Key, cluster: &'a Cluster) -> Option<&'a Item> {
    cluster.get(&SERVICES, key).filter(|service| service.selector().is_none())?;
    cluster.get(&ENDPOINTS, key).filter(|endpoints| {
        endpoints.meta().label(SKIP_MIRROR) != Some("true")
            && endpoints.meta().annotation("control-plane.alpha.kubernetes.io/leader").is_none()
    })
}

fn groups(mut subset: Subset) -> impl Iterator<Item = Group> {
    let [mut v4, mut v6] = ["IPv4", "IPv6"].map(|family| Group::new(family, subset.ports.clone()));
    subset.addresses.sort_by_key(|(_, ready)| !ready);
    for (address, ready) in subset.addresses.iter().take(MOST_PER_SUBSET) {
        let Some((family, ip)) = classify(address["ip"].str()) else { continue };
        if family == "IPv4" { &mut v4 } else { &mut v6 }.add(value!({
            "addresses": [ip],
            "conditions": { "ready": *ready },
            "hostname": &address["hostname"],
            "nodeName": &address["nodeName"],
            "targetRef": &address["targetRef"],
        }));
    }
    [v4, v6].into_iter().filter(|group| !group.is_empty())
}
