//! Recounts what each ResourceQuota's namespace uses.
//!
//! Admission adds to a quota's usage, so a recount is due only when something is given back. Recounting at
//! every creation would undo the charges of writes that are still on their way.

use coracle_kinds::quota::{counted_by, is_in_scope, usage, usage_in};
use coracle_object::resources::{CRDS, QUOTAS};
use coracle_object::time::add_seconds;
use coracle_object::{GroupResource, Key, Map, Quantity, value};

use crate::cluster::Change;
use crate::devices::DEVICE_CLASSES;
use crate::engine::{Context, Controller, Plan, Queue, Spec};

/// Gives back the charges of writes that failed after admission.
const RECOUNT_SECONDS: i64 = 300;
/// A recount may have missed a write that was charged and not yet stored.
const CONFIRM_SECONDS: i64 = 5;

pub static SPEC: Spec = Spec::new("resource-quotas", "resourcequota-controller", |_| Box::new(Quotas));

struct Quotas;

impl Controller for Quotas {
    fn kinds_changed(&mut self, context: &Context, queue: &mut Queue) {
        context.cluster.all(&QUOTAS).for_each(|quota| queue.add(&quota.key));
    }

    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&QUOTAS) && (change.touches(&["spec"]) || item.at("spec.hard") != item.at("status.hard")) {
            queue.add(&item.key);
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
            let objects =
                context.cluster.within(resource, key.namespace()).filter(|object| is_in_scope(quota, resource, object));
            for (name, more) in
                objects.flat_map(|object| usage_in(context.release, resource, object, context.now, &get))
            {
                used.get_mut(&name).into_iter().for_each(|total| *total = *total + more);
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
