//! The claims behind a Pod's generic ephemeral volumes.

use coracle_object::resources::{PODS, PVCS};
use coracle_object::{Key, Value, value};
use coracle_ownership::controller_reference;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::pod::Pod;

pub static SPEC: Spec = Spec {
    component: "ephemeral_volume",
    ..Spec::new("ephemeral-volumes", "ephemeral-volume-controller", |_| Box::new(Ephemeral))
};

struct Ephemeral;

impl Controller for Ephemeral {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&PODS) && change.old.is_none() && volumes(change.item).next().is_some() {
            queue.add(&change.item.key);
        } else if change.is(&PVCS) && change.new.is_none() {
            context.cluster.pods_claiming(&change.item.key).for_each(|pod| queue.add(&pod.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| !pod.is_terminating()) else { return };
        plan.only_while_unchanged(pod);
        for volume in volumes(pod) {
            let claim = pod.sibling(&format!("{}-{}", pod.name(), volume["name"].str()));
            let (about, name) = (pod.clone(), volume["name"].to_str());
            let failed =
                move |why: String| Event::warning(&about, "FailedBinding", format!("ephemeral volume {name}: {why}"));
            match context.cluster.get(&PVCS, &claim) {
                Some(stored) if stored.meta().controller().is_some_and(|owner| owner.uid() == pod.uid) => {}
                Some(_) => {
                    return plan.event(failed(format!("PVC {claim} was not created for pod {key} (pod is not owner)")));
                }
                None => {
                    plan.add(create(pod, claim.name(), volume.at("ephemeral.volumeClaimTemplate")).noting(
                        move |outcome| Some(failed(format!("create PVC {}: {}", claim.name(), outcome.err()?))),
                    ))
                }
            }
        }
    }
}

fn volumes(pod: &Item) -> impl Iterator<Item = &Value> {
    Pod(pod).volumes().iter().filter(|volume| volume["ephemeral"].is_set())
}

fn create(pod: &Item, name: &str, template: &Value) -> Action {
    let metadata = value!({
        "name": name,
        "namespace": pod.namespace(),
        "labels": template.at("metadata.labels"),
        "annotations": template.at("metadata.annotations"),
        "ownerReferences": [controller_reference(pod)],
    });
    let claim = value!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": &template["spec"] });
    Action::create(&PVCS, claim)
}
