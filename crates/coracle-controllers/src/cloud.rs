//! Plays the original's cloud controller and CSI sidecars in a copy of another cluster: it attaches volumes at once, and
//! takes their finalizers off. Volumes and load balancers are made by the simulated nodes' own controllers.

use coracle_object::resources::{PVS, SERVICES};
use coracle_object::{Key, value};

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::nodes::simulated::kubelet_spec;
use crate::volumes::stock::ATTACHMENTS;

/// How their names start.
const OF_VOLUMES: [&str; 3] =
    ["external-attacher/", "external-provisioner.volume.kubernetes.io/", "kubernetes.io/pv-controller"];
const OF_LOAD_BALANCERS: [&str; 3] =
    ["service.kubernetes.io/load-balancer-cleanup", "service.k8s.aws/resources", "gke.networking.io/l4-"];

pub static SPEC: Spec = kubelet_spec(|_| Box::new(Cloud));

/// Keys are UIDs.
struct Cloud;

impl Controller for Cloud {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if context.cluster.original.is_some() && [&PVS, &ATTACHMENTS, &SERVICES].contains(&&change.item.resource) {
            queue.add(&Key::parse(&change.item.uid));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(item) = context.cluster.by_uid(key.as_str()) else { return };
        let is_spent = |finalizer: &&str| spent_finalizers(item).iter().any(|start| finalizer.starts_with(start));
        if let Some(finalizer) = item.meta().finalizers().find(is_spent) {
            plan.add(Action::remove_finalizer(item, finalizer));
        } else if item.resource == ATTACHMENTS && !item.is_terminating() && !item["status"]["attached"].bool() {
            plan.report(item, value!({ "attached": true }));
        }
    }
}

fn spent_finalizers(item: &Item) -> &'static [&'static str] {
    match item.resource == SERVICES {
        true if item.is_terminating() || item["spec"]["type"] != "LoadBalancer" => &OF_LOAD_BALANCERS,
        false if item.is_terminating() && item["status"]["phase"] != "Bound" => &OF_VOLUMES,
        _ => &[],
    }
}
