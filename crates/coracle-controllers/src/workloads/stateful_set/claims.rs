//! The PersistentVolumeClaims of each ordinal. Their retention policy is carried out by choosing their owner.

use coracle_object::resources::PVCS;
use coracle_object::{Map, OwnerReference, Value, value};
use coracle_ownership::{controller_reference, references_without};

use super::Set;
use super::members::{CREATE, member_event};
use crate::cluster::Item;
use crate::engine::{Action, Plan};
use crate::events::Event;
use crate::pod::Pod;

impl Set<'_> {
    /// Each template, and the name of its claim.
    pub(super) fn claims(&self, ordinal: i64) -> impl Iterator<Item = (&Value, String)> {
        let templates = self.item["spec"]["volumeClaimTemplates"].items().iter();
        templates.map(move |template| (template, format!("{}-{}", template.meta().name(), self.member_name(ordinal))))
    }

    /// Creates the claims that a Pod still needs and corrects their owners. Returns whether a new Pod could use them.
    pub(super) fn keep_claims(&self, ordinal: i64, pod: Option<&Item>, plan: &mut Plan) -> bool {
        let mut usable = true;
        for (template, name) in self.claims(ordinal) {
            let member = self.member_name(ordinal);
            let is_member = |owner: OwnerReference| (owner.kind(), owner.name()) == ("Pod", &member);
            let needed = self.wanted.contains(&ordinal)
                && pod.is_none_or(|pod| Pod(pod).phase() == "Pending" && !pod.is_terminating());
            match self.cluster.get(&PVCS, &self.item.sibling(&name)) {
                None if needed => plan.add(self.create_claim(template, name, ordinal)),
                None => {}
                Some(claim) if claim.is_terminating() && pod.is_none() => {
                    plan.event(member_event(self.item, &member, CREATE, Some(&format!("pvc {name} is being deleted"))));
                    usable = false;
                }
                // It belongs to an earlier Pod of this name, so the collector is about to take it.
                Some(claim) if pod.is_none() => {
                    usable &= !(self.deletes("whenScaled") && claim.meta().owners().any(is_member))
                }
                Some(claim) => {
                    let is_set =
                        |owner: OwnerReference| (owner.kind(), owner.name()) == ("StatefulSet", self.item.name());
                    self.assign_owner(
                        claim,
                        self.claim_owner(ordinal, pod),
                        |owner| is_member(owner) || is_set(owner),
                        plan,
                    );
                }
            }
        }
        usable
    }

    pub(super) fn create_missing_claims(&self, ordinal: i64, plan: &mut Plan) {
        let missing =
            self.claims(ordinal).filter(|(_, name)| self.cluster.get(&PVCS, &self.item.sibling(name)).is_none());
        plan.extend(missing.map(|(template, name)| self.create_claim(template, name, ordinal)));
    }

    fn deletes(&self, occasion: &str) -> bool {
        self.item["spec"]["persistentVolumeClaimRetentionPolicy"][occasion] == "Delete"
    }

    fn claim_owner<'a>(&'a self, ordinal: i64, pod: Option<&'a Item>) -> Option<&'a Item> {
        if self.deletes("whenScaled") && !self.wanted.contains(&ordinal) {
            return pod;
        }
        self.deletes("whenDeleted").then_some(self.item)
    }

    fn assign_owner(
        &self,
        claim: &Item,
        owner: Option<&Item>,
        is_ours: impl Fn(OwnerReference) -> bool,
        plan: &mut Plan,
    ) {
        let meta = claim.meta();
        // A reference to a namesake that is gone is the collector's business.
        if meta.owners().any(|reference| is_ours(reference) && self.cluster.by_uid(reference.uid()).is_none()) {
            return;
        }
        let foreign = meta.controller().is_some_and(|controller| !is_ours(controller));
        if foreign && (self.deletes("whenScaled") || self.deletes("whenDeleted")) {
            let message = format!(
                "PersistentVolumeClaim {} has a conflicting OwnerReference that acts as a manging controller, \
                 the retention policy is ignored for this claim",
                claim.name()
            );
            plan.event(Event::warning(self.item, "ConflictingController", message));
        }
        let wanted = owner.filter(|_| !foreign).map(|owner| controller_reference(owner));
        if !meta.owners().filter(|&reference| is_ours(reference)).map(|reference| reference.0).eq(&wanted) {
            let mut references = references_without(meta, is_ours);
            references.items_mut().extend(wanted);
            plan.add(Action::set_metadata(claim, "ownerReferences", references));
        }
    }

    fn create_claim(&self, template: &Value, name: String, ordinal: i64) -> Action {
        let labels = template.meta().labels().iter().chain(self.item["spec"]["selector"]["matchLabels"].map().iter());
        let claim = value!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {
                "name": &name,
                "namespace": self.item.namespace(),
                "labels": labels.map(|(key, text)| (key.clone(), text)).collect::<Map>(),
                "annotations": &template["metadata"]["annotations"],
                "finalizers": &template["metadata"]["finalizers"],
                "ownerReferences": self.claim_owner(ordinal, None).map(|owner| vec![controller_reference(owner)]),
            },
            "spec": &template["spec"],
        });
        let set = self.item.clone();
        let pod = format!("Pod {} in StatefulSet {}", self.member_name(ordinal), set.name());
        Action::create(&PVCS, claim).noting(move |outcome| match outcome {
            Ok(_) => Some(Event::normal(&set, CREATE.1, format!("create Claim {name} {pod} success"))),
            Err(refusal) if refusal.is_already_exists() => None,
            Err(refusal) => {
                Some(Event::warning(&set, CREATE.2, format!("create Claim {name} for {pod} failed error: {refusal}")))
            }
        })
    }
}
