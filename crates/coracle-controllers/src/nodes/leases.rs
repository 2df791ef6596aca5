//! Heartbeats for the simulated nodes, but only where upstream's controller manager would miss them.
//!
//! Coracle's own `node-lifecycle` needs none, and an idle cluster is to do nothing.

use coracle_object::resources::{LEASES, NODES};
use coracle_object::time::{add_seconds, format_micro};
use coracle_object::well_known::LEASE_NAMESPACE;
use coracle_object::{Key, value};

use super::failure::has_failed;
use super::simulated::{is_simulated, kubelet_spec};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

const RENEWAL_SECONDS: i64 = 10;
/// The two signs of kube-controller-manager: its leader's Lease, and what it writes on every Node.
const LEADER: &str = "kube-system/kube-controller-manager";
const TTL: &str = "node.alpha.kubernetes.io/ttl";

pub static SPEC: Spec = kubelet_spec(|_| Box::new(Leases));

struct Leases;

fn is_watched(node: &Item, cluster: &Cluster) -> bool {
    // In a copy, the signs are those of the original's.
    cluster.original.is_none()
        && is_simulated(node)
        && (node.meta().annotation(TTL).is_some() || cluster.get(&LEASES, &Key::parse(LEADER)).is_some())
}

impl Controller for Leases {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&NODES) && is_watched(change.item, context.cluster) {
            queue.add(&change.item.key);
        } else if change.is(&LEASES) && change.old.is_none() && change.item.key.as_str() == LEADER {
            context.cluster.all(&NODES).for_each(|node| queue.add(&node.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let (cluster, now) = (context.cluster, context.now);
        let Some(node) = cluster.get(&NODES, key).filter(|node| is_watched(node, cluster) && !has_failed(node)) else {
            return;
        };
        let lease = cluster.get(&LEASES, &Key::new(LEASE_NAMESPACE, node.name()));
        let renewed = lease.and_then(|lease| lease["spec"]["renewTime"].time());
        if renewed.is_some_and(|time| !plan.has_reached(add_seconds(time, RENEWAL_SECONDS), now)) {
            return;
        }
        let owner = value!({ "apiVersion": "v1", "kind": "Node", "name": node.name(), "uid": &node.uid });
        let wanted = value!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": { "namespace": LEASE_NAMESPACE, "name": node.name(), "ownerReferences": [owner] },
            "spec": { "holderIdentity": node.name(), "leaseDurationSeconds": 40, "renewTime": format_micro(now) },
        });
        plan.add(match lease {
            Some(lease) => Action::patch(lease, wanted),
            None => Action::create(&LEASES, wanted),
        });
        plan.wake_at(add_seconds(now, RENEWAL_SECONDS));
    }
}
