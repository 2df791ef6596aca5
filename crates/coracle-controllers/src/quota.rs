//! Recounts what each ResourceQuota's namespace uses.
//!
//! Admission adds to a quota's usage, so a recount is due only when something is given back. Recounting at
//! every creation would undo the charges of writes that are still on their way.

mod pod_groups;

use coracle_kinds::quota::{counted_by, is_in_scope, usage, usage_in};
use coracle_object::resources::{CRDS, PODS, QUOTAS};
use coracle_object::time::add_seconds;
use coracle_object::{GroupResource, Key, Map, Quantity, value};
use rustc_hash::FxHashMap;

use self::pod_groups::PodGroups;
use crate::cluster::{Change, Cluster, Item};
use crate::devices::DEVICE_CLASSES;
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::workloads::LEAST_PODS;

/// Gives back the charges of writes that failed after admission.
const RECOUNT_SECONDS: i64 = 300;
/// A recount may have missed a write that was charged and not yet stored.
const CONFIRM_SECONDS: i64 = 5;

pub static SPEC: Spec = Spec::new("resource-quotas", "resourcequota-controller", |_| Box::<Quotas>::default());

#[derive(Default)]
struct Quotas {
    /// For the quotas that have many Pods.
    pod_groups: FxHashMap<Key, PodGroups>,
}

impl Controller for Quotas {
    fn kinds_changed(&mut self, context: &Context, queue: &mut Queue) {
        context.cluster.all(&QUOTAS).for_each(|quota| queue.add(&quota.key));
    }

    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&QUOTAS) && (change.touches(&["spec"]) || item.at("spec.hard") != item.at("status.hard")) {
            queue.add(&item.key);
        }
        if change.is(&QUOTAS) && change.touches(&["spec"]) {
            self.pod_groups.remove(&item.key);
        } else if change.is(&PODS) && !self.pod_groups.is_empty() {
            for quota in context.cluster.within(&QUOTAS, item.namespace()) {
                if let Some(groups) = self.pod_groups.get_mut(&quota.key) {
                    groups.observe(quota, change);
                }
            }
        }
        if change.is(&CRDS) || change.is(&DEVICE_CLASSES) {
            self.kinds_changed(context, queue);
        }
        let Some(old) = change.old.filter(|_| context.cluster.all(&QUOTAS).next().is_some()) else { return };
        let used = |object| usage(&item.resource, object, context.now);
        let may_give_back =
            || change.new.is_none_or(|new| used(old) != used(new) || change.touches(&["spec.activeDeadlineSeconds"]));
        let mut quotas = context.cluster.within(&QUOTAS, item.namespace()).peekable();
        if quotas.peek().is_some() && may_give_back() {
            quotas.for_each(|quota| queue.add(&quota.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(quota) = context.cluster.get(&QUOTAS, key) else { return };
        let hard = quota.at("spec.hard");
        let counted: Vec<_> = hard
            .map()
            .keys()
            .flat_map(|name| counted_by(name, context.release).into_iter().map(move |resource| (name, resource)))
            .filter(|(_, resource)| context.kinds.serves(resource))
            .collect();
        let get = |resource: &GroupResource, key: &Key| {
            context.cluster.get(resource, key).map(|item| item.value.clone()).unwrap_or_default()
        };
        let mut used: std::collections::BTreeMap<_, _> =
            counted.iter().map(|(name, _)| (*name, Quantity::default())).collect();
        for resource in counted.iter().map(|(_, resource)| resource).collect::<std::collections::BTreeSet<_>>() {
            for (object, times) in self.samples(quota, resource, context.cluster) {
                for (name, each) in usage_in(context.release, resource, object, context.now, &get) {
                    let more = Quantity::from_nanos(each.nanos().saturating_mul(times as i128), each.format);
                    used.get_mut(&name).into_iter().for_each(|total| *total = *total + more);
                }
            }
        }
        // An equal amount keeps the notation that it has.
        let shown = |(name, total): (&coracle_object::Str, Quantity)| {
            (name.clone(), quota.at("status.used")[name].quantity().filter(|old| *old == total).unwrap_or(total))
        };
        let used: Map = used.into_iter().map(shown).collect();
        let status = value!({ "hard": hard, "used": (!used.is_empty()).then_some(used) });
        plan.wake_at(add_seconds(
            context.now,
            if status == quota["status"] { RECOUNT_SECONDS } else { CONFIRM_SECONDS },
        ));
        plan.report(quota, status);
    }
}

impl Quotas {
    /// The objects in a quota's scope, each with how many it stands for.
    fn samples<'a>(&mut self, quota: &Item, resource: &GroupResource, cluster: &'a Cluster) -> Vec<(&'a Item, usize)> {
        if *resource != PODS {
            let objects = cluster.within(resource, quota.namespace());
            return objects.filter(|object| is_in_scope(quota, resource, object)).map(|object| (object, 1)).collect();
        }
        let groups = self.pod_groups.remove(&quota.key).unwrap_or_else(|| PodGroups::of(quota, cluster));
        let samples = groups.samples(cluster);
        if groups.count() >= LEAST_PODS {
            self.pod_groups.insert(quota.key.clone(), groups);
        }
        samples
    }
}
