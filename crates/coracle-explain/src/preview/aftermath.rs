//! What follows a delete by other ways than owner references.

use coracle_object::resources::*;
use coracle_object::well_known::ACCOUNT_UID;
use coracle_ownership::Propagation;

use super::{Effect, Fate};
use crate::overlay::Overlay;
use crate::words::{count, sampled};
use crate::{FinalizerWork, Id, Object};

/// Something that another controller does next, to an object that the collector does not touch.
#[derive(Clone, Debug, PartialEq)]
pub struct Consequence {
    pub object: Id,
    /// Words that follow its name.
    pub detail: String,
}

pub(super) fn consequences(after: &Overlay, effects: &[Effect]) -> Vec<Consequence> {
    let gone = effects.iter().filter(|effect| effect.fate == Fate::Deleted);
    gone.filter_map(|effect| after.model.get(&effect.object.uid)).flat_map(|object| following(after, object)).collect()
}

fn following(after: &Overlay, gone: &Object) -> Vec<Consequence> {
    let (id, namespace) = (gone.id(), gone.namespace());
    let about = |object: &Object, detail: String| Consequence { object: object.id(), detail };
    let mut all = Vec::new();
    if gone.is(&PVCS) {
        let volume = after.named(&PVS, "", gone["spec"]["volumeName"].str());
        all.extend(volume.filter(|it| *it.at("spec.claimRef.uid") == gone.uid()).map(|volume| {
            about(
                volume,
                match volume["spec"]["persistentVolumeReclaimPolicy"].str() {
                    "Delete" => {
                        format!("is deleted with its data: it is bound to {id}, and its reclaim policy is Delete")
                    }
                    "Recycle" => format!("is wiped: it is bound to {id}, and its reclaim policy is Recycle"),
                    _ => format!("is released by {id}, and keeps its data"),
                },
            )
        }));
    } else if gone.is(&SERVICES) {
        all.extend(
            after.named(&ENDPOINTS, namespace, gone.name()).map(|it| about(it, format!("is deleted with {id}"))),
        );
        let addresses = gone["spec"]["clusterIPs"].strings().filter_map(|ip| after.named(&IP_ADDRESSES, "", ip));
        all.extend(addresses.map(|it| about(it, format!("is deleted with {id}"))));
    } else if gone.is(&SERVICE_ACCOUNTS) {
        let is_its_token = |it: &&Object| it.meta().annotation(ACCOUNT_UID) == Some(gone.uid());
        all.extend(
            after.list(&SECRETS, namespace).filter(is_its_token).map(|it| about(it, format!("is deleted with {id}"))),
        );
    } else if gone.is(&NODES) {
        let pods = after.list(&PODS, "").filter(|pod| pod["spec"]["nodeName"] == gone.name());
        all.extend(pods.map(|pod| about(pod, format!("is deleted once {id} has been gone for about a minute"))));
    }
    all
}

/// What a reader might not expect of deleting this object.
pub(super) fn notes_on_target(after: &Overlay, target: &Object, policy: Option<Propagation>) -> Vec<String> {
    let mut notes = Vec::new();
    let controller = after.model.controller(target).and_then(|owner| after.get(owner.uid()));
    if let Some(controller) = controller.filter(|owner| !owner.meta().is_terminating()) {
        notes.push(format!("{} controls {}, and may make it again.", controller.id(), target.id()));
    }
    if target.is(&CRDS) && !target.meta().is_terminating() && policy.is_some_and(|it| it != Propagation::Background) {
        notes.push(
            "The first delete of a CustomResourceDefinition ignores the policy, and always takes its objects.".into(),
        );
    } else if target.is(&NAMESPACES) && policy == Some(Propagation::Orphan) {
        notes.push("No policy saves what is in a Namespace.".into());
    }
    notes
}

/// What the effects rest on.
pub(super) fn notes(after: &Overlay, effects: &[Effect]) -> Vec<String> {
    let mut notes = Vec::new();
    let going = effects.iter().filter(|it| it.fate == Fate::Deleted).filter_map(|it| after.model.get(&it.object.uid));
    for work in [FinalizerWork::LoadBalancer, FinalizerWork::Provisioner, FinalizerWork::VolumePlugin] {
        let held: Vec<_> =
            going.clone().filter(|it| it.meta().has_finalizer(work.finalizer())).map(Object::id).collect();
        if !held.is_empty() {
            notes.push(format!("The deletion of {} waits for {} to clean up.", sampled(held), work.controller()));
        }
    }
    let racing = effects.iter().filter(|effect| !effect.or_else.is_empty()).count();
    if racing > 0 {
        notes.push(format!(
            "The fate of {} depends on the order in which the controllers get to work.",
            count(racing, "object")
        ));
    }
    notes
}
