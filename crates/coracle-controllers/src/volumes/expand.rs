//! Says that a claim which has been made larger waits for its driver's resizer.

use coracle_object::resources::{PVCS, PVS};
use coracle_object::{Key, value};

use super::binding::requested;
use super::plugins::migration;
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

pub static SPEC: Spec =
    Spec { component: "volume_expand", ..Spec::new("volume-expansion", "expand-controller", |_| Box::new(Expansion)) };

struct Expansion;

impl Controller for Expansion {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&PVCS) && change.old.zip(change.new).is_some_and(|(old, new)| requested(new) > requested(old)) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        if let Some(claim) = context.cluster.get(&PVCS, key)
            && let Some(volume) = context.cluster.named(&PVS, claim["spec"]["volumeName"].str())
            && Some(requested(claim)) > claim.at("status.capacity.storage").quantity()
        {
            let mut message = "waiting for an external controller to expand this PVC".to_owned();
            if let Some((plugin, driver)) = migration(volume) {
                message = format!(
                    "CSI migration enabled for kubernetes.io/{plugin}; waiting for external resizer to expand the pvc"
                );
                let resizer =
                    value!({ "metadata": { "annotations": { "volume.kubernetes.io/storage-resizer": driver } } });
                plan.add(Action::patch(claim, resizer).through("status"));
            }
            plan.event(Event::normal(claim, "ExternalExpanding", message));
        }
    }
}
