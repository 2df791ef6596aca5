//! Marks a ServiceCIDR ready, and keeps a deleted one while a cluster IP has no other range.

use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::resources::{IP_ADDRESSES, SERVICE_CIDRS};
use coracle_object::time::add_seconds;
use coracle_object::{Key, conditions};

use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

const FINALIZER: &str = "networking.k8s.io/service-cidr-finalizer";
/// Long enough for every server to have stopped allocating from the range.
const GRACE_SECONDS: i64 = 10;

pub static SPEC: Spec = Spec::new("service-cidrs", "service-cidrs-controller", |_| Box::new(Ranges));

struct Ranges;

impl Controller for Ranges {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&SERVICE_CIDRS) || (change.is(&IP_ADDRESSES) && change.new.is_none()) {
            context.cluster.all(&SERVICE_CIDRS).for_each(|range| queue.add(&range.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(range) = context.cluster.get(&SERVICE_CIDRS, key) else { return };
        let is_held = range.meta().has_finalizer(FINALIZER);
        let mut ready = match range.meta().deletion_timestamp() {
            None if !is_held => return plan.add(Action::add_finalizer(range, FINALIZER)),
            None => conditions::new("Ready", true, "", "Kubernetes Service CIDR is ready"),
            Some(_) if is_needed(range, context.cluster) => conditions::new(
                "Ready",
                false,
                "Terminating",
                "There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR",
            ),
            Some(deleted) => {
                let is_due = is_held && plan.has_reached(add_seconds(deleted, GRACE_SECONDS), context.now);
                return plan.extend(is_due.then(|| Action::remove_finalizer(range, FINALIZER)));
            }
        };
        ready.set_default("reason", "");
        plan.extend(Action::apply_condition(range, "service-cidr-controller", ready, context.now));
    }
}

fn blocks(range: &Item) -> impl Iterator<Item = Cidr> {
    range["spec"]["cidrs"].strings().filter_map(Cidr::parse)
}

fn is_needed(range: &Item, cluster: &Cluster) -> bool {
    let others: Vec<_> = cluster.all(&SERVICE_CIDRS).filter(|other| !other.is_terminating()).flat_map(blocks).collect();
    let allocated =
        |address: &&Item| address.meta().label("ipaddress.kubernetes.io/managed-by") == Some("ipallocator.k8s.io");
    let mut addresses = cluster.all(&IP_ADDRESSES).filter(allocated).filter_map(|address| parse_ip(address.name()));
    addresses.any(|ip| blocks(range).any(|block| block.contains(ip)) && !others.iter().any(|block| block.contains(ip)))
}
