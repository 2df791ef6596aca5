//! Says that a claim which has been made larger waits for its driver's resizer.

use coracle_object::Key;
use coracle_object::resources::{CLAIMS, VOLUMES};

use super::binding::requested;
use crate::cluster::Change;
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Note;

pub static SPEC: Spec =
    Spec { component: "volume_expand", ..Spec::new("volume-expansion", "expand-controller", |_| Box::new(Expansion)) };

struct Expansion;

impl Controller for Expansion {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&CLAIMS) && change.old.zip(change.new).is_some_and(|(old, new)| requested(new) > requested(old)) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        if let Some(claim) = context.cluster.get(&CLAIMS, key)
            && context.cluster.named(&VOLUMES, claim["spec"]["volumeName"].str()).is_some()
            && Some(requested(claim)) > claim.at("status.capacity.storage").quantity()
        {
            plan.note(Note::normal(
                claim,
                "ExternalExpanding",
                "waiting for an external controller to expand this PVC",
            ));
        }
    }
}
